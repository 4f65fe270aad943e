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

MAX_MEMORY = 2**30
MAX_CHARACTERS = 10_000_000
_LONGEST_JOB = 60  # Seconds. The parent stops a job much sooner, unless it was killed itself.


def convert(body: bytes, kind: Format, content_type: str, url: str) -> Document:
    """Each library is imported by the first page that needs it."""
    if kind == "pdf":
        return _read_pdf(body)
    from w3lib.encoding import html_to_unicode

    _, text = html_to_unicode(content_type, body, auto_detect_fun=_likely_encoding)
    if kind == "text":
        if "\0" in text:
            raise InvalidRequestError("This page is not text, whatever its server says. Use another source.")
        return Document(markdown=text)
    from kimisearch._fetcher.html import read_html

    return read_html(text, url)


def _likely_encoding(body: bytes) -> str | None:
    from charset_normalizer import detect

    return detect(body)["encoding"]


def _read_pdf(body: bytes) -> Document:
    import pypdfium2  # type: ignore[import-untyped]

    try:
        document = pypdfium2.PdfDocument(body)
    except pypdfium2.PdfiumError:
        raise InvalidRequestError("This PDF is damaged or needs a password. Use another source.") from None
    with document:
        pages = []
        for page in document:
            pages.append(page.get_textpage().get_text_bounded())
            page.close()
        # PDFium writes this control character for a hyphen that splits a word over two lines.
        return Document(document.get_metadata_value("Title"), "\n\n".join(pages).replace("\x02", ""))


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
