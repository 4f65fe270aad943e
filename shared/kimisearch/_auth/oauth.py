"""Kimi Code's OAuth device flow (RFC 8628), and refreshing its tokens."""

import asyncio
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from pydantic import BaseModel, Field, SecretStr

from kimisearch._auth.storage import Tokens
from kimisearch._exceptions import AuthenticationError, ServiceError
from kimisearch._http.loop import run
from kimisearch._http.messages import Reply, Request
from kimisearch._http.proxy import route_to
from kimisearch._http.transport import send
from kimisearch._settings.options import check_key
from kimisearch._text import one_line
from kimisearch._version import __version__

M = TypeVar("M", bound=BaseModel)

HOSTS = {"cn": "https://auth.kimi.com", "global": "https://auth.kimi.ai"}
_TIMEOUT = 20
_SLOW_DOWN = 5  # Seconds that RFC 8628 adds to the interval.


class _Code(BaseModel):
    device_code: SecretStr
    user_code: str
    verification_uri: str = ""
    verification_uri_complete: str = ""
    expires_in: float = Field(default=900, gt=0, allow_inf_nan=False)
    interval: float = Field(default=5, ge=0, le=900)


class _Grant(BaseModel):
    access_token: SecretStr
    refresh_token: SecretStr | None = None
    expires_in: float = Field(default=900, allow_inf_nan=False)


def device_headers(device_id: str) -> dict[str, str]:
    return {"X-Msh-Platform": "kimisearch", "X-Msh-Version": __version__, "X-Msh-Device-Id": device_id}


def sign_in(host: str, client_id: str, show: Callable[[str, str], None]) -> Tokens:
    """Run the device flow. `show` gets the address to open and the code to confirm there."""
    device_id = uuid.uuid4().hex
    reply = _post(host, "device_authorization", device_id, client_id=client_id)
    if reply.status != 200:
        raise AuthenticationError(f"{host} would not start a login ({_cause(reply)}). Check the client id.")
    code = _read(_Code, reply, host)
    address = code.verification_uri_complete or code.verification_uri
    show(one_line(address, 2000), one_line(code.user_code, 64))
    form = {
        "client_id": client_id,
        "device_code": code.device_code.get_secret_value(),
        "grant_type": "urn:ietf:params:oauth:grant-type:device_code",
    }
    interval, deadline = max(code.interval, 0.1), time.monotonic() + code.expires_in
    while time.monotonic() < deadline:
        time.sleep(interval)
        try:
            reply = _post(host, "token", device_id, **form)
        except ServiceError:  # The user may be halfway through approving, so outlast a hiccup.
            continue
        error = _error(reply)
        if reply.status == 200 and not error:
            return _tokens(reply, host, client_id, device_id, SecretStr(""))
        if error == "expired_token":
            break
        if error == "access_denied":
            raise AuthenticationError("The login was declined in the browser. Nothing was saved.")
        if error == "slow_down":
            interval += _SLOW_DOWN
        elif error != "authorization_pending":
            raise AuthenticationError(f"{host} ended the login ({_cause(reply)}). Try again.")
    raise AuthenticationError("The code expired before the login was approved. Run the command again.")


def refresh(old: Tokens) -> Tokens | None:
    """New tokens, or None if the refresh token is dead. Either way the old one is spent."""
    form = {"grant_type": "refresh_token", "refresh_token": old.refresh_token.get_secret_value()}
    reply = _post(old.host, "token", old.device_id, client_id=old.client_id, **form)
    is_forbidden = reply.status == 403 and not reply.is_html  # A web page comes from a firewall on the way.
    if _error(reply) == "invalid_grant" or reply.status == 401 or is_forbidden:
        return None
    if reply.status != 200:
        raise ServiceError(
            f"{old.host} would not renew the login ({_cause(reply)}). Try again, or log in again."
        )
    return _tokens(reply, old.host, old.client_id, old.device_id, old.refresh_token)


def _post(host: str, step: str, device_id: str, **form: str) -> Reply:
    request = Request("POST", f"/api/oauth/{step}", form=form)
    # On a kept connection that turns out dead, we could not tell whether a refresh token was spent.
    exchange = send(route_to(host), request, device_headers(device_id), _TIMEOUT, fresh=True)
    try:
        reply = run(asyncio.wait_for(exchange, _TIMEOUT))
    except TimeoutError:
        raise ServiceError(f"{host} did not answer in {_TIMEOUT} s. Try again.", transient=True) from None
    if reply.status >= 500 or (reply.status == 429 and _error(reply) != "slow_down"):
        raise ServiceError(f"{host} is failing ({_cause(reply)}). Try again later.", transient=True)
    return reply


def _error(reply: Reply) -> str:
    """The OAuth error code. Descriptions are never shown, because they may quote a token."""
    with suppress(ValueError, KeyError, TypeError, RecursionError):
        if isinstance(code := reply.json()["error"], str) and code.replace("_", "").isalpha():
            return code[:40]
    return ""


def _cause(reply: Reply) -> str:
    return f"HTTP {reply.status} {_error(reply)}".strip()


def _read(model: type[M], reply: Reply, host: str) -> M:
    with suppress(ValueError):
        return model.model_validate_json(reply.body)
    raise ServiceError(f"{host} sent a reply that is not OAuth. Check the network and KIMI_CODE_OAUTH_HOST.")


def _tokens(reply: Reply, host: str, client_id: str, device_id: str, last_refresh_token: SecretStr) -> Tokens:
    grant, now = _read(_Grant, reply, host), time.time()
    return Tokens(
        host=host,
        client_id=client_id,
        device_id=device_id,
        access_token=check_key(grant.access_token, host),
        refresh_token=grant.refresh_token or last_refresh_token,
        refresh_at=now + grant.expires_in / 2,
        expires_at=now + grant.expires_in,
    )
