"""Whether the Markdown says what the page says, as markdown-it-py reads it with definition lists.

    python -m benchmarks.fidelity [FILE] [--pages 20] [--sites NAME ...]
    python -m benchmarks.fidelity --generated DIR [--sites NAME ...] [--misses]

The manuals' own HTML says what must come out. FILE adds pages with `html`, `code` and `math`.
DIR has sites from today's generators, each as NAME.tar.gz, whose tabs and diffs are judged too.
"""

import re
import sys
import time
from collections import Counter
from pathlib import Path

import trafilatura
from markdown_it import MarkdownIt
from mdit_py_plugins.deflist import deflist_plugin
from selectolax.lexbor import LexborHTMLParser

from benchmarks.support import generated
from benchmarks.support.data import read
from benchmarks.support.internals import converted
from benchmarks.support.labels import MAIN
from benchmarks.support.manuals import read_sites, site_parser

URL = "https://example.org/page.html"
PARSER = MarkdownIt("commonmark", {"maxNesting": 100}).enable(["table", "strikethrough"]).use(deflist_plugin)
NOT_CONTENT = (
    "script, style, nav, button, svg, .headerlink, .linenos, .navheader, .navfooter, .docnav,"
    "#title, #banner, #footer, .toc"
)
BLOCKS = "p, div, li, dt, dd, td, th, pre, br, h1, h2, h3, h4, h5, h6, blockquote, caption, sup, sub, img"
WORD = re.compile(r"[^\W_]+")
# It opens a definition that starts with code, a list or a table. The parser wants text on that line.
LONE_COLON = re.compile(r"^([ >]*): $", re.MULTILINE)
KINDS = ("code", "headings", "signatures", "words")


def ours(html):
    return converted(html, URL)[1]


def theirs(html):
    options = {"include_tables": True, "include_formatting": True}
    return trafilatura.extract(html, output_format="markdown", **options) or ""


METHODS = {"kimisearch": ours, "trafilatura": theirs}


def squeezed(text):
    return "".join(text.split())


def code_and_math(method, pages):
    code, math = [], []
    for page in pages:
        markdown = method(page["html"])
        lines = set(map(squeezed, markdown.splitlines())) | {""}
        code += [lines.issuperset(map(squeezed, block.splitlines())) for block in page["code"]]
        math += [squeezed(formula) in squeezed(markdown) for formula in page["math"]]
    return code, math


def parts(root, signatures):
    """What a reader sees: code with its indentation, headings and signatures as lines, and every word."""
    for line_break in root.css("br"):
        line_break.replace_with("\n")
    blocks = (one.text().replace("\xa0", " ").expandtabs(4) for one in root.css("pre:not(pre *)"))
    code = ["\n".join(map(str.rstrip, block.splitlines())).strip("\n") for block in blocks]
    headings, terms = (
        [" ".join(one.text().split()) for one in root.css(selector)]
        for selector in ("h1, h2, h3, h4, h5, h6", signatures)
    )
    for block in root.css(BLOCKS):
        block.insert_before(" ")
        block.insert_after(" ")
    return [Counter(filter(None, one)) for one in (code, headings, terms, WORD.findall(root.text()))]


def expected(html):
    tree = LexborHTMLParser(html)
    main = next(filter(None, map(tree.css_first, MAIN)), tree.root)
    for extra in main.css(NOT_CONTENT):
        extra.decompose(recursive=False)
    return parts(main, "dt.sig")


def written(markdown):
    return parts(LexborHTMLParser(PARSER.render(markdown)).body, "p, li, dt, dd, td")


def site_pages(site, most):
    paths = site.files()
    return {path: path.read_text(errors="replace") for path in paths[:: max(len(paths) // most, 1)]}


def measure(method, pages):
    kept, totals, seconds = Counter(), Counter(), 0
    for html in pages.values():
        start = time.process_time()
        markdown = method(html)
        seconds += time.process_time() - start
        for kind, wanted, found in zip(KINDS, expected(html), written(markdown), strict=True):
            kept[kind] += (wanted & found).total()
            totals[kind] += wanted.total()
    shares = [f"{kept[kind] / totals[kind]:.2%} of {totals[kind]}" if totals[kind] else "" for kind in KINDS]
    return f"{' | '.join(shares)} | {1000 * seconds / len(pages):.1f} ms"


def judged(archive, shows_misses):
    """For each kind, whether each one of a site was kept."""
    kept = {kind: [] for kind in generated.KINDS}
    for path, html in generated.pages_in(archive).items():
        rendered = PARSER.render(LONE_COLON.sub(r"\1: &nbsp;\n", ours(html)))
        for kind, checks in zip(kept, generated.checks(html, rendered), strict=True):
            kept[kind] += [is_kept for is_kept, _ in checks]
            for text in (text for is_kept, text in checks if shows_misses and not is_kept):
                print(f"{kind}: not in {path}: {text[:100]}", file=sys.stderr)
    return kept


def print_generated(folder, names, shows_misses):
    def print_row(name, kept):
        shares = [f"{sum(one)} of {len(one)}" if one else "" for one in kept.values()]
        print(f"| {name} | {' | '.join(shares)} |", flush=True)

    print(f"| Site | {' | '.join(generated.KINDS)} |\n|---|---|---|---|---|")
    in_all = {kind: [] for kind in generated.KINDS}
    for name in names or sorted(one.name.removesuffix(".tar.gz") for one in folder.glob("*.tar.gz")):
        print_row(name, kept := judged(folder / f"{name}.tar.gz", shows_misses))
        for kind in in_all:
            in_all[kind] += kept[kind]
    print_row("All", in_all)


def main():
    parser = site_parser(__doc__)
    parser.add_argument("file", type=Path, nargs="?")
    parser.add_argument("--pages", type=int, default=20, help="Take about this many of each site.")
    parser.add_argument("--generated", type=Path, metavar="DIR", help="Judge these sites instead.")
    parser.add_argument("--misses", action="store_true", help="Name what they lose.")
    options = parser.parse_args()
    if options.generated:
        print_generated(options.generated, options.sites, options.misses)
        return
    sites = read_sites(options.sites, options.list, options.cache)
    if options.file:
        print("| Method | Code kept | Formulas kept |\n|---|---|---|")
        for label, method in METHODS.items():
            shares = [f"{sum(one)} of {len(one)}" for one in code_and_math(method, read(options.file))]
            print(f"| {label} | {' | '.join(shares)} |")
    print(
        "\n| Site | Method | Code | Headings | Signatures | Words | A page |\n|---|---|---|---|---|---|---|"
    )
    for name, site in sites.items():
        pages = site_pages(site, options.pages)
        for label, method in METHODS.items():
            print(f"| {name}, {len(pages)} pages | {label} | {measure(method, pages)} |", flush=True)


if __name__ == "__main__":
    main()
