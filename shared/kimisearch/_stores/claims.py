"""A claim tells other processes that this one is getting an answer, so that they do not pay for it too."""

import asyncio
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field

from kimisearch._http.loop import in_background, per_process
from kimisearch._stores.protocol import Claim, Release
from kimisearch._stores.store import Store

_TTL = 3.0  # Seconds for which a claim outlives its process.
_RENEWAL = _TTL / 3
_TICK = 0.2  # Seconds within which others learn that a holder has joined or left the queue.
_QUEUED, _ASKING = b" queued", b" asking"


def is_queued(claim: bytes) -> bool:
    """Whether its holder only waits for its turn."""
    return claim.endswith(_QUEUED)


@dataclass(eq=False, slots=True)
class Claimant:
    store: Store
    name: str
    waits_for_a_turn: Callable[[], bool]
    token: bytes = field(default_factory=lambda: uuid.uuid4().hex.encode())
    state: bytes = _ASKING
    """What the store was last told."""

    def claim(self) -> Claim:
        return Claim({self.name: self.token + self.state}, _TTL)

    def hold(self) -> None:
        """Keep the claim alive until it is released."""
        if self.store not in _held():
            _held()[self.store] = set()
            in_background(_renew(self.store))
        _held()[self.store].add(self)

    def release(self) -> Release:
        _held().get(self.store, set()).discard(self)
        return Release(self.name, self.token)


@per_process
def _held() -> dict[Store, set[Claimant]]:
    return {}


async def _renew(store: Store) -> None:
    """Renew all of this process's claims with one command, for as long as it has any."""
    renew_at = time.monotonic() + _RENEWAL
    while _held()[store]:
        await asyncio.sleep(_TICK)
        if all_are_due := time.monotonic() >= renew_at:
            renew_at = time.monotonic() + _RENEWAL
        claims = {}
        for claimant in _held()[store]:
            state = _QUEUED if claimant.waits_for_a_turn() else _ASKING
            if all_are_due or state != claimant.state:
                claimant.state, claims[claimant.name] = state, claimant.token + state
        if claims:
            await store.send(Claim(claims, _TTL))
    del _held()[store]
