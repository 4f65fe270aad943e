"""The process that turns bytes into Markdown. It reads jobs on standard input until that is closed.

It writes a line when it is ready. A job is a line of JSON and then the bytes of the page, and its outcome
is a line of JSON.
"""

import faulthandler
import json
import sys
from contextlib import suppress

from kimisearch._exceptions import InvalidRequestError
from kimisearch._fetcher.document import Document
from kimisearch._fetcher.formats import Format
from kimisearch._text import clean

MAX_MEMORY = 2**30
MAX_CHARACTERS = 10_000_000
_LONGEST_JOB = 60  # Seconds. The parent stops a job much sooner, unless it was killed itself.


def convert(body: bytes, kind: Format, content_type: str, url: str, only_links: bool = False) -> Document:
    """Each library is imported by the first page that needs it."""
    if kind == "pdf":
        from kimisearch._fetcher.pdf import read_pdf

        return read_pdf(body)
    from w3lib.encoding import html_to_unicode

    _, text = html_to_unicode(content_type, body, url=url)
    if _is_binary(text, kind):
        raise InvalidRequestError("This page is not text, whatever its server says. Use another source.")
    if kind == "html":
        from kimisearch._fetcher.html import read_html

        return read_html(text, url, is_xml="xml" in content_type, only_links=only_links)
    if kind == "markdown":
        from kimisearch._fetcher.front_matter import read_markdown

        return read_markdown(clean(text))
    return Document(markdown=clean(text))


def _is_binary(text: str, kind: Format) -> bool:
    """A stray NUL is a slip in what starts as markup, and browsers pass over it."""
    return "\0" in text and not (kind == "html" and text.lstrip("\0\t\n\r \ufeff").startswith("<"))


def _outcome(body: bytes, job: dict[str, str]) -> dict[str, object]:
    try:
        document = convert(body, **job)  # type: ignore[arg-type]
    except InvalidRequestError as error:
        return {"error": str(error)}
    if len(document.markdown) > MAX_CHARACTERS:
        return {"error": f"This page has over {MAX_CHARACTERS:,} characters of text. Use another source."}
    return vars(document)


def main() -> None:
    with suppress(ImportError, ValueError):  # Windows and macOS have no such limit.
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY, MAX_MEMORY))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    print("ready", flush=True)
    for line in sys.stdin.buffer:
        job = json.loads(line)
        body = sys.stdin.buffer.read(job.pop("size"))
        faulthandler.dump_traceback_later(_LONGEST_JOB, exit=True)
        outcome = _outcome(body, job)
        faulthandler.cancel_dump_traceback_later()
        print(json.dumps(outcome), flush=True)


if __name__ == "__main__":
    main()
