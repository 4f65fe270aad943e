"""A store in Redis, for workers on several machines. Times are the server's, so their clocks may differ."""

import math
import time
from collections.abc import Sequence
from typing import Any

import redis
from cachetools import LRUCache
from pydantic import SecretStr
from redis.backoff import NoBackoff
from redis.retry import Retry

from kimisearch._stores.protocol import RECORD_TTL, TOKEN_SIZE, Claim, Command, Get, Put, Update

_PREFIX = "kimisearch:1:"
_TIMEOUT = 1  # Seconds of silence after which the server is taken to be down.
_LONGEST_MILLISECONDS = 10**13  # Some centuries, which Lua still prints as an integer.
_RECORDS_REMEMBERED = 4096

# KEYS: the answer, the names by expiry, and their sizes. ARGV: the answer, its milliseconds, the most bytes.
_PUT = """
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
local ttl = math.max(tonumber(ARGV[2]), redis.call('PTTL', KEYS[1]))
local before = redis.call('HGET', KEYS[3], KEYS[1]) or 0
redis.call('SET', KEYS[1], ARGV[1], 'PX', ttl)
redis.call('ZADD', KEYS[2], now + ttl, KEYS[1])
redis.call('HSET', KEYS[3], KEYS[1], #ARGV[1])
local total = redis.call('HINCRBY', KEYS[3], 'total', #ARGV[1] - before)
while true do
    local first = redis.call('ZRANGE', KEYS[2], 0, 0, 'WITHSCORES')
    if not first[1] or (total <= tonumber(ARGV[3]) and tonumber(first[2]) > now) then break end
    total = redis.call('HINCRBY', KEYS[3], 'total', 0 - (redis.call('HGET', KEYS[3], first[1]) or 0))
    redis.call('DEL', first[1])
    redis.call('ZREM', KEYS[2], first[1])
    redis.call('HDEL', KEYS[3], first[1])
end
for i = 2, 3 do
    if redis.call('PTTL', KEYS[i]) < ttl then redis.call('PEXPIRE', KEYS[i], ttl) end
end
"""
# KEYS: the names. ARGV: a claim for each, and then their milliseconds.
_CLAIM = f"""
local others = {{}}
for i, name in ipairs(KEYS) do
    local held = redis.call('GET', name)
    if held and held:sub(1, {TOKEN_SIZE}) ~= ARGV[i]:sub(1, {TOKEN_SIZE}) then
        table.insert(others, held)
    elseif ARGV[#ARGV] == '0' then
        redis.call('DEL', name)
    else
        redis.call('SET', name, ARGV[i], 'PX', ARGV[#ARGV])
    end
end
return others
"""
# KEYS: the record. ARGV: what it should be, what it becomes, its milliseconds. Gives it if it was otherwise.
_COMPARE_AND_SET = """
local record = redis.call('GET', KEYS[1]) or ''
if record ~= ARGV[1] then return record end
redis.call('SET', KEYS[1], ARGV[2], 'PX', ARGV[3])
"""


class RedisBackend:
    def __init__(self, url: SecretStr) -> None:
        self._redis: Any = redis.Redis.from_url(
            url.get_secret_value(),
            socket_timeout=_TIMEOUT,
            socket_connect_timeout=_TIMEOUT,
            retry=Retry(NoBackoff(), 1, (redis.ConnectionError,)),  # For a kept connection that has died.
        )
        # The URL may be one that the rest of the program uses for text.
        self._redis.connection_pool.connection_kwargs["decode_responses"] = False
        self._last_seen: LRUCache[str, bytes] = LRUCache(_RECORDS_REMEMBERED)
        self._clock_offset = -math.inf

    def now(self) -> float:
        return time.monotonic() + self._clock_offset

    def update(self, updates: Sequence[Update], *, may_wait: bool = True) -> list[Any]:
        """Each record is changed from what was last seen of it, so an update is mostly one round trip."""
        if not may_wait:
            raise BlockingIOError
        self._learn_the_time()
        results: list[Any] = [None] * len(updates)
        records = {update.name: self._last_seen.get(update.name, b"") for update in updates}
        ttl = _milliseconds(RECORD_TTL)
        is_just_read = False
        while True:
            changed, now = dict(records), self.now()
            for i, (name, change) in enumerate(updates):
                if name in changed:
                    changed[name], results[i] = change(changed[name] or None, now)
            self._last_seen.update(changed)
            names = [name for name in records if not is_just_read or changed[name] != records[name]]
            if not names:
                return results
            pipeline = self._redis.pipeline(transaction=False)
            for name in names:
                pipeline.eval(_COMPARE_AND_SET, 1, _PREFIX + name, records[name], changed[name], ttl)
            found = zip(names, self._execute(pipeline), strict=True)
            records, is_just_read = {name: record for name, record in found if record is not None}, True

    def run(self, commands: Sequence[Command]) -> list[Any]:
        self._learn_the_time()
        pipeline = self._redis.pipeline(transaction=False)
        for command in commands:
            match command:
                case Get(names):
                    pipeline.mget([_PREFIX + name for name in names])
                case Put(name, answer_at, ttl, most_bytes):
                    keys = [_PREFIX + key for key in (name, "expiries", "sizes")]
                    pipeline.eval(_PUT, 3, *keys, answer_at(self.now()), _milliseconds(ttl), most_bytes)
                case Claim(claims, ttl):
                    keys = [_PREFIX + name for name in claims]
                    pipeline.eval(_CLAIM, len(keys), *keys, *claims.values(), _milliseconds(ttl))
        return self._execute(pipeline)

    def close(self) -> None:
        """The thread that uses a connection would take its closing for an outage, and open another."""
        self._redis.connection_pool.disconnect(inuse_connections=False)

    def _learn_the_time(self) -> None:
        if self._clock_offset == -math.inf:
            self._execute(self._redis.pipeline(transaction=False))

    def _execute(self, pipeline: Any) -> list[Any]:
        """One round trip, which also keeps our reading of the server's clock within what is possible."""
        sent_at = time.monotonic()
        *results, (seconds, microseconds) = pipeline.time().execute()
        server_time = seconds + microseconds / 1e6
        least, most = server_time - time.monotonic(), server_time - sent_at
        self._clock_offset = min(max(self._clock_offset, least), most)
        return list(results)


def _milliseconds(seconds: float) -> int:
    return math.ceil(min(seconds * 1000, _LONGEST_MILLISECONDS))
