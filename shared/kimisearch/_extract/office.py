"""Reading Word, Excel, PowerPoint and OpenDocument files, with what the converter leaves out."""

import io
import re
import zlib
from contextlib import suppress
from zipfile import BadZipFile, ZipFile

from kimisearch._exceptions import InvalidRequestError
from kimisearch._text import clean

_SIGN = "\ufdd0"  # A noncharacter, on each side of a superscript.
_TEXT_PART = re.compile(r"(?:document\d?|notes|slides/slide\d+|sharedStrings|content)\.xml\Z")
_RAISED_RUN = (
    r"""(?:val="superscript"|baseline="[1-9])(?:(?!</(?:\w:)?[rp]>).){,999}?<(?:\w:)?t(?: [^>]*+)?>"""
)
_RAISED_STYLE = re.compile(
    r'name="([\w.-]++)"[^<]*+<style:text-properties[^>]*text-position="(?:super|[1-9])'
)
_TITLE = re.compile(r'(?s)type="(?:title|ctrTitle)"(?:(?!</p:sp>).)*?<a:t[ >]')
_UNTITLED = (
    '<p:sp><p:nvSpPr><p:nvPr><p:ph type="title"/></p:nvPr></p:nvSpPr>'
    "<p:txBody><a:p><a:r><a:t>Untitled slide</a:t></a:r></a:p></p:txBody></p:sp>"
)
# A blank header and its rule, rows with one cell at most, and then the names of the columns.
_TITLED_SHEET = re.compile(r"(?m)^\|(?:  \|){2,}+\n(\|.*\n)((?:[| ]++(?:[^|\n]++[| ]++)?\n){1,9}+)(\|.*\n)")


def read_office(body: bytes) -> str:
    try:
        import anydoc

        # An encrypted file does not show its format. With any other `ocr`, a scan would be uploaded.
        kind = anydoc.format_from_bytes(body) or "docx"
        markdown = anydoc.to_markdown_bytes(body, kind, ocr="reject")
        with suppress(BadZipFile, zlib.error):  # By now the converter has checked the file's size.
            if markdown.strip() and (marked := _marked(ZipFile(io.BytesIO(body)))):
                markdown = anydoc.to_markdown_bytes(marked, kind, ocr="reject")
    except ImportError:
        why = "needs the package firecrawl-anydoc, which `local` lacks on Windows on Arm"
    except anydoc.ConvertError as error:
        reasons = {anydoc.EncryptedError: "locked with a password", anydoc.ResourceLimitError: "too large"}
        why = f"is {reasons.get(type(error), 'damaged')}"
    else:
        if markdown := clean(markdown.replace(_SIGN * 2, "").replace(_SIGN, "^")).strip():
            return _TITLED_SHEET.sub(_under_its_title, markdown)
        why = "has no text"
    raise InvalidRequestError(f"This Office file {why}. Use another source.")


def _marked(archive: ZipFile) -> bytes:
    """A copy with signs around superscripts and a title on each slide, if it needs either."""
    edited = {}
    for name in filter(_TEXT_PART.search, archive.namelist()):
        xml = archive.read(name).decode(errors="replace")
        spans = (f'<text:span text:style-name="{style}">' for style in _RAISED_STYLE.findall(xml))
        marked = re.sub(f"(?s)({'|'.join([_RAISED_RUN, *spans])})([^<]++)", rf"\1{_SIGN}\2{_SIGN}", xml)
        marked = marked if _TITLE.search(xml) else marked.replace("<p:spTree>", f"<p:spTree>{_UNTITLED}", 1)
        if marked != xml:
            edited[name] = marked
    with ZipFile(file := io.BytesIO(), "w") as copy:
        for name in archive.namelist() if edited else ():
            copy.writestr(name, edited.get(name) or archive.read(name))
    return file.getvalue() if edited else b""


def _under_its_title(sheet: re.Match[str]) -> str:
    rule, titles, header = sheet.groups()
    return (
        "".join(f"{title}\n\n" for row in titles.splitlines() if (title := row.strip("| "))) + header + rule
    )
