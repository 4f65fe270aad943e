"""What is known of one account's rate limit, and what that allows now. It does no I/O and reads no clock.

Every process that uses the account reads and writes this one record, which holds only times and counts.
"""

import math
import random
from dataclasses import dataclass, field
from typing import NamedTuple

from kimisearch._http.messages import Limit

# We count a second as a little longer, because requests do not all take the same time to arrive.
SECOND = 1.045
# From cold, this many requests go out at once. The lowest tier refuses three of them.
_FIRST_RATE = 4
# A refusal comes back much sooner than an answer. With none for this long, a cold rate doubles.
_NO_REFUSAL_FOR = 0.4
# How long a learnt limit stands before one more request tests it: at first, and after failed tests.
FIRST_PROBE, _RAREST_PROBE = 10.0, 60.0
# One wild header must not shut an account for good.
_LONGEST_WAIT = 600
_TICKS_A_SECOND = 50  # Requests in one tick share an entry, which bounds the size of the record.
_ROUNDS_BEFORE_A_CRAWL = 2  # After more rounds of nothing but refusals, one request a second goes out.


def back_off(failures: int) -> float:
    """A jittered pause that doubles with each failure, up to 4 s."""
    return 0.25 * 2.0 ** min(failures, 4) * random.uniform(0.5, 1)


class Grant(NamedTuple):
    turns: int
    at: float
    load: int
    """The requests of the last second, with these."""
    wait: float
    """The seconds until it is worth asking for more."""
    unserved_for: float | None
    """While a refusal keeps the account closed, the seconds since the service last answered."""
    is_limited: bool


class Tick(NamedTuple):
    at: float
    requests: int
    refusals: int


def _is_one_tick(a: float, b: float) -> bool:
    return int(a * _TICKS_A_SECOND) == int(b * _TICKS_A_SECOND)


@dataclass
class Pace:
    sent: list[Tick] = field(default_factory=list)
    """The ticks of the last second, and always the latest."""
    rate: float = _FIRST_RATE
    is_learnt: bool = False
    """Whether a refusal set the rate. Until then, it is only how far we have felt our way."""
    probe_at: float = 0
    probe_step: int = 0
    probe_pause: float = FIRST_PROBE
    served_at: float = 0
    refused_at: float = 0
    refused_rounds: int = 0
    closed_until: float = 0

    def take(self, now: float, wanted: int, ceiling: float, spare: int = 0) -> Grant:
        """Book up to `wanted` turns, and `spare` more if no limit is known. `ceiling` is the user's own."""
        self.sent = [tick for tick in self.sent[:-1] if tick.at > now - SECOND] + self.sent[-1:]
        may_rise = self.rate < ceiling and not self.refused_rounds and (self.is_learnt or ceiling == math.inf)
        free, wait, window = self._room(now, ceiling)
        if now < self.closed_until:
            wait, unserved_for = max(wait, self.closed_until - now), now - self.served_at - window
            return Grant(0, now, 0, wait, unserved_for, True)
        if may_rise and wanted > free and now >= self.probe_at and self._load(now):
            self._probe(now)
            free = self._room(now, ceiling)[0]
        is_limited = self.is_learnt or bool(self.refused_rounds)
        if turns := min(wanted if is_limited else wanted + spare, free):
            self._book(now, turns)
        wait = self._room(now, ceiling)[1] if turns < wanted else 0
        if may_rise:
            wait = min(wait, max(self.probe_at - now, 0))
        return Grant(turns, now, self._load(now), wait, None, is_limited)

    def give_back(self, now: float, booked_at: float) -> None:
        """Cancel a turn whose request did not go out then."""
        self._amend(booked_at, requests=-1)
        if not self.is_learnt:
            self.probe_at = now + _NO_REFUSAL_FOR

    def served(self, now: float, answers: int, load: int) -> None:
        """Each answer raises a cold rate by one, but no further than to twice what was really sent."""
        self.served_at, self.refused_rounds = now, 0
        if not self.is_learnt:
            self.rate = max(self.rate, min(self.rate + answers, 2 * load))

    def refused(self, now: float, booked_at: float, limit: Limit) -> float | None:
        """Learn from a refusal. For the first of the requests that were sent together, return the pause."""
        if not limit.concurrent:
            if limit.calls and self.probe_step:  # A test that failed should not cost a real turn too.
                self._amend(booked_at, requests=-1)
            else:
                self._amend(booked_at, refusals=1)
            refusals = sum(tick.refusals for tick in self.sent if tick.at > now - SECOND)
            if limit.calls:
                self._lower(now, max(limit.calls, 1 / _LONGEST_WAIT))
            elif self.probe_step or refusals > 1:  # Take what got through. A stray refusal teaches nothing.
                passed = max(self._load(now) - refusals, 1)
                self._lower(now, min(passed, self.rate) if self.is_learnt else passed)
        is_new_round = booked_at > self.refused_at
        pause = back_off(self.refused_rounds) if is_new_round else 0
        if limit.wait:
            # Only whole seconds are added, so that the next request still meets the start of a second.
            pause = min(limit.wait, _LONGEST_WAIT) + math.floor(pause)
        self.closed_until = max(self.closed_until, now + pause)
        if not is_new_round:
            return None
        self.refused_at, self.refused_rounds = now, self.refused_rounds + 1
        return pause

    def is_from_the_future(self, now: float) -> bool:
        """Whether the clock has been set back since this was written."""
        return max(self.served_at, self.refused_at, *(tick.at for tick in self.sent[-1:])) > now + SECOND

    def _room(self, now: float, ceiling: float) -> tuple[int, float, float]:
        """The turns that are free, the seconds until one is, and the span over which requests are counted."""
        rate = min(ceiling, self.rate) if self.is_learnt or ceiling == math.inf else ceiling
        if self.refused_rounds > _ROUNDS_BEFORE_A_CRAWL:
            rate = min(rate, 1)
        free = 1 if rate % 1 else int(rate)  # A rate such as 2.5 is kept by spacing single requests.
        window = SECOND * free / rate
        for at, requests, _ in reversed(self.sent):
            if at > now - window and (free := free - requests) <= 0:
                return 0, at + window - now, window
        return free, 0, window

    def _load(self, now: float) -> int:
        return sum(tick.requests for tick in self.sent if tick.at > now - SECOND)

    def _book(self, now: float, turns: int) -> None:
        if self.sent and _is_one_tick(self.sent[-1].at, now):
            _, requests, refusals = self.sent.pop()
            self.sent.append(Tick(now, requests + turns, refusals))
        else:
            self.sent.append(Tick(now, turns, 0))
        if not self.is_learnt and self.probe_at <= now:
            self.probe_at = now + _NO_REFUSAL_FOR

    def _amend(self, booked_at: float, requests: int = 0, refusals: int = 0) -> None:
        for i, tick in enumerate(self.sent):
            if _is_one_tick(tick.at, booked_at):
                self.sent[i] = Tick(tick.at, tick.requests + requests, tick.refusals + refusals)

    def _probe(self, now: float) -> None:
        """While calls wait and none is refused, the rate rises ever faster."""
        if self.is_learnt:
            self.probe_step = 2 * self.probe_step or 1
            self.rate, self.probe_at = self.rate + self.probe_step, now + SECOND
        else:
            self.rate, self.probe_at = 2 * self.rate, now + _NO_REFUSAL_FOR

    def _lower(self, now: float, rate: float) -> None:
        if self.probe_step:
            self.probe_pause = min(2 * self.probe_pause, _RAREST_PROBE)
        self.rate, self.is_learnt = rate, True
        self.probe_step, self.probe_at = 0, now + self.probe_pause
