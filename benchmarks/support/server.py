"""A TLS server on loopback that answers as Kimi, Tavily, SearXNG and a web site. harness.py starts it.

The first part of the path picks the behaviour: small, large, slow, faulty or limited-RATE-NAME.
`/count/...` tells how many requests such a path has had, and when it accepted those since last asked.
"""

import asyncio
import html
import json
import os
import random
import re
import ssl
import sys
import time
from collections import Counter
from contextlib import suppress
from functools import cache
from pydoc_data.topics import topics

TEXT = "\n\n".join(topics.values()) * 3
requests: Counter[object] = Counter()
served: dict[str, list[float]] = {}
LIMITED_LATENCY = 0.2
SITE_PAGE = re.compile(r"site/(\d+)\.html")
GUIDES = (".txt", ".xml")  # The site has no robots.txt, llms.txt or sitemap.
dice = random.Random(0)


def reply(status: int, body: object, headers: str = "") -> bytes:
    data = json.dumps(body).encode()
    headers += f"Content-Type: application/json\r\nContent-Length: {len(data)}\r\n"
    return f"HTTP/1.1 {status} X\r\n{headers}\r\n".encode() + data


def results(count: int, size: int, kimi: bool) -> bytes:
    rows = []
    for i in range(count):
        page, row = TEXT[i * 50_000 :][:size], {"title": f"Page {i}", "url": f"https://example.org/{i}"}
        rows.append(
            row | ({"snippet": page[:300], "text": page} if kimi else {"content": page, "score": 0.5})
        )
    return reply(200, {"search_results" if kimi else "results": rows})


SMALL = {kimi: results(5, 300, kimi) for kimi in (True, False)}
LARGE = {kimi: results(20, 50_000, kimi) for kimi in (True, False)}


SIZES = {"small": (5, 3000), "large": (20, 50_000)}  # The number of results, and the text of each page.
SITES = {"small": (5, 3000), "large": (60, 15_000)}  # The number of pages, and the text of each.
ENTRY_SIZE = 1500


@cache
def web_page(number: int, size: int) -> bytes:
    menu = "".join(f'<li><a href="/{i}">Section {i}</a>' for i in range(100))
    text = "".join(f"<p>{html.escape(part)}</p>" for part in TEXT[number * size :][:size].split("\n\n"))
    return html_reply("Page", menu, text)


@cache
def site_page(mode: str, number: int) -> bytes:
    """A page of a reference manual, with the whole site in its menu."""
    count, size = SITES[mode]
    menu = "".join(f'<li><a href="{i}.html">Module {i}</a>' for i in range(count))
    text = ""
    for name, entry in entries(number * size, size):
        paragraphs = "".join(f"<p>{html.escape(part)}</p>" for part in entry.split("\n\n"))
        text += f'<h2 id="{name}">{name}</h2>{paragraphs}'
    return html_reply(f"Module {number}", menu, text)


def entries(start: int, size: int) -> list[tuple[str, str]]:
    """This much text, as the named entries of a reference."""
    starts = range(start, start + size, ENTRY_SIZE)
    return [(f"option_{i}", TEXT[at : at + ENTRY_SIZE]) for i, at in enumerate(starts)]


def html_reply(title: str, menu: str, text: str) -> bytes:
    data = f"<title>{title}</title><nav><ul>{menu}</ul></nav><main>{text}</main>".encode()
    head = f"HTTP/1.1 200 X\r\nContent-Type: text/html; charset=utf-8\r\nContent-Length: {len(data)}\r\n\r\n"
    return head.encode() + data


@cache
def fetched(mode: str) -> bytes:
    named = entries(0, 300_000 if mode == "large" else 3000)
    markdown = "\n\n".join(f"## {name}\n\n{entry}" for name, entry in named)
    return reply(200, {"title": "Page", "markdown": markdown})


async def answer(path: str, port: int) -> bytes | None:
    mode, _, rest = path[1:].partition("/")
    if page := SITE_PAGE.fullmatch(rest):
        return site_page(mode, int(page[1]))
    if path.endswith(GUIDES) or rest.startswith("site/"):
        return reply(404, {})
    if mode == "count":
        return reply(200, {"requests": requests[rest], "served": served.pop(rest, [])})
    requests[mode] += 1
    if rest == "tools/fetch":
        return fetched(mode)
    if rest.startswith("pages/"):
        return web_page(int(rest.removeprefix("pages/")), SIZES[mode][1])
    if rest.startswith("search?"):
        urls = (f"https://127.0.0.1:{port}/{mode}/pages/{i}" for i in range(SIZES[mode][0]))
        return reply(200, {"results": [{"url": url, "title": "Page", "content": "A page."} for url in urls]})
    if mode == "slow":
        await asyncio.sleep(0.2)
    if mode == "faulty" and dice.random() < 0.1:
        return dice.choice(
            [None, *(reply(status, {"detail": {"error": "down"}}) for status in (500, 502, 503))]
        )
    if mode.startswith("limited"):
        rate = int(mode.split("-")[1])
        requests[mode, (second := int(time.time()))] += 1
        if requests[mode, second] > rate:
            error = {"error": {"type": "rate_limited", "message": "project qps limit exceeded"}}
            return reply(429, error, f"X-RateLimit-Limit: {rate}\r\nX-RateLimit-Reset: {second + 1}\r\n")
        served.setdefault(mode, []).append(time.time())
        await asyncio.sleep(LIMITED_LATENCY)
    return (LARGE if mode == "large" else SMALL)[rest.startswith("tools/")]


async def talk(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with suppress(OSError, asyncio.IncompleteReadError):
        while True:
            head = (await reader.readuntil(b"\r\n\r\n")).decode().lower()
            await reader.readexactly(int((head.partition("content-length:")[2].split() or [0])[0]))
            if (data := await answer(head.split()[1], writer.get_extra_info("sockname")[1])) is None:
                break
            writer.write(data)
    writer.transport.abort()


async def main(certificate: str) -> None:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)
    server = await asyncio.start_server(talk, "127.0.0.1", 0, ssl=context, backlog=1024)
    print(server.sockets[0].getsockname()[1], flush=True)
    await asyncio.to_thread(sys.stdin.read)
    os._exit(0)  # The parent has gone, and open connections need no goodbye.


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
