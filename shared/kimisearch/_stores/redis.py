"""A store in Redis, for workers on several machines. Times are the server's, so their clocks may differ."""

import atexit
import math
from collections.abc import Sequence
from typing import Any, TypeVar

import redis
from pydantic import SecretStr
from redis.backoff import NoBackoff
from redis.retry import Retry

from kimisearch._stores.protocol import Change

T = TypeVar("T")

_PREFIX = "kimisearch:1:"
_TIMEOUT = 1  # Seconds. A store that hangs must not hold up a call for long.
# KEYS: the answer, the names by expiry, and their sizes. ARGV: the answer, its milliseconds, the most bytes.
_PUT = """
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
local before = redis.call('HGET', KEYS[3], KEYS[1]) or 0
redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])
redis.call('ZADD', KEYS[2], now + ARGV[2], KEYS[1])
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
    if redis.call('PTTL', KEYS[i]) < tonumber(ARGV[2]) then redis.call('PEXPIRE', KEYS[i], ARGV[2]) end
end
"""


class RedisBackend:
    updates_quickly = False

    def __init__(self, url: SecretStr) -> None:
        self._redis: Any = redis.Redis.from_url(
            url.get_secret_value(),
            socket_timeout=_TIMEOUT,
            socket_connect_timeout=_TIMEOUT,
            retry=Retry(NoBackoff(), 1, (redis.ConnectionError,)),  # For a kept connection that has died.
        )
        self._put = self._redis.register_script(_PUT)
        # One that is in use is left alone, since its thread would take the closing for an outage.
        atexit.register(self._redis.connection_pool.disconnect, inuse_connections=False)

    def update(self, name: str, change: Change[T], ttl: float) -> T:
        def work(pipeline: Any) -> T:
            before = pipeline.get(_PREFIX + name)
            seconds, microseconds = pipeline.time()
            record, result = change(before, seconds + microseconds / 1e6)
            pipeline.multi()
            if record is None:
                pipeline.delete(_PREFIX + name)
            elif record != before:
                pipeline.set(_PREFIX + name, record, px=_milliseconds(ttl))
            return result

        result: T = self._redis.transaction(work, _PREFIX + name, value_from_callable=True)
        return result

    def get(self, names: Sequence[str]) -> list[bytes]:
        return [answer for answer in self._redis.mget([_PREFIX + name for name in names]) if answer]

    def put(self, name: str, answer: bytes, ttl: float, most: int) -> None:
        self._put([_PREFIX + key for key in (name, "expiries", "sizes")], [answer, _milliseconds(ttl), most])


def _milliseconds(seconds: float) -> int:
    return min(math.ceil(seconds * 1000), 10**13)  # Some centuries, which Lua still prints as an integer.
