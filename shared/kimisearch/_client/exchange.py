"""One request and its reply. Secrets go into the request here, and are kept out of all that comes back."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import TypeVar, cast
from urllib.parse import urlsplit

from kimisearch._auth.credential import Auth
from kimisearch._exceptions import AuthenticationError, KimiSearchError, ServiceError, reworded
from kimisearch._http.messages import Reply, Request
from kimisearch._http.transport import send
from kimisearch._models import Page, SearchResponse
from kimisearch._settings.resolve import Service, Settings
from kimisearch._text import clean, one_line

T = TypeVar("T")

_IN_THE_WAY = "A proxy or a sign-in page may be in the way, or base_url or the provider may be wrong."
_ID_HEADERS = ("x-msh-track-id", "x-request-id", "x-trace-id")
# The Kimi services give up after the 30 s that we allow them, so a longer silence is a dead connection.
_LEAST_SILENCE = 45
# Hiding shorter secrets, such as the key "test", would blank out ordinary words.
_SHORTEST_IN_ERRORS, _SHORTEST_IN_PAGES = 6, 16


@dataclass
class Exchange:
    settings: Settings
    service: Service
    request: Request
    auth: Auth
    call_id: str
    reply: Reply | None = None
    was_sent: bool = False
    is_billed: bool = False
    """True too while the outcome is open, since the service may charge for a reply that never reaches us."""

    async def make(
        self, read: Callable[[Reply], T], before_sending: Callable[[], Awaitable[None]], *, fresh: bool
    ) -> T:
        """Send the request and read the reply, or raise an error that stands alone.

        No local holds a secret, since a fault in a user's provider is raised through this frame.
        """
        provider = self.service.provider

        async def start() -> None:
            await before_sending()
            self.was_sent = self.is_billed = True

        try:
            silence = max(_LEAST_SILENCE, self.settings.timeout / 2)
            reply = await send(
                self.service.route, self.request, self._headers(), silence, fresh=fresh, before_sending=start
            )
            self.reply = reply = self._without_the_key(reply)
            if error := provider.error(reply, self.request):
                raise error
            return self._stamped(read(reply))
        except KimiSearchError as error:
            failure = error
        except Exception as error:  # Whatever a reader trips on, it is not a fault in the caller's arguments.
            cause = f"{type(error).__name__}: {error}"
            failure = ServiceError(f"The reply is not what {provider.name} sends. {_IN_THE_WAY} ({cause})")
        if self.reply:
            self.is_billed = provider.bills(self.reply, is_empty=True)
        raise self._in_full(failure)

    def _stamped(self, answer: T) -> T:
        """The answer with who gave it. This also settles whether it is billed."""
        provider = self.service.provider
        if self.reply and isinstance(answer, Page | SearchResponse):
            is_empty = not (answer.markdown.strip() if isinstance(answer, Page) else answer.results)
            self.is_billed = provider.bills(self.reply, is_empty=is_empty)
            origin = {"provider": provider.name, "request_id": self.request_id}
            return cast(T, answer.model_copy(update=origin))
        return answer

    @property
    def request_id(self) -> str:
        headers = self.reply.headers if self.reply else {}
        return self._safe(next((headers[name] for name in _ID_HEADERS if name in headers), ""), 100)

    def _in_full(self, error: KimiSearchError) -> KimiSearchError:
        """The error with where the key came from, who answered, what they said and the request id."""
        message = self._safe(str(error), 600)
        if isinstance(error, AuthenticationError) and self.auth.key:
            message += f" The key came from {self.settings.key.source}."
        if reply := self.reply:
            facts = f"{urlsplit(self.service.route.base_url).netloc} answered HTTP {reply.status}"
            if reply.status >= 300 and reply.complaint:
                facts += f': "{self._safe(reply.complaint, 300)}"'
            if reply.retry_after:
                facts += f"; retry after {reply.retry_after:.0f} s"
            if self.request_id:
                facts += f"; request id {self.request_id}"
            message += f" ({facts})"
        error = reworded(error, message)
        error.status_code, error.request_id = reply.status if reply else None, self.request_id
        return error

    def _safe(self, text: str, most: int) -> str:
        if not text:
            return ""
        text = clean(text)
        values = self._extra_headers().values()
        # A value such as "Bearer t0ken" may come back in part, but its plain words are no secret.
        parts = [word for word in " ".join(values).split() if not word.isalpha() or len(word) > 15]
        for secret in (self._key(), *values, *parts):
            if len(secret) >= _SHORTEST_IN_ERRORS:
                text = text.replace(secret, "***")
        return one_line(text, most)

    def _without_the_key(self, reply: Reply) -> Reply:
        key = self._key().encode()
        if len(key) >= _SHORTEST_IN_PAGES and key in reply.body:
            return replace(reply, body=reply.body.replace(key, b"***"))
        return reply

    def _headers(self) -> dict[str, str]:
        return {**self._extra_headers(), **self.service.provider.headers(self._key() or None, self.call_id)}

    def _key(self) -> str:
        return self.auth.key.get_secret_value() if self.auth.key else ""

    def _extra_headers(self) -> dict[str, str]:
        return {**self.auth.headers, **{name: one.get_secret_value() for name, one in self.service.headers}}
