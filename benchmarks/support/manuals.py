"""Real manuals from Debian 12's packages. Each is downloaded and unpacked when first needed, never installed.

Another list of sites is JSON like `MANUALS`. By its name, each site has its `package`, its `root` within
that, and its `start` within the root.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

CACHE = Path(__file__).parents[2] / ".benchmarks"
MANUALS = {
    name: {"package": package, "root": f"usr/share/doc/{root}", "start": start}
    for name, package, root, start in [
        ("python", "python3.11-doc", "python3.11/html", "index.html"),
        ("git", "git-doc", "git-doc", "index.html"),
        ("postgresql", "postgresql-doc-15", "postgresql-doc-15/html", "index.html"),
        ("drf", "python-djangorestframework-doc", "python3-djangorestframework/html", ""),
        ("rust-book", "rust-doc", "rust-doc/html", "book/index.html"),
        ("zsh", "zsh-doc", "zsh-common/html", "index.html"),
        ("handbook-zh", "debian-handbook", "debian-handbook/html", "zh-CN/index.html"),
    ]
}
# What the generators of these sites add to what their authors wrote.
GENERATED = re.compile(r"(?:genindex.*|py-modindex|search|bookindex|print|404|.*-Index|.*_abt)\.html")


class Site(NamedTuple):
    root: Path
    start: str

    @property
    def folder(self) -> Path:
        """The start's folder, which a crawl keeps to."""
        return self.root / self.start.rpartition("/")[0]

    def files(self) -> list[Path]:
        return [path for path in sorted(self.folder.rglob("*.html")) if path.is_file()]

    def file_at(self, url: str) -> Path:
        path = self.root / unquote(urlsplit(url).path).lstrip("/")
        return (path / "index.html" if path.is_dir() else path).resolve()


def unpacked(package: str, cache: Path) -> Path:
    """The folder appears only once it is whole, so an interrupted run leaves no part of a manual."""
    folder = cache.resolve() / package
    if folder.is_dir():
        return folder
    print(f"Unpacking {package} into {cache}.", file=sys.stderr)
    cache.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        quietly = {"cwd": scratch, "check": True, "capture_output": True, "text": True}
        try:
            subprocess.run(["apt-get", "download", "--", package], **quietly)
            subprocess.run(["dpkg-deb", "-x", next(Path(scratch).glob("*.deb")), "files"], **quietly)
        except FileNotFoundError as error:
            sys.exit(f"There is no {error.filename}. Unpack Debian 12's {package} into {folder} yourself.")
        except subprocess.CalledProcessError as error:
            sys.exit(f"{error.stderr}{package} is in Debian 12, whose lists `apt-get update` fetches there.")
        Path(scratch, "files").rename(folder)
    return folder


def read_sites(
    names: list[str] | None = None, listing: Path | None = None, cache: Path = CACHE
) -> dict[str, Site]:
    """The sites of these names, or all of the list."""
    known = json.loads(listing.read_text(encoding="utf-8")) if listing else MANUALS
    if unknown := set(names or ()) - set(known):
        sys.exit(f"No site is called {', '.join(sorted(unknown))}. There are {', '.join(known)}.")
    sites = {}
    for name in names or known:
        entry = known[name]
        sites[name] = Site(unpacked(entry["package"], cache) / entry["root"], entry["start"])
        if not sites[name].folder.is_dir():
            sys.exit(f"{entry['package']} has no {sites[name].folder}.")
    return sites


def site_parser(description: str) -> argparse.ArgumentParser:
    """A command line with the arguments of `read_sites`."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--sites", nargs="+", metavar="NAME", help="Take only these.")
    parser.add_argument("--list", type=Path, help="A list of other sites, as support/manuals.py describes.")
    parser.add_argument("--cache", type=Path, default=CACHE, help="Where the packages are unpacked.")
    return parser
