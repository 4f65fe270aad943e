"""Code blocks as plain `<pre><code>`, line for line, with their language and without line numbers."""

import re
from itertools import islice, takewhile

from selectolax.lexbor import LexborNode

from kimisearch._extract.dom import drop_attributes, empty, lineage, outermost, remove, rename
from kimisearch._extract.markdown.marks import ADDED, ANY_MARK, END, REMOVED

_NUMBERS = (
    ".lineno, .linenos, .linenodiv, .gutter, .rouge-gutter, .ln, .lnt, .line-number, .linenumber, .line-num,"
    ".line-numbers, .line-numbers-rows, .line-numbers-wrapper, .hljs-ln-numbers, .blob-num, .crayon-nums,"
    ".LineNr, [style*='user-select:none'], [style*='user-select: none']"
)
_GUTTERS = f"tr:only-child > td:first-child:has(+ td pre):is({_NUMBERS}, :has(pre, {_NUMBERS}))"
_NOT_CODE = (
    "button, script, style, svg, .hover-container, .twoslash-popup-container, .ttc, .tooltip,"
    "div[class*=header], div[class*=toolbar], div.buttons"
)
# Blocks of code that are written without <pre>.
_BLOCKS = (
    "div.fragment:has(> div.line), div.code-block[data-lang], code.block, div.cm-content,"
    "td.code > div.container, div > code:has(> ul),"
    "table:has(> tbody > tr > td.blob-code), div > code[style*='white-space: pre']:only-child,"
    "div > code[style*='white-space:pre']:only-child"
)
_LINE_TAGS = ("div", "p", "li", "tr")
_LINE_CLASSES = {"line", "code-line", "token-line", "cm-line"}
_HAS_STRUCTURE = "br, div, p, li, tr, .line, .code-line, .token-line, .cm-line, [data-line]"
_ONLY_NUMBERS = re.compile(r"[\d\s:.|]*+")
_LANGUAGE = re.compile(
    r"(?<!\S)(?:language-|lang-|highlight-(?:source-)?|brush: ?|sourceCode |src-)([\w+#.-]{1,30})(?![^\s;])"
)
_LANGUAGE_NAME = re.compile(r"[\w+#.-]{1,30}")
_NO_LANGUAGE = {"default", "none", "plain", "plaintext", "text", "nohighlight", "undefined"}
_WRAPPERS = ("pre", "code", "div", "figure")
_WRAPPERS_ASKED = 3  # Sphinx names the language on the second wrapper around the block.
_BLANK_LINES_FIRST = re.compile(r"\A(?:[ \t]*+\n)++")
_BESIDE_A_BLOCK = (
    ":is(span, div):is(:has(+ pre), div:has(+ pre) > *, pre + *):not([role=tab], :has(pre, code))"
)
_MAY_BE_CHANGED = ":is(pre *):is(ins, del, [class*=add], [class*=ins], [class*=del], [class*=remov])"
_CHANGE = re.compile(r"\b(?<!keyword-)(?:(add(?:ed|ition)?|ins(?:ert\w*)?)|del(?:et\w+)?|removed?)\b")
_ADDED_TEXT, _REMOVED_TEXT = (re.compile(f"{mark}[^{END}]*+") for mark in (ADDED, REMOVED))
_WORDS_OF_A_LINE = re.compile(r"\S[^\n]*+")


def plain_code_blocks(body: LexborNode) -> None:
    for block in outermost(body, _BLOCKS):
        if not block.css_first("pre"):
            rename(block, "pre").attrs["data-lang"] = _language(block)
    remove(one for one in body.css(_GUTTERS) if _ONLY_NUMBERS.fullmatch(one.text()))
    blocks = [(block, _language(block)) for block in outermost(body, "pre")]
    for block, language in blocks:
        _flatten(block, language)
    languages = {language.lower() for _, language in blocks}
    remove(one for one in body.css(_BESIDE_A_BLOCK) if _is_a_badge_or_a_gutter(one, languages))
    for wrapper in body.css(":is(code, kbd, samp, tt):has(pre)"):
        wrapper.unwrap()


def _flatten(block: LexborNode, language: str) -> None:
    remove(one for one in block.css(f":is({_NUMBERS}):is(pre *)") if _ONLY_NUMBERS.fullmatch(one.text()))
    remove(outermost(block, _NOT_CODE))
    for second in block.css("pre > code + code"):
        if second.prev is not None and second.prev.tag == "code":
            second.insert_before("\n")
    _mark_changes(block)
    text = _lines(block) if block.css_first(_HAS_STRUCTURE) else block.text()
    if END in text:
        text = _as_diff(text.strip("\n"))
    targets = [one.id or one.attrs.get("name") for one in block.css(":is([id], a[name]):is(pre *)")]
    empty(block)
    block.insert_child(code := block.parser.create_node("code"), move=True)
    drop_attributes(block, "class", "lang")
    if language:
        code.attrs["class"] = f"language-{language}"
    code.insert_child(_BLANK_LINES_FIRST.sub("", text).replace("\xa0", " "))
    for target in filter(None, targets):
        code.insert_child(anchor := block.parser.create_node("span"), move=True)
        anchor.attrs["id"] = target


def _is_a_badge_or_a_gutter(part: LexborNode, languages: set[str]) -> bool:
    if _ONLY_NUMBERS.fullmatch(text := part.text(strip=True).lower()):
        return bool(text and part.css_first(f"{_NUMBERS}, [aria-hidden=true]"))
    is_named_so = "lang" in (part.attrs.get("class") or "").lower()
    return text in languages or (is_named_so and bool(_LANGUAGE_NAME.fullmatch(text)))


def _mark_changes(block: LexborNode) -> None:
    """Put marks around the text that an element's tag or class calls added or removed."""
    for element in block.css(_MAY_BE_CHANGED):
        change = _CHANGE.search(f"{element.tag} {element.attrs.get('class')}")
        if change and END not in element.text():
            mark = ADDED if change[1] else REMOVED
            for node in [one for one in element.traverse(include_text=True) if one.is_text_node]:
                node.replace_with(_WORDS_OF_A_LINE.sub(rf"{mark}\g<0>{END}", node.text()))
            if _is_a_line(element) and not element.text().strip():
                element.inner_html = mark + END


def _as_diff(marked: str) -> str:
    """A line that changes in part is written as it was and as it is. No sign is written twice."""
    lines: list[tuple[str, str]] = []
    for line in marked.split("\n"):
        old, new = (ANY_MARK.sub("", other.sub("", line)) for other in (_ADDED_TEXT, _REMOVED_TEXT))
        if REMOVED in line:
            lines.append(("-", old))
        if REMOVED not in line or ADDED in line or new.strip():
            lines.append(("+" if END in line else " ", new))
    has_signs = all(text.startswith(sign) for sign, text in lines if sign != " ")
    return ANY_MARK.sub("", marked) if has_signs else "\n".join(sign + text for sign, text in lines)


def _lines(block: LexborNode) -> str:
    """The text as a browser breaks it into lines."""
    texts: list[str] = []
    is_line_open = is_break_due = False

    def visit(parent: LexborNode) -> None:
        nonlocal is_line_open, is_break_due
        for node in parent.iter(include_text=True):
            if node.is_text_node or node.tag == "br":
                text = "\n" if node.tag == "br" else node.text()
                if is_break_due and not text.strip(" \t"):
                    continue
                if is_break_due and not text.lstrip(" \t").startswith("\n"):
                    texts.append("\n")
                texts.append(text)
                is_line_open, is_break_due = not text.endswith("\n"), False
            elif node.is_element_node:
                is_a_line = _is_a_line(node)
                if is_a_line and (is_line_open or is_break_due):
                    texts.append("\n")
                    is_line_open = is_break_due = False
                visit(node)
                if is_a_line and (is_line_open or (not node.text() and not node.css_first("br"))):
                    is_break_due = True

    visit(block)
    return "".join(texts)


def _is_a_line(element: LexborNode) -> bool:
    if element.tag == "span":
        classes = (element.attrs.get("class") or "").split()
        return "data-line" in element.attrs or not _LINE_CLASSES.isdisjoint(classes)
    parent_classes = (element.parent and element.parent.attrs.get("class")) or ""
    return element.tag in _LINE_TAGS and "ec-line" not in parent_classes


def _language(block: LexborNode) -> str:
    holders = (one for one in lineage(block) if one.tag not in ("table", "tbody", "tr", "td"))
    around = takewhile(lambda one: one.tag in _WRAPPERS, islice(holders, 1 + _WRAPPERS_ASKED))
    for element in (*block.css("code")[:1], *around):
        attributes = element.attributes
        found = _LANGUAGE.search(attributes.get("class") or "")
        name = attributes.get("data-lang") or attributes.get("data-language") or (found[1] if found else "")
        if _LANGUAGE_NAME.fullmatch(name):
            return "" if name.lower() in _NO_LANGUAGE else name
    return ""
