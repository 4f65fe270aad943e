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
_TOKENS = ("mi", "mn", "mo", "ms", "mtext")
_UNSEEN = ("annotation", "annotation-xml", "mphantom", "none")
_FORMS = {
    "mfrac": r"\frac{%s}{%s}",
    "msub": "%s_{%s}",
    "msup": "%s^{%s}",
    "msubsup": "%s_{%s}^{%s}",
    "munder": "%s_{%s}",
    "mover": "%s^{%s}",
    "munderover": "%s_{%s}^{%s}",
}
_ACCENTS = {"→": "vec", "^": "hat", "~": "tilde", "¯": "overline", "‾": "overline", "˙": "dot", "¨": "ddot"}
_ALPHABETS = {"bold": "mathbf", "double-struck": "mathbb", "script": "mathcal", "fraktur": "mathfrak"}
_ENCLOSURES = {"radical": "sqrt", "top": "overline", "bottom": "underline", "updiagonalstrike": "cancel"}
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
    tag = element.tag or ""
    if tag in _UNSEEN:
        return ""
    if tag in _TOKENS:
        return _token(element)
    children = [one for one in element.iter() if one.is_element_node]
    if not children:
        return r"\ " if tag == "mspace" else element.text().strip()
    parts = [to_latex(one) for one in children]
    if len(parts) == 2:
        if tag == "mover" and parts[1] in _ACCENTS:
            return rf"\{_ACCENTS[parts[1]]}{{{parts[0]}}}"
        if tag == "mroot":
            return rf"\sqrt[{parts[1]}]{{{parts[0]}}}"
        if tag == "mfrac" and _NO_LINE.fullmatch(element.attrs.get("linethickness") or ""):
            return rf"{{{parts[0]} \atop {parts[1]}}}"
    if tag in _FORMS and _FORMS[tag].count("%s") == len(parts):
        if tag != "mfrac" and children[0].tag not in _TOKENS:
            parts[0] = f"{{{parts[0]}}}"
        return _FORMS[tag] % tuple(parts)
    return _group(element, children, parts)


def _group(element: LexborNode, children: list[LexborNode], parts: list[str]) -> str:
    attributes = element.attributes
    match element.tag:
        case "msqrt":
            return rf"\sqrt{{{''.join(parts)}}}"
        case "menclose":
            return rf"\{_ENCLOSURES.get(attributes.get('notation') or '', 'boxed')}{{{''.join(parts)}}}"
        case "mtable":
            return r"\begin{matrix}" + r" \\ ".join(parts) + r"\end{matrix}"
        case "mtr" | "mlabeledtr":
            return " & ".join(parts)
        case "mfenced":
            opening, closing = attributes.get("open", "(") or "", attributes.get("close", ")") or ""
            separator = (attributes.get("separators", ",") or "").strip()[:1]
            return opening.translate(_CHARACTERS) + separator.join(parts) + closing.translate(_CHARACTERS)
        case "mmultiscripts":
            split = next((at for at, one in enumerate(children) if one.tag == "mprescripts"), len(parts))
            return _scripts(parts[split + 1 :]) + parts[0] + _scripts(parts[1:split])
        case "semantics" | "maction":
            return parts[0]
    return "".join(parts)


def _scripts(pairs: list[str]) -> str:
    scripts = "".join(f"{'_^'[at % 2]}{{{script}}}" for at, script in enumerate(pairs) if script)
    return f"{{}}{scripts}" if scripts else ""


def _token(element: LexborNode) -> str:
    text = element.text().translate(_CHARACTERS)
    if element.tag in ("mtext", "ms"):
        return rf"\text{{{text}}}" if text.strip() else " "
    text = text.strip()
    if alphabet := _ALPHABETS.get(element.attrs.get("mathvariant") or ""):
        return rf"\{alphabet}{{{text}}}"
    if len(text) > 1 and text.isalpha():
        return rf"\operatorname{{{text}}}"
    return f"{text} " if text == r"\backslash" else text
