"""The largest files that a site may send: python -m benchmarks.largest [SITE ...] [map crawl load].

It gives the longest hold of the shared loop, and the growth of peak memory, without that of the workers. The
server and each call have a process of their own. A hold is the time between two ticks of a timer on the loop,
or the CPU time that the process used in between if that is less, so that a busy machine does not count.
"""

import asyncio
import gzip
import json
import logging
import multiprocessing
import re
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from kimisearch import KimiSearchClient, LocalFetcher
from kimisearch._http.loop import call_soon, in_background
from kimisearch.testing._server import Answer, Server
from kimisearch.tools import SiteLoader

CALLS = ("map", "crawl", "load")
HTML, MARKDOWN = {"Content-Type": "text/html"}, {"Content-Type": "text/markdown"}
WORDS = "The tide comes in twice a day, and the 潮汐 tables say when it goes out again."


def sitemap(urls, padding=0):
    return "<urlset>" + "".join(f"<url><loc>{url}</loc>{' ' * padding}</url>" for url in urls) + "</urlset>"


def sitemaps(url):
    """Eight of 50,000 URLs and nearly 50 MB: plain, as gzip files, and in the gzip coding."""
    files = {"/sitemap.xml": Answer(200, "<sitemapindex>" + sitemap(f"{url}/{i}.xml" for i in range(8)))}
    for i in range(8):
        body = sitemap((f"{url}/part-{i}/page-{j}" for j in range(50_000)), 950).encode()
        headers = {"Content-Encoding": "gzip"} if i % 3 == 0 else {}
        files[f"/{i}.xml"] = Answer(200, body if i % 3 == 1 else gzip.compress(body, 1), headers)
    return files


def long_urls(url):
    return {"/sitemap.xml": Answer(200, sitemap(f"{url}/{i}/{'tide' * 240}" for i in range(50_000)))}


def robots(url):
    """6,000 rules, half of them with wildcards, and 5,000 links to match."""
    rules = "".join(f"Disallow: /p{i}/\nDisallow: /*q{i}*x$\n" for i in range(3000))
    links = "".join(f'<a href="/p{i * 5}/q{i}">Tide {i}</a> ' for i in range(5000))
    return {"/robots.txt": Answer(200, f"User-agent: *\n{rules}"), "/": Answer(200, links, HTML)}


def index(url):
    docs = [{"location": f"page-{i}/", "title": f"Tide {i}", "text": WORDS * 2} for i in range(53_000)]
    return {
        "/": Answer(200, f'<p>{WORDS}</p><script src="search/main.js"></script>', HTML),
        "/search/search_index.json": Answer(200, json.dumps({"docs": docs}, ensure_ascii=False)),
    }


def llms_txt(url):
    return {"/llms.txt": Answer(200, "".join(f"- [Tide {i}](/page-{i})\n" for i in range(75_000)))}


def large_pages(line, headers):
    """The start and three of the pages that it links to have 10 MB and 100,000 links each."""
    return {
        path: Answer(200, "".join(line.format(f"{name}-{i}", WORDS[:48]) for i in range(100_000)), headers)
        for name, path in zip("abcd", ["/", "/a-0", "/a-1", "/a-2"], strict=True)
    }


def html(url):
    return large_pages('<p><a href="/{0}">Tide {0}</a> {1}</p>', HTML)


def markdown(url):
    return large_pages("- [Tide {0}](/{0}) is here and now. {1}\n", MARKDOWN)


SITES = {site.__name__: site for site in (sitemaps, long_urls, robots, index, llms_txt, html, markdown)}


def serve(site):
    files = {}

    def answer(request):
        if request.path in files:
            return files[request.path]
        is_a_file = request.path.endswith((".txt", ".xml"))
        return Answer(404) if is_a_file else Answer(200, f"<p>{request.path} {WORDS * 20}</p>", HTML)

    server = Server(answer)
    files |= site(server.url)
    return server.url


def peak_megabytes():
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def measure(call, url, small_url):
    client = KimiSearchClient(fetcher=LocalFetcher(allow_hosts=["127.0.0.1"]))
    work = {
        "map": client.map,
        "crawl": lambda url: client.crawl(url, "tide tables", limit=5).results,
        "load": lambda url: [page.url for page in SiteLoader(client, limit=5).pages(url)],
    }[call]
    holds = []
    logging.disable()  # Each load warns that it reached its limit.

    async def tick():
        while True:
            wall, cpu = time.perf_counter(), time.process_time()
            await asyncio.sleep(0.001)
            holds.append(min(time.perf_counter() - wall, time.process_time() - cpu))

    work(small_url)  # For the imports.
    before = peak_megabytes()
    call_soon(lambda: in_background(tick()))
    count = len(work(url))
    time.sleep(0.05)
    return f"held {max(holds) * 1000:6,.0f} ms {peak_megabytes() - before:5.0f} MB {count:8,} pages"


if __name__ == "__main__":
    small_url, spawn = serve(lambda url: {}), multiprocessing.get_context("spawn")
    for name in [name for name in SITES if name in sys.argv] or SITES:
        url = serve(SITES[name])
        for call in [call for call in CALLS if call in sys.argv] or CALLS:
            with ProcessPoolExecutor(1, spawn) as process:
                result = process.submit(measure, call, url, small_url).result()
            print(f"{name:10} {call:6} {result}", flush=True)
