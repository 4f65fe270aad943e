"""The sandbox's OAuth server: the device flow, and refresh tokens that work once."""

import secrets
import time

from kimisearch.testing._server import Answer, RecordedRequest


class OAuth:
    def __init__(self) -> None:
        self.polls: list[str] = []
        """The errors that the next polls get, such as "slow_down". After them the login is approved."""
        self.lifetime = 900.0
        """The seconds that new access tokens last."""
        self.refreshes = 0
        """How many refreshes have succeeded."""
        self._access: dict[str, float] = {}
        self._unused: set[str] = set()  # Device codes and refresh tokens.

    def expire_access_tokens(self) -> None:
        self._access.clear()

    def revoke(self) -> None:
        """End every login."""
        self._access.clear()
        self._unused.clear()

    def accepts(self, token: str) -> bool:
        return self._access.get(token, 0) > time.time()

    def serve(self, request: RecordedRequest) -> Answer:
        form = request.body
        if not form.get("client_id"):
            return Answer(400, {"error": "invalid_client"})
        if request.path.endswith("/device_authorization"):
            page = f"http://{request.headers['Host']}/device"
            code = {"device_code": self._issue(), "user_code": "SAND-B0X1", "expires_in": 600, "interval": 0}
            return Answer(
                200, code | {"verification_uri": page, "verification_uri_complete": f"{page}?SAND-B0X1"}
            )
        refreshing = form.get("grant_type") == "refresh_token"
        proof = form.get("refresh_token" if refreshing else "device_code")
        if proof not in self._unused:
            return Answer(400, {"error": "invalid_grant"})
        if self.polls and not refreshing:
            return Answer(400, {"error": self.polls.pop(0)})
        self._unused.remove(proof)
        self.refreshes += refreshing
        self._access[token := secrets.token_hex(16)] = time.time() + self.lifetime
        tokens = {"access_token": token, "refresh_token": self._issue(), "expires_in": self.lifetime}
        return Answer(200, tokens | {"token_type": "Bearer", "scope": ""})

    def _issue(self) -> str:
        self._unused.add(proof := secrets.token_hex(16))
        return proof
