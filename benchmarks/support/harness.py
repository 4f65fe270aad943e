"""What the benchmarks that talk to server.py have in common."""

import asyncio
import http.client
import itertools
import json
import os
import platform
import ssl
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import certifi
import trustme

KEY = "sk-benchmark-0123456789"
loop = asyncio.new_event_loop()
queries = (f"when is __exit__ called in a with statement {i}" for i in itertools.count())


def everyone(url: str, **options) -> dict:
    from benchmarks.support.contenders import ours, peers  # aiohttp reads the certificates as it is imported.

    return ours(url, **options) | peers(url)


def plain_http(url: str) -> Callable[[str], object]:
    """The floor: one kept-alive connection, and nothing but parsing the JSON."""
    connection = http.client.HTTPSConnection(url.split("/")[2])

    def get(path: str) -> object:
        connection.request("GET", path)
        return json.loads(connection.getresponse().read())

    return get


def gather(contender, count: int, at_once: int) -> int:
    """Make the calls, and return how many were answered."""

    async def work(share: int) -> int:
        answered = 0
        for _ in range(share):
            (outcome,) = await asyncio.gather(contender.acall(next(queries)), return_exceptions=True)
            answered += isinstance(outcome, str) and "Assert statements are" in outcome
        return answered

    async def everybody() -> int:
        return sum(await asyncio.gather(*(work(count // at_once) for _ in range(at_once))))

    return loop.run_until_complete(everybody())


def table(*columns: str) -> None:
    print(f"\n| {' | '.join(columns)} |\n{'|---' * len(columns)}|")


def run(*parts: Callable[[str], None]) -> None:
    """Run the parts that the command line names, or all of them."""
    cases = {part.__name__: part for part in parts}
    with serving() as url:
        for name in sys.argv[1:] or cases:
            cases[name](url)


@contextmanager
def serving() -> Iterator[str]:
    """Start the server, make this process and its children trust it, and give its address."""
    print(f"Python {platform.python_version()}, {ssl.OPENSSL_VERSION}, {os.cpu_count()} cores")
    with tempfile.TemporaryDirectory() as folder:
        authority, certificate, bundle = trustme.CA(), Path(folder, "server.pem"), Path(folder, "bundle.pem")
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(certificate)
        # The usual roots stay in the bundle, because loading them is part of what a new connection costs.
        bundle.write_bytes(Path(certifi.where()).read_bytes() + authority.cert_pem.bytes())
        os.environ |= {
            "SSL_CERT_FILE": str(bundle),
            "REQUESTS_CA_BUNDLE": str(bundle),
            "no_proxy": "127.0.0.1",
        }
        os.environ |= {"KIMISEARCH_HOME": folder, "XDG_CACHE_HOME": folder, "LANGSMITH_TRACING": "false"}
        start = [sys.executable, Path(__file__).with_name("server.py"), certificate]
        with subprocess.Popen(start, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
            yield f"https://127.0.0.1:{int(server.stdout.readline())}"
