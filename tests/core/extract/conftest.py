from kimisearch._extract.convert import convert
from tests.core.fetcher.conftest import client, fetcher, site, sites  # noqa: F401


def read_html(html, url):
    """The converter with no server and no worker, for the hundreds of small cases."""
    return convert(html.encode(), "html", "text/html; charset=utf-8", url)
