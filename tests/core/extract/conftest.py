from tests.core.fetcher.conftest import client, fetcher, site, sites  # noqa: F401
