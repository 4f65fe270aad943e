"""Formulas between dollar signs: the LaTeX that the page carries, or else its MathML as LaTeX."""

import re

from selectolax.lexbor import LexborNode

from kimisearch._extract.dom import HEADINGS, outermost, remove, replace_by_text
from kimisearch._extract.markdown.marks import Formulas

_SOURCE_ATTRIBUTES = ("data-math", "data-latex", "data-tex", "data-formula", "data-entry", "alttext")
_SCRIPT = "script[type^='math/tex']"
_FORMULAS = (
    "math, mjx-container, .katex, .katex-display, .mwe-math-element, .hurmet-tex, .MathJax, .MathJax_SVG,"
    f".MathJax_CHTML, [data-math], [data-latex], [data-tex], [data-formula], {_SCRIPT}"
)
# On an article, such an attribute or class only turns the rendering of its formulas on.
_ONLY_A_FORMULA = f":is({_FORMULAS}):not(:has(p, li, pre, {HEADINGS}))"
_DISPLAYED = (
    "[display=block], [display=true], .katex-display, .math-block, .math-display, [type*='mode=display']"
)
_IMAGE_HINT = re.compile(r"(?<![a-z])(?:math|latex|tex|equation|formula)(?![a-z])|codecogs")
_COMMAND = re.compile(r"(?<![\w:\\])\\(?:[a-zA-Z]{2}|\|)|\\[a-zA-Z]++\{|[_^]\{")
_COMMENT = re.compile(r"(?<!\\)%[^\n]*+\n")
_DELIMITERS = (("$$", "$$"), ("\\[", "\\]"), ("$", "$"), ("\\(", "\\)"))
_MOST_WRAPPERS = 3  # MathJax 2 writes a preview and a rendering before the script that holds the source.
_UNSEEN = ("annotation", "annotation-xml", "mphantom")
_SCRIPTS = {"msub": "_", "msup": "^", "msubsup": "_^", "munder": "_", "mover": "^", "munderover": "_^"}
_GROUPS = {
    **dict.fromkeys(("math", "semantics", "mrow", "mstyle", "mpadded", "mtd"), ("", "", "")),
    "msqrt": (r"\sqrt{", "", "}"),
    "mfenced": ("(", ",", ")"),
    "mtable": (r"\begin{matrix}", r" \\ ", r"\end{matrix}"),
    "mtr": ("", " & ", ""),
}
_ESCAPES = {one: f"\\{one}" for one in "{}%#&$_"} | {"\\": r"\backslash "}
_CHARACTERS = str.maketrans(_ESCAPES | dict.fromkeys("\u2061\u2062\u2063", ""))
_NO_LINE = re.compile(r"0+(?:\.0*)?[a-z]*")


def mark_formulas(body: LexborNode, formulas: Formulas) -> None:
    for _ in range(_MOST_WRAPPERS if body.css_first(_SCRIPT) else 0):
        remove(body.css(f"[class*=MathJax]:has(+ {_SCRIPT})"))
    for element in outermost(body, _ONLY_A_FORMULA):
        if latex := _source(element).strip():
            is_displayed = element.css_first(_DISPLAYED) is not None
            replace_by_text(element, formulas.mark(_delimited(latex, is_displayed)))

    for image in body.css("img[alt]"):
        alt = (image.attrs.get("alt") or "").strip()
        classes = f"{image.attrs.get('class')} {image.parent and image.parent.attrs.get('class')}"
        is_named_so = _IMAGE_HINT.search(classes) or "latex." in (image.attrs.get("src") or "")
        if alt and (is_named_so or _COMMAND.search(alt)):
            replace_by_text(image, formulas.mark(_delimited(alt, is_displayed=False)))


def _source(element: LexborNode) -> str:
    if element.tag == "script":
        return element.text()
    math = element.css_first("math")
    for holder in (element, math or element):
        for name in _SOURCE_ATTRIBUTES:
            if (latex := holder.attrs.get(name)) and latex not in ("true", "false", "inline", "display"):
                return latex
    if annotation := element.css_first("annotation[encoding*=tex i]"):
        return annotation.text()
    if math:
        return to_latex(math)
    if image := element.css_first("img[alt]"):
        return image.attrs.get("alt") or ""
    return element.text() if element.css_first(".katex-html") else ""


def _delimited(latex: str, is_displayed: bool) -> str:
    latex = _COMMENT.sub(" ", latex)  # On one line, a comment would swallow the rest.
    if any(latex.startswith(opening) and latex.endswith(closing) for opening, closing in _DELIMITERS):
        return latex
    return f"$${latex}$$" if is_displayed else f"${latex}$"


def to_latex(element: LexborNode) -> str:
    """A layout that has no form here becomes a command of its tag's name, so that no structure is lost."""
    tag = element.tag or ""
    if tag in _UNSEEN:
        return ""
    children = [one for one in element.iter() if one.is_element_node]
    if not children:
        text = element.text().strip().translate(_CHARACTERS)
        return rf"\text{{{text}}}" if len(text) > 1 and text[0].isalpha() else text
    parts = [to_latex(one) for one in children]
    if tag in _GROUPS:
        opening, separator, closing = _GROUPS[tag]
        opening, closing = element.attrs.get("open") or opening, element.attrs.get("close") or closing
        return opening + separator.join(parts) + closing
    if _NO_LINE.fullmatch(element.attrs.get("linethickness") or ""):
        tag = "binom"
    if tag in _SCRIPTS and len(parts) == len(_SCRIPTS[tag]) + 1:
        base = f"{{{parts[0]}}}" if len(parts[0]) > 1 else parts[0]
        return base + "".join(
            f"{sign}{{{part}}}" for sign, part in zip(_SCRIPTS[tag], parts[1:], strict=True)
        )
    if tag == "mroot" and len(parts) == 2:
        return rf"\sqrt[{parts[1]}]{{{parts[0]}}}"
    return "\\" + tag.removeprefix("m") + "".join(f"{{{part}}}" for part in parts)
