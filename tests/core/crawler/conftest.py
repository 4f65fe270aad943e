import pytest

from kimisearch import KimiSearchClient, LocalFetcher
from kimisearch.testing._server import Answer
from tests.core.fetcher.conftest import site, sites  # noqa: F401


def page(name, *links):
    """A page whose links are in its menu."""
    menu = "".join(f'<a href="{link}">To {link}</a> ' for link in links)
    return f"<title>{name}</title><nav>{menu}</nav><main><h1>{name}</h1><p>All about {name}.</main>"


def text(body, kind="text/plain"):
    return Answer(200, body if isinstance(body, bytes) else body.encode(), {"Content-Type": kind})


def moved(to):
    return Answer(301, b"", {"Location": to})


def sitemap(server, *paths):
    entries = "".join(f"<url><loc>{server.url}{path}</loc></url>" for path in paths)
    return text(f"<urlset>{entries}</urlset>", "application/xml")


def loaded(loader, server, start="/"):
    """The paths of the documents of a load, sorted."""
    return sorted(one.url.removeprefix(server.url) for one in loader.pages(server.url + start))


def asked(server):
    """The paths of the pages that were asked for."""
    files = ("robots.txt", "sitemap.xml", "llms.txt")
    return [request.path for request in server.requests if not request.path.endswith(files)]


@pytest.fixture
def client(sites):  # noqa: F811
    """It has no key, and may connect to both servers."""
    return KimiSearchClient(fetcher=LocalFetcher(allow_hosts=[one.host for one in sites]))
