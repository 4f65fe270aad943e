"""Keeping page text in its place: no line of it may pass for the head of a result, or for one of our notes.

Lines are compared as a reader sees them, without invisible characters and with look-alikes taken for the
real letters. A forged line gets a backslash. Code is never altered, since its fences show whose it is.
"""

import re
import unicodedata
from functools import lru_cache

from kimisearch._document.fences import fenced, mend_fences

_BLANK_LETTERS = "\u115f\u1160\u2800\u3164\uffa0"
_UNSEEN = ("Cf", "Cn", "Co", "Mn", "Me")  # Unicode categories: format marks, unassigned, accents.
# Unicode's compatibility forms cover wide, bold and circled letters. These are from other alphabets.
_LOOK_ALIKES = {
    "T": "ТΤᎢꓔᴛ⊤⟙ⲦꔋŦƬ𐊗𐊱𐌕",
    "i": "іιıɩɪӏꙇᎥꭵ⍳ɨ",
    "t": "τŧƭꞇț",
    "l": "Ӏӏǀℓⵏꓲ∣│ΙІוןا",
    "e": "еҽεᥱ℮ꬲєɛᴇ",
    "U": "Սሀᑌꓴ∪⋃ᴜƲ",
    "R": "ƦᎡᏒᖇꓣʀꭱꮢЯ",
    "L": "ᏞᒪꓡⳐʟꮮԼŁ𐐛",
    ":": "∶꞉ː˸։׃ःઃ܃܄᛬᠃᠉⁚ꓽ︓︰⦂⠆፡",
    "[": "⁅⟦〔【〖〚❲⦋⦍⦏⎡",
    "]": "⁆⟧〕】〗〛❳⦌⦎⦐⎤",
    ".": "。․܁܂꘎٠۰ꓸ",
}
_UPRIGHT_STROKES = "I1|"
_REAL = {fake: real for real, fakes in _LOOK_ALIKES.items() for fake in fakes}


def _spelt(phrase: str) -> str:
    """A pattern for the phrase in which any letter may be a foreign one that the table above lacks."""
    foreign = r"[^\x00-\x7f]"  # As a range it would take milliseconds to compile, each time.
    letters = (one + _UPRIGHT_STROKES if one in "lLi" else one for one in phrase)
    return "".join(" ?" if one == " " else f"(?:[{one}]|{foreign})" for one in letters)


_LABEL = re.compile(rf"(?:{'|'.join(map(_spelt, ['Title', 'TITLE', 'URL', 'Url']))}) ?:")
# Our notes are sentences in brackets, such as [2 of 5 results left out to fit the token budget.]
_NOTE = re.compile(r"\[[^\[\]]* [^\[\] ]*\. ?\](?![(\[:])")
_BARE_NOTE = re.compile(
    rf"{_spelt('Part ')}\d+ ?{_spelt('of ')}\d+(?:$|\.)"
    rf"|{_spelt('No results were found')}|{_spelt('The page has no readable')}|{_spelt('Error')}: ?kimi_"
)
# Only a line that starts like one of those, or could with a foreign character, needs a look.
_SUSPECT = re.compile(
    r"\n[ \t]*+(?:T[iI1|]|U[Rr]|Part|No r|The p|Error|\[|(?:[TUPNE].{0,11}?)?[^\x00-\x7f]).*+"
)
_LONGEST_NOTE = 600


def escape(text: str) -> str:
    """The text with its forged lines escaped and its fences mended."""
    lines, done = mend_fences("\n" + text), 0
    if _escape_lines(lines) == lines:
        return lines[1:]
    from kimisearch._document.blocks import Kind  # Few results need the parser.
    from kimisearch._document.document import Document

    escaped: list[str] = []
    for block in Document(lines[1:]).code:
        code = lines[block.start - 1 : block.end]
        # Indentation alone is too weak a sign of code, so a forged line gets fences around it.
        needs_fences = block.kind is Kind.INDENTED_CODE and _escape_lines(code) != code
        escaped += _escape_lines(lines[done : block.start - 1]), fenced(code) if needs_fences else code
        done = block.end
    return "".join([*escaped, _escape_lines(lines[done:])])[1:]


def _escape_lines(lines: str) -> str:
    return _SUSPECT.sub(lambda line: _escape_line(line[0]), lines)


def _escape_line(line: str) -> str:
    seen = _as_seen(line)
    if _is_mostly_genuine(_LABEL.match(seen)):
        return _backslash_before(":", line)
    if _NOTE.match(seen):
        return _backslash_before("]", _backslash_before("[", line))
    return f"\n\\{line[1:]}" if _is_mostly_genuine(_BARE_NOTE.match(seen)) else line


def _is_mostly_genuine(found: re.Match[str] | None) -> bool:
    """An ordinary foreign word matches too, but few of its letters are the phrase's own."""
    return found is not None and 2 * sum(map(str.isascii, found[0])) > len(found[0])


def _as_seen(line: str) -> str:
    """The start of the line as it looks."""
    line = line.translate({ord(letter): _looks_like(letter) for letter in set(line)})
    return " ".join(line.split(maxsplit=_LONGEST_NOTE))[:_LONGEST_NOTE]


@lru_cache(maxsize=8192)
def _looks_like(letter: str) -> str:
    if letter in _REAL:
        return _REAL[letter]
    parts = unicodedata.normalize("NFKD", letter)
    seen = (part for part in parts if unicodedata.category(part) not in _UNSEEN)
    return "".join(_REAL.get(part, part) for part in seen if part not in _BLANK_LETTERS)


def _backslash_before(mark: str, line: str) -> str:
    at = next(i for i, letter in enumerate(line) if mark in _looks_like(letter))
    return f"{line[:at]}\\{line[at:]}"
