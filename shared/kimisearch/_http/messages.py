"""Requests and replies as plain values: what providers write and read, and the transport carries."""

import json
import math
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from functools import cached_property
from typing import Any
from urllib.parse import urlencode

import httpx

_MAX_COMPLAINT = 2**16


@dataclass(frozen=True)
class Request:
    """An HTTP request, less the address and the key."""

    method: str
    path: str
    params: Mapping[str, str | int] | None = None
    json: Any = None
    form: Mapping[str, str] | None = field(default=None, repr=False)
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)

    def encode(self) -> tuple[bytes, dict[str, str]]:
        """The body, and the headers that describe it."""
        if self.form:
            body, kind = urlencode(self.form).encode(), "application/x-www-form-urlencoded"
        elif self.json is not None:
            body = json.dumps(self.json, ensure_ascii=False, separators=(",", ":")).encode()
            kind = "application/json"
        else:
            return b"", {} if self.method == "GET" else {"content-length": "0"}
        return body, {"content-length": str(len(body)), "content-type": kind}


@dataclass(frozen=True)
class Reply:
    """An HTTP reply, read to its end. Header names are in lower case."""

    status: int
    headers: Mapping[str, str] = field(repr=False)
    body: bytes = field(repr=False)
    base_url: str = ""
    """The address of the service that sent it."""
    cookies: tuple[bytes, ...] = field(default=(), repr=False)
    """Each Set-Cookie header."""

    @cached_property
    def text(self) -> str:
        """The body in its declared character set, or else in UTF-8."""
        declared = [(b"content-type", self.headers.get("content-type", "").encode("latin-1", "replace"))]
        return httpx.Response(self.status, headers=declared, content=self.body).text.removeprefix("\ufeff")

    def json(self) -> Any:
        return json.loads(self.body.decode("utf-8-sig", errors="replace"), strict=False)

    @cached_property
    def complaint(self) -> str:
        """What a failed reply says: the type, code and message of a JSON error, or a plain body."""
        if len(self.body) > _MAX_COMPLAINT:
            return ""
        try:
            error = self.json()
        except (ValueError, RecursionError):
            return "" if self.is_html else self.text.strip()
        if not isinstance(error, dict):
            return ""
        for envelope in ("error", "detail"):
            if isinstance(error.get(envelope), dict):
                error = error[envelope]
                break
        said = [error.get(name) for name in ("type", "code", "error", "message", "detail")]
        return ": ".join(dict.fromkeys(part for part in said if part and isinstance(part, str)))

    @property
    def is_html(self) -> bool:
        return self.text[:200].lstrip().lower().startswith(("<!doctype html", "<html"))

    def number(self, header: str) -> float | None:
        """The first number in a header, if it is above zero."""
        with suppress(ValueError):
            if 0 < (value := float(self.headers.get(header, "").split(",")[0])) < math.inf:
                return value
        return None

    def seconds_until(self, moment: float) -> float:
        """The wait for a Unix time that the service named, by its own clock if ours is far from it."""
        now, theirs = time.time(), self._time("date")
        return max(moment - (theirs if theirs and abs(theirs - now) > 2 else now), 0)

    @property
    def retry_after(self) -> float:
        """The seconds that the service asks us to wait, or 0."""
        return self.number("retry-after") or self.seconds_until(self._time("retry-after"))

    def _time(self, header: str) -> float:
        try:
            return parsedate_to_datetime(self.headers.get(header, "")).timestamp()
        except (ValueError, OverflowError):
            return 0


@dataclass(frozen=True)
class Limit:
    """What a "too many requests" reply says about the limit that was hit."""

    calls: float | None = None
    """The calls allowed a second, or at once if `concurrent`. None when the reply does not say."""
    concurrent: bool = False
    wait: float = 0
    """Seconds until the next request may pass, or 0 when the reply does not say."""
