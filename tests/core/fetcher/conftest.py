import pytest

from kimisearch import LocalFetcher
from kimisearch.testing._server import Answer, Server


class Site(Server):
    """A web site on loopback. A page is an `Answer`, a function of the request, or HTML."""

    def __init__(self):
        super().__init__(self._page)
        self.pages = {}

    def _page(self, request):
        page = self.pages.get(request.path, Answer(404))
        page = page(request) if callable(page) else page
        return Answer(200, page, {"Content-Type": "text/html"}) if isinstance(page, str) else page

    def serves(self, path, page):
        self.pages[path] = page
        return self.url + path


@pytest.fixture
def sites():
    running = Site(), Site()
    yield running
    for one in running:
        one.close()


@pytest.fixture
def site(sites):
    return sites[0]


@pytest.fixture
def fetcher(site):
    return LocalFetcher(allow_hosts=[site.host])


@pytest.fixture
def client(service, fetcher):
    """A client whose service cannot fetch."""
    return service.client("searxng", fetcher=fetcher)
