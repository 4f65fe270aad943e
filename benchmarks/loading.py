"""Loading whole sites, beside Scrapy with trafilatura.

    python -m benchmarks.loading [speed] [delay] [memory] [refresh] [refresh_memory] [--sites NAME ...]

Each load runs in a new process, and is timed from after its imports, so ours pays for starting its workers.
By default it loads four small manuals, and `--sites python postgresql zsh` takes the others.
"""

import logging
import math
import multiprocessing
import resource
import time
import warnings
from collections import deque
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from tempfile import TemporaryDirectory
from typing import NamedTuple
from urllib.parse import urljoin

import psutil

from benchmarks.support.manuals import Site, read_sites, site_parser
from benchmarks.support.served_sites import Contents, contents_of, served

SMALL_SITES = ["git", "drf", "rust-book", "handbook-zh"]
AT_ONCE = 6
DELAY = 0.05
SECTION = 500  # Tokens.
FEW_PAGES, MANY_PAGES, MOST_PAGES = 1_000, 10_000, 50_000


class Run(NamedTuple):
    urls: list[str]
    seconds: float
    cpu_seconds: float


class Refresh(NamedTuple):
    cpu_seconds: float
    pages: int
    embedded: int
    workers: int
    """Any page's body needs one."""
    peak_megabytes: float


def processes() -> list[psutil.Process]:
    return [psutil.Process(), *psutil.Process().children()]


def cpu_seconds() -> float:
    return sum(sum(process.cpu_times()[:4]) for process in processes())


def site_loader(url: str, **options):
    """What the loaders of both frameworks are made of."""
    from kimisearch import KimiSearchClient, LocalFetcher
    from kimisearch.tools import SiteLoader

    client = KimiSearchClient(fetcher=LocalFetcher(allow_hosts=[url.split("/")[2]]))
    return SiteLoader(client, **options)


def ours(url: str) -> Run:
    loader = site_loader(url)
    started, spent = time.monotonic(), cpu_seconds()
    urls = [document.metadata["url"] for document in loader.load(url)]
    return Run(urls, time.monotonic() - started, cpu_seconds() - spent)


def scrapy_with_trafilatura(url: str) -> Run:
    warnings.simplefilter("ignore")
    import scrapy
    import trafilatura
    from scrapy.crawler import CrawlerProcess
    from scrapy.exceptions import IgnoreRequest
    from scrapy.linkextractors import LinkExtractor

    folder, urls, links, marks = urljoin(url, "."), [], LinkExtractor(), []

    class Fence:
        """Redirects and refreshes pass through here too, so no request leaves the served folder."""

        def process_request(self, request, spider=None):
            if not request.url.startswith(folder):
                raise IgnoreRequest

    class Spider(scrapy.Spider):
        name = "site"

        async def start(self):
            marks.append((time.monotonic(), cpu_seconds()))
            yield scrapy.Request(url)

        def parse(self, response):
            if not isinstance(response, scrapy.http.HtmlResponse):
                return
            if trafilatura.extract(response.text, output_format="markdown"):
                urls.append(response.url)
            for target in dict.fromkeys(link.url.partition("#")[0] for link in links.extract_links(response)):
                if target.startswith(folder):
                    yield scrapy.Request(target)

    settings = {
        "CONCURRENT_REQUESTS": AT_ONCE,
        "CONCURRENT_REQUESTS_PER_DOMAIN": AT_ONCE,
        "DOWNLOAD_DELAY": 0,
        "DOWNLOADER_MIDDLEWARES": {Fence: 0},
        "HTTPPROXY_ENABLED": False,
        "LOG_LEVEL": "ERROR",
        "REMOTE_CONTROL_ENABLED": False,
        "TELNETCONSOLE_ENABLED": False,
    }
    process = CrawlerProcess(settings)
    process.crawl(Spider)
    process.start()
    started, spent = marks[0]
    return Run(urls, time.monotonic() - started, cpu_seconds() - spent)


CONTENDERS = {"kimisearch": ours, "Scrapy": scrapy_with_trafilatura}


def in_a_new_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def figures(run: Run, site: Site, contents: Contents) -> str:
    files = [site.file_at(url) for url in run.urls]
    pages = [contents.texts[file] for file in files if file in contents.texts]
    found, junk = len(contents.linked.intersection(pages)), len(files) - len(pages)
    quality = f"{found / len(contents.linked):.1%} | {len(pages) - len(set(pages))} | {junk / len(files):.1%}"
    return f"{quality} | {found / run.seconds:.0f} | {1000 * run.cpu_seconds / found:.1f} ms"


def speed(sites: dict[str, Site]) -> None:
    """What is loaded and how fast, with no delay. A page counts if it is content, and only once."""
    print("| Site | Pages | Unlinked | Loader | Found | Duplicates | Junk | Pages a second | CPU a page |")
    print("|---|---|---|---|---|---|---|---|---|")
    for name, site in sites.items():
        contents = contents_of(site)
        size = f"{len(contents.linked)} | {len(set(contents.texts.values()) - contents.linked)}"
        with served(site) as (url, _):
            for label, contender in CONTENDERS.items():
                run = in_a_new_process(contender, url)
                print(f"| {name} | {size} | {label} | {figures(run, site, contents)} |", flush=True)


def delay(sites: dict[str, Site]) -> None:
    """The floor is the delay alone: of robots.txt, then of the start, then of the rest at six at once."""
    print("| Site | Requests of 50 ms | Seconds | Of the floor |")
    print("|---|---|---|---|")
    for name, site in sites.items():
        with served(site, DELAY) as (url, requests):
            run = in_a_new_process(ours, url)
        floor = DELAY * (2 + math.ceil((requests.value - 2) / AT_ONCE))
        print(f"| {name} | {requests.value} | {run.seconds:.1f} | {floor / run.seconds:.0%} |", flush=True)


def megabytes_on_the_way(url: str) -> dict[int, list[float]]:
    logging.disable()  # The load ends at its limit, as it is meant to.
    sizes = {}
    for count, _ in enumerate(site_loader(url, limit=MANY_PAGES).load(url), 1):
        if count in (FEW_PAGES, MANY_PAGES):
            sizes[count] = [process.memory_info().rss / 2**20 for process in processes()]
    return sizes


def memory(sites: dict[str, Site]) -> None:
    """On a generated site, where as many addresses wait as were visited."""
    print("| Pages loaded | The program | Workers | The largest worker |")
    print("|---|---|---|---|")
    with served(None) as (url, _):
        for count, (own, *workers) in in_a_new_process(megabytes_on_the_way, url).items():
            print(f"| {count:,} | {own:.0f} MB | {len(workers)} | {max(workers):.0f} MB |")


def refreshed(url: str, file: str, limit: int) -> Refresh:
    """With an index that only counts."""
    from kimisearch.tools import RefreshTarget

    class Counter(RefreshTarget):
        added = 0

        def add(self, documents):
            self.added += len(documents)

        def remove(self, ids):
            pass

        def held(self, ids):
            return ids

    logging.disable()
    loader, target, spent = site_loader(url, max_tokens=SECTION, limit=limit), Counter(), cpu_seconds()
    report = loader.refresh(url, target, file)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**10
    pages = len(report.added) + len(report.unchanged)
    return Refresh(cpu_seconds() - spent, pages, target.added, len(processes()) - 1, peak)


def loaded_as_sections(url: str) -> float:
    loader, spent = site_loader(url, max_tokens=SECTION), cpu_seconds()
    deque(loader.load(url), maxlen=0)
    return cpu_seconds() - spent


def refresh(sites: dict[str, Site]) -> None:
    """The second refresh of a site that has not changed."""
    print("| Site | Pages | Requests | Embedded | Workers | CPU, of a load's | The first refresh's |")
    print("|---|---|---|---|---|---|---|")
    for name, site in sites.items():
        with served(site) as (url, requests), TemporaryDirectory() as folder:
            run = partial(in_a_new_process, refreshed, url, f"{folder}/site.db", MANY_PAGES)
            load, first = in_a_new_process(loaded_as_sections, url), run()
            requests.value = 0
            second = run()
            counts = f"{second.pages} | {requests.value} | {second.embedded} | {second.workers}"
            shares = f"{second.cpu_seconds / load:.0%} | {first.cpu_seconds / load:.0%}"
            print(f"| {name} | {counts} | {shares} |", flush=True)


def refresh_memory(sites: dict[str, Site]) -> None:
    """A first refresh of the generated site. It takes minutes."""
    print("| Pages | The program at its peak |")
    print("|---|---|")
    for limit in (FEW_PAGES, MOST_PAGES):
        with served(None) as (url, _), TemporaryDirectory() as folder:
            run = in_a_new_process(refreshed, url, f"{folder}/site.db", limit)
        print(f"| {run.pages:,} | {run.peak_megabytes:.0f} MB |", flush=True)


PARTS = {part.__name__: part for part in (speed, delay, memory, refresh, refresh_memory)}

if __name__ == "__main__":
    parser = site_parser(__doc__)
    parser.add_argument("parts", nargs="*", metavar="part", help=f"Any of {', '.join(PARTS)}, or all.")
    options = parser.parse_args()
    if unknown := {*options.parts} - {*PARTS}:
        parser.error(f"no part is called {', '.join(sorted(unknown))}")
    sites = read_sites(options.sites or (None if options.list else SMALL_SITES), options.list, options.cache)
    for part in options.parts or PARTS:
        PARTS[part](sites)
        print()
