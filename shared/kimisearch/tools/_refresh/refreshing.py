"""One refresh. It loads the whole site into its file first, so the index gets only pages that held up."""

from collections.abc import Callable, Iterator
from email.utils import parsedate

from kimisearch._crawler.ledger import Fate
from kimisearch._crawler.loading import Load
from kimisearch._crawler.refresh_file import RefreshFile
from kimisearch._crawler.scope import Scope, address_of
from kimisearch._crawler.visits import Site
from kimisearch._exceptions import ConfigurationError
from kimisearch._http.loop import run
from kimisearch._text import in_pages
from kimisearch._version import __version__
from kimisearch.tools._documents import page_documents
from kimisearch.tools._refresh.index import Index, reconcile
from kimisearch.tools._refresh.target import RefreshReport, RefreshTarget

_DEAD_OF_AN_OUTAGE = 3  # Pages, at the least.
_MOST_NAMED = 5
_DIGESTS = "SELECT visits.digest, pages.digest FROM visits LEFT JOIN pages USING (key) WHERE key = ?"


def download(load: Load, file: RefreshFile, target: RefreshTarget, advance: Callable[[], object]) -> Site:
    """Bring the file's copy of the site up to date."""
    reader = f"{__version__} {list(load.visitor.fetcher.site_headers or ())}"
    if file.fact("reader") != reader:  # Pages are converted anew, and a login takes links from them.
        file.write(("DELETE FROM visits", [()]))
        file.write(("REPLACE INTO facts VALUES ('reader', ?)", [(reader,)]))
    load.visitor.memory = file
    site = run(load.visitor.open(load.url))
    _check_site(file, load.url, site.scope)
    if _was_rolled_back(load, site, file):
        file.write(("DELETE FROM visits WHERE etag = ''", [()]))
        site = run(load.visitor.open(load.url))
    reconcile(file, target)
    run(load.begin(site, [url for (url,) in file.read("SELECT url FROM pages")]))
    while run(load.next()):
        advance()
    return site


def _check_site(file: RefreshFile, start: str, scope: Scope) -> None:
    """The same start may come to stand for another folder, as /latest does."""
    folder = file.fact("folder")
    is_the_same_start = file.fact("start") == start and folder.startswith(f"{scope.origin}/")
    is_the_same = is_the_same_start or folder.startswith(scope.url) or scope.url.startswith(folder)
    if not is_the_same and file.read("SELECT key FROM documents LIMIT 1"):
        raise ConfigurationError(
            f"{file.path} belongs to {folder}, and not to {scope.url}. "
            "If the site has moved, delete that file and the site's saved pages, to start again."
        )
    file.write(("REPLACE INTO facts VALUES (?, ?)", [("start", start), ("folder", scope.url)]))


def _was_rolled_back(load: Load, site: Site, file: RefreshFile) -> bool:
    """Asked by date, many servers call an older page unchanged, and some do not say how old it is."""
    dates = file.read("SELECT modified FROM visits WHERE key = ? AND etag = ''", site.start.address.key)
    before = parsedate(dates[0][0]) if dates else None
    now = before and parsedate(run(load.visitor.date_of(site)))
    return bool(before and now and now < before)


def update(
    load: Load,
    site: Site,
    file: RefreshFile,
    target: RefreshTarget,
    max_tokens: int | None,
    advance: Callable[[], object],
) -> RefreshReport:
    """Give the index the pages that have changed, and then take from it those that are known to be gone."""
    ledger = load.ledger
    report = RefreshReport(incomplete=load.incomplete, failures=ledger.failures, skipped=ledger.skipped)
    index = Index(target, file, report)
    for key, url in ((key, ledger.urls[key]) for key, fate in ledger.fates.items() if fate is Fate.LOADED):
        [(content, indexed)] = file.read(_DIGESTS, key)
        digest = f"{content} {max_tokens} {__version__}"
        if digest == indexed:
            report.unchanged.append(url)
        else:
            index.put(key, url, digest, page_documents(file.recall(key)[0].page, max_tokens))
        advance()
    index.flush()
    for key, url in _gone(load, site, file):
        index.put(key, url, "", [])
        file.write(("DELETE FROM visits WHERE key = ?", [(key,)]))
    index.flush()
    held = file.read("SELECT key, url FROM pages WHERE key IN (SELECT key FROM documents WHERE is_sure)")
    if kept := [url for key, url in held if ledger.fates.get(key) is not Fate.LOADED]:
        stale = f"the index keeps the old text of {in_pages(len(kept))}, which may still exist: "
        stale += " ".join(kept[:_MOST_NAMED])
        report.incomplete = "; ".join(filter(None, (report.incomplete, stale)))
    return report


def _gone(load: Load, site: Site, file: RefreshFile) -> Iterator[tuple[str, str]]:
    fates, pages = load.ledger.fates, file.read("SELECT key, url FROM pages")
    evidence = {Fate.MOVED}
    if not _is_down(site, fates, {key for key, _ in pages if fates.get(key) is Fate.DEAD}):
        evidence.add(Fate.DEAD)
    if not load.incomplete:  # A start such as /latest has led to a new version, and that is whole.
        evidence.add(Fate.OTHER_VERSION)
    for key, url in pages:
        if fates.get(key) is Fate.LOADED or not (address := address_of(url)):
            continue
        if fates.get(key) in evidence or site.scope.excludes(address) or not site.scope.wants(address):
            yield key, url


def _is_down(site: Site, fates: dict[str, Fate], dead: set[str]) -> bool:
    """A broken deployment answers 404 to all but its start, which still leads to the missing pages."""
    has_other_pages = any(
        fate is Fate.LOADED and key != site.start.address.key for key, fate in fates.items()
    )
    linked = (address.key for url, _ in site.start.links if (address := address_of(url)))
    are_promised = site.is_a_list or not dead.isdisjoint(linked)
    return len(dead) >= _DEAD_OF_AN_OUTAGE and are_promised and not has_other_pages
