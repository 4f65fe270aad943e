"""What an agent was given, as opposed to what its models have made up: URLs to visit, and sources to cite."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from kimisearch._citations.echoes import Written, strings_in
from kimisearch._citations.urls import by_page, urls_in
from kimisearch._client.account import digest
from kimisearch._exceptions import InvalidRequestError
from kimisearch._render.notes import NOT_READ, NOT_SHOWN
from kimisearch._render.repeats import sources_in
from kimisearch._urls.url import page_key, says_no_more_than, without_logins
from kimisearch.tools._arguments import read_url, unpack
from kimisearch.tools._tools import CrawlTool, FetchTool, SearchTool

# As people write an address: docs.python.org/3/
_WITHOUT_A_SCHEME = re.compile(
    r"(?<![\w@/.:-])(?:[A-Za-z0-9-]{1,63}+\.){1,9}+[A-Za-z]{2,24}+(?![\w@-])", re.ASCII
)
_NOTE_OF_A_CRAWL = re.compile(rf"\[(?:{NOT_SHOWN}|{NOT_READ})(.{{1,8000}}?) \]")
_ONE_PAGE = re.compile(r"(?:Title: .*\n)?URL: ")
_OUR_TOOLS = (SearchTool.name, FetchTool.name, CrawlTool.name)  # An MCP host may put a prefix before them.
_SHORTEST_ECHO = 20  # Bytes. A shorter argument is a search term, which a true quotation may well hold.
_UNKNOWN = (
    "This URL was not given by the user or by a tool, so it was not visited. "
    "Search first, and then use a URL from the results exactly as it stands there."
)


class KnownUrls:
    """The URLs and the sources that came from outside a conversation's models. Iterating gives the URLs.

    `notes` has all of it as plain JSON, with an entry for each text. A text is taken in only once, and one
    that has a `name` need not be hashed to tell.
    """

    def __init__(self, urls: Iterable[str] = (), notes: Mapping[str, Any] | None = None) -> None:
        self.notes = dict(notes or {})
        if urls := list(urls):
            self._note(digest(urls), [], urls)

    def __iter__(self) -> Iterator[str]:
        return iter({key: url for urls in self._all("urls") for key, url in urls.items()}.values())

    @property
    def sources(self) -> list[dict[str, Any]]:
        """For `check_citations`. The model may cite the address that it fetched, although that led on."""
        return [
            {**source, "url": url, "links": note["urls"]}
            for note in list(self.notes.values())
            for source in note.get("sources", ())
            for url in (source["url"], *note["aliases"])
        ]

    def add_written(self, value: object, name: str = "") -> None:
        """Take in a model's text or arguments, which then count for nothing if a tool gives them back."""
        if (name := name or digest("written", value)) not in self.notes:
            self.notes[name] = {"written": without_logins("\n".join(strings_in(value)))}

    def add_message(self, text: str, may_echo: bool = False) -> None:
        """Take in a message from the user or the developer. With `may_echo`, a model had a hand in it."""
        name = digest(text)
        if name in self.notes or (may_echo and (name := f"{name} cut") in self.notes):
            return
        urls = [*urls_in(_WITHOUT_A_SCHEME.sub(r" https://\g<0>", text)), *urls_in(text)]
        if may_echo:
            written = self._written()
            text, urls = written.cut_from(text), self._not_made_up(urls, written)
        self._note(name, [{"url": "", "text": text, "kind": "message"}], urls)

    def add_result(
        self,
        text: str,
        sources: Sequence[Mapping[str, Any]] = (),
        arguments: object = "",
        tool: str = "",
        name: str = "",
    ) -> None:
        """Take in a tool's result, but never an error. What repeats `arguments` or a model does not count."""
        if (name := name or digest(text, sources)) in self.notes:
            return
        is_ours = tool.endswith(_OUR_TOOLS) or any("request_id" in source for source in sources)
        sources = sources or sources_in(text)
        shown = [{key: str(one.get(key) or "") for key in ("url", "title", "text")} for one in sources]
        urls = [url for one in shown for url in (one["url"], *urls_in(one["text"], one["url"])) if url]
        # The rest of an observation is the sources again, and the model's own query.
        rest = " ".join(_NOTE_OF_A_CRAWL.findall(text)) if shown or is_ours else text
        if is_ours:
            suggested = self._not_made_up(urls_in(rest), Written("\n".join(strings_in(arguments))))
            asked = arguments.get("url") if isinstance(arguments, dict) and _ONE_PAGE.match(text) else None
            self._note(
                name, shown, [*urls, *suggested], [without_logins(asked)] if isinstance(asked, str) else []
            )
            return
        written, shown = self._written(arguments), shown or [{"url": "", "title": "", "text": text}]
        for source in shown:
            for argument in strings_in(arguments):
                if len(argument.encode(errors="ignore")) >= _SHORTEST_ECHO:
                    source["text"] = source["text"].replace(argument, "…", 1)
            source["title"], source["text"] = map(written.cut_from, (source["title"], source["text"]))
            source["url"] = "".join(self._not_made_up([source["url"]], written))
        self._note(name, shown, self._not_made_up([*urls, *urls_in(rest)], written))

    def check(self, arguments: object) -> None:
        """Raise `InvalidRequestError` if the arguments of a fetch or a crawl name a URL that is not known."""
        given = unpack(arguments, "url")
        for value in [given["url"]] if "url" in given else given.values():
            try:
                url = read_url(value)
            except InvalidRequestError:
                if "://" in str(value):  # A user's own schema may read it in another way.
                    raise
                continue
            logins = self._all("logins")
            has_a_new_login = url != without_logins(url) and not any(page_key(url) in one for one in logins)
            if has_a_new_login or not self._knows(url):
                raise InvalidRequestError(_UNKNOWN)

    def _knows(self, url: str) -> bool:
        key = page_key(url)
        return any(key in urls and says_no_more_than(url, urls[key]) for urls in self._all("urls"))

    def _not_made_up(self, urls: list[str], written: Written) -> list[str]:
        return [url for url in urls if not written.has_url(url) or self._knows(url)]

    def _written(self, arguments: object = "") -> Written:
        return Written("\n".join([*self._all("written"), *strings_in(arguments)]))

    def _all(self, field: str) -> list[Any]:
        return [note[field] for note in list(self.notes.values()) if field in note]  # Threads may add notes.

    def _note(
        self, name: str, sources: list[dict[str, str]], urls: list[str], aliases: Sequence[str] = ()
    ) -> None:
        self.notes[name] = {
            "sources": [{key: without_logins(str(value)) for key, value in one.items()} for one in sources],
            "urls": by_page(urls),
            "logins": list(by_page(url for url in urls if url != without_logins(url))),
            "aliases": list(aliases),
        }
