"""A client survives what workers do to it, and never holds up or disturbs an exit."""

import asyncio
import copy
import os
import pickle
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import kimisearch
from kimisearch import RateLimitError
from tests.support import python, server_of

posix = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork and signals")
START = "import os, signal, sys, threading, time, kimisearch\nclient = kimisearch.KimiSearchClient()\n"


def test_threads(service):
    with ThreadPoolExecutor(16) as pool:
        assert all(r.results for r in pool.map(service.client().search, map(str, range(100))))


async def test_a_sync_call_inside_a_running_loop(service):
    assert asyncio.get_running_loop()
    assert service.client().search("q").results


def test_copies_keep_working_and_unpickled_ones_share_a_client(service):
    client = service.client(headers={"X-Team": "blue"}, fallback=service.client("kimi-code"))
    client.search("a")
    one, two = (pickle.loads(pickle.dumps(client)) for _ in range(2))
    assert one is two
    assert one.search("b").results
    assert service.requests[-1].headers["X-Team"] == "blue"
    assert copy.deepcopy(client).search("a").cached


def test_errors_survive_pickle():
    error = RateLimitError("slow down", transient=True)
    error.request_id = "r"
    back = pickle.loads(pickle.dumps(error))
    assert (type(back), str(back), back.transient, back.request_id) == (
        RateLimitError,
        "slow down",
        True,
        "r",
    )


def test_a_first_batch_starts_one_loop(keyed):
    code = """
from concurrent.futures import ThreadPoolExecutor
with ThreadPoolExecutor(16) as pool:
    list(pool.map(client.search, map(str, range(16))))
print([thread.name for thread in threading.enumerate()].count("kimisearch"))"""
    assert python(START + code) == "1\n"


@posix
def test_fork_with_a_call_in_flight_harms_neither_side(keyed, tmp_path):
    both, answer, arrived = threading.Barrier(2, timeout=60), server_of(keyed).answer, tmp_path / "arrived"

    def hold_until_the_child_asks(request):
        if request.body["text_query"] == "loop":
            arrived.touch()
            both.wait()
        return answer(request)

    server_of(keyed).answer = hold_until_the_child_asks
    code = """
import warnings
warnings.filterwarnings("ignore", ".*multi-threaded")
client.search("class")
flying = threading.Thread(target=lambda: print(len(client.search("loop").results)), daemon=True)
flying.start()
while not os.path.exists(sys.argv[1]):
    time.sleep(0.01)
if os.fork() == 0:
    sys.exit(len(client.search("loop").results) - 5)
flying.join()
print(os.wait()[1], len(client.search("yield").results) > 0)"""
    assert python(START + code, arrived) == "5\n0 True\n"
    first, flying, child, last = (request.connection for request in keyed.requests)
    assert first == flying == last != child


@posix
def test_ctrl_c_stops_the_call_and_leaves_the_client_usable(keyed):
    keyed.fail(503, headers={"Retry-After": "80"})
    code = """
import logging
class Interrupt(logging.Handler):
    def emit(self, record):
        os.kill(os.getpid(), signal.SIGINT)
logging.getLogger("kimisearch").addHandler(Interrupt())
logging.getLogger("kimisearch").setLevel("INFO")
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    client.search("class")
except KeyboardInterrupt:
    print(client.search("class").cached)"""
    assert python(START + code) == "False\n"


def test_forgotten_clients_and_calls_do_not_warn_or_delay_exit(keyed):
    code = """
import gc
kimisearch.KimiSearchClient().search("class")
gc.collect()
slow = kimisearch.KimiSearchClient(rate_limit=0.001)
slow.search("class")
threading.Thread(target=slow.search, args=["waits its turn"], daemon=True).start()
time.sleep(0.1)
print("done")"""
    assert python(START + code) == "done\n"


def test_a_thread_can_search_after_the_main_one_has_ended(keyed):
    code = """
client = kimisearch.KimiSearchClient(api_key=lambda: "sk-late")
client.search("loop")
threading.Thread(target=lambda: (time.sleep(0.3), print(len(client.search("class").results)))).start()"""
    if (3, 12) <= sys.version_info < (3, 12, 3):
        pytest.skip("these releases cannot start a thread once the main one has ended")
    assert python(START + code) == "5\n"


def test_asyncio_works_if_the_loop_is_the_first_to_import_it():
    code = """
import kimisearch._http.loop, asyncio
async def main():
    print(asyncio.current_task() is not None)
asyncio.run(main())"""
    assert python(code) == "True\n"


def test_all_is_the_whole_api():
    assert all(getattr(kimisearch, name) for name in kimisearch.__all__)
    public = {name for name in vars(kimisearch) if not name.startswith("_")}
    assert public - {"TYPE_CHECKING", "testing", "tools"} <= set(kimisearch.__all__)


def test_gevent_sees_no_running_loop_and_its_greenlets_do_not_block_each_other(keyed):
    code = """
from gevent import monkey; monkey.patch_all()
import asyncio, gevent, sys, threading, kimisearch
local = threading.local()
url = sys.argv[1].replace("127.0.0.1", "localhost")
client = kimisearch.KimiSearchClient(api_key=lambda: local.key, base_url=url)
def serve(i):
    local.key = f"tenant{i}"
    return len(client.search("class").results), asyncio._get_running_loop()
print({job.get() for job in [gevent.spawn(serve, i) for i in range(5)]}, serve(0))"""
    everyone, answer = threading.Barrier(5, timeout=30), server_of(keyed).answer
    server_of(keyed).answer = lambda request: (everyone.wait(), answer(request))[1]
    assert python(code, keyed.base_url()) == "{(5, None)} (5, None)\n"


@pytest.mark.parametrize("first", ["", "client.search('loop')"], ids=["before the first call", "after it"])
def test_nest_asyncio(keyed, first):
    code = f"""
import asyncio, warnings, nest_asyncio
warnings.simplefilter("ignore")
{first}
nest_asyncio.apply()
async def main():
    return client.search("class").results + (await client.asearch("yield", 1)).results
print(len(client.search("object").results), len(asyncio.run(main())))"""
    assert python(START + code) == "5 6\n"


@posix
def test_many_calls_leave_the_program_its_descriptors(keyed):
    keyed.latency = 0.3
    code = """
import asyncio, resource
resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
async def main():
    clients = [kimisearch.KimiSearchClient(api_key=f"tenant{i}", rate_limit=999) for i in range(4)]
    calls = asyncio.gather(*(client.asearch(f"zzz{i}") for client in clients for i in range(100)))
    while not calls.done():
        for file in [open(os.devnull) for _ in range(150)]:
            file.close()
        await asyncio.sleep(0.05)
    print(len(calls.result()))
asyncio.run(main())"""
    assert python(START + code) == "400\n"
