"""MathML as LaTeX that means the same."""

import re

from selectolax.lexbor import LexborNode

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
