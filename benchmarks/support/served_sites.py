"""Sites on loopback, and which of their files are content."""

import multiprocessing
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urljoin

import lxml.html

from benchmarks.support.manuals import GENERATED, Site

PARAGRAPH = "The tide comes in twice a day, and the harbour master writes its height in a book. " * 6


class Contents(NamedTuple):
    texts: dict[Path, int]
    """A hash of each content file's text. Copies are one page."""
    linked: set[int]
    """The pages that links lead to from the start."""


def contents_of(site: Site) -> Contents:
    """From the files alone, with a parser and rules that the crawler does not use."""
    folder = site.folder.resolve()
    content, targets = {}, {}
    for file in {one.resolve() for one in site.files()}:
        if not file.is_relative_to(folder):
            continue
        tree = lxml.html.document_fromstring(file.read_bytes() or b"<p>")
        address = f"/{file.relative_to(site.root.resolve())}"
        links = {one.partition("#")[0] for one in tree.xpath("//a/@href | //frame/@src | //iframe/@src")}
        targets[file] = {urljoin(address, one) for one in links if ":" not in one and one[:2] != "//"}
        is_a_stub = tree.xpath("//meta[translate(@http-equiv, 'R', 'r') = 'refresh']")
        text = next(tree.iter("main"), tree).text_content()
        if text.strip() and not (is_a_stub or GENERATED.fullmatch(file.name)):
            content[file] = hash(text)
    reached, seen, waiting = set(), set(), {f"/{site.start}"}
    while waiting:
        seen.add(address := waiting.pop())
        reached.add(file := site.file_at(address))
        waiting |= targets.get(file, set()) - seen
    return Contents(content, {text for file, text in content.items() if file in reached})


class Files(SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        with self.server.requests.get_lock():
            self.server.requests.value += 1
        time.sleep(self.server.delay)
        self.answer()

    def answer(self) -> None:
        super().do_GET()

    def reply(self, status: int, html: str) -> None:
        self.send_response(status)
        self.send_header("Content-Type", "text/html")
        self.send_header("Content-Length", str(len(html.encode())))
        self.end_headers()
        self.wfile.write(html.encode())

    def send_error(self, code, message=None, explain=None) -> None:
        """The standard one closes the connection."""
        self.reply(code, "Not found")

    def list_directory(self, path) -> None:
        self.send_error(404)

    def handle(self) -> None:
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, *arguments) -> None:
        pass


class EndlessManual(Files):
    """Page n has 10 KB of text, a menu, and links to two pages that no other names."""

    def answer(self) -> None:
        if not (found := re.fullmatch(r"/(\d+)\.html", self.path)):
            return self.send_error(404)
        page = int(found[1])
        menu = "".join(f"<a href='{n}.html'>Part {n}</a>" for n in (*range(1, 20), 2 * page, 2 * page + 1))
        text = f"<p>{PARAGRAPH} See table {page}.</p>" * 20
        return self.reply(200, f"<title>Part {page}</title><nav>{menu}</nav><h1>Part {page}</h1>{text}")


class Server(ThreadingHTTPServer):
    request_queue_size = 256


def _serve(handler, delay, requests, pipe) -> None:
    server = Server(("127.0.0.1", 0), handler)
    server.delay, server.requests = delay, requests
    pipe.send(server.server_port)
    server.serve_forever()


@contextmanager
def served(site: Site | None, delay: float = 0) -> Iterator[tuple]:
    """The start's URL and a count of requests, from another process. With no site, it generates one."""
    handler = partial(Files, directory=site.root) if site else EndlessManual
    requests, (ours, theirs) = multiprocessing.Value("i"), multiprocessing.Pipe()
    process = multiprocessing.Process(target=_serve, args=(handler, delay, requests, theirs), daemon=True)
    process.start()
    try:
        yield f"http://127.0.0.1:{ours.recv()}/{site.start if site else '1.html'}", requests
    finally:
        process.terminate()
        process.join()
