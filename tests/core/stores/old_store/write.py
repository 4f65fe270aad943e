"""Fill this folder with `python -m tests.core.stores.old_store.write` and kimisearch 0.2.0 installed."""

import json
import os
import shutil
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from zlib import crc32

import redis

import kimisearch
from tests.core.stores.old_store import HERE, PORT, URL, answers, substance
from tests.support import Redis


def reply(path, sent):
    """A reply in the shape of the endpoint. No two have the same text."""
    text, page = f"Reply {crc32(path.encode() + sent)} 月", "# Moon\n\nIt’s 384,400 km away."
    row = {"title": "Moon", "url": URL}
    if path.startswith("/brave/web"):
        return {"type": "search", "web": {"results": [row | {"description": text, "page_age": "2020-02-02"}]}}
    if path.startswith("/brave"):
        return {"grounding": {"generic": [row | {"snippets": [text, page]}]}}
    if path.startswith("/searxng"):
        return {"results": [row | {"content": text, "publishedDate": "2020-02-02"}]}
    if "fetch" in path:
        return page + text if path.startswith("/kimi-code") else row | {"markdown": page + text}
    return {"search_results": [row | {"snippet": text, "text": page, "content": page, "date": "2020-02-02"}]}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = reply(self.path, sent)
        self.send_response(200)
        self.send_header("Content-Type", "text/markdown" if isinstance(body, str) else "application/json")
        self.end_headers()
        self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

    do_POST = do_GET


def save(name, value):
    (HERE / name).write_text(json.dumps(value, indent=1, sort_keys=True) + "\n")


def main():
    assert kimisearch.__version__ == "0.2.0"
    threading.Thread(
        target=ThreadingHTTPServer(("127.0.0.1", PORT), Handler).serve_forever, daemon=True
    ).start()
    with tempfile.TemporaryDirectory() as folder, Redis(folder) as server:
        os.environ["XDG_CACHE_HOME"] = os.environ["KIMISEARCH_HOME"] = folder
        save("answers.json", {name: substance(one) for name, one in answers(f"{folder}/store").items()})
        # The files are still open, so the answers are in the write-ahead log, as after a crash.
        no_pace = shutil.ignore_patterns("*-pace.*")
        shutil.copytree(f"{folder}/store", HERE / "folder", ignore=no_pace, dirs_exist_ok=True)
        answers(server.url)
        with redis.Redis.from_url(server.url, decode_responses=True) as stored:
            save("redis.json", {name: stored.get(name) for name in stored.scan_iter(_type="string")})


if __name__ == "__main__":
    main()
