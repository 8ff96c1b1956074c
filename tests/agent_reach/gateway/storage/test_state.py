"""Both backends, held to the same answers."""

import asyncio
import shutil
import time
from contextlib import asynccontextmanager

import pytest
from redis import RedisError

from agent_reach.gateway.cluster.redis import RedisCluster
from agent_reach.gateway.runtime.anonymous_calls import AnonymousCalls
from agent_reach.gateway.storage.base import PAGE_ROWS, ClaimLost
from agent_reach.gateway.storage.query import Query, position_of
from agent_reach.gateway.storage.redis import RedisStore
from agent_reach.gateway.storage.redis_scripts import ADOPT
from agent_reach.gateway.storage.sqlite import SqliteStore
from agent_reach.gateway.storage.tables import AUDIT, SPANS, TASKS
from server_platform.sqlite_file import StoreUnavailable
from tests.support.processes import ROOT
from tests.support.servers import redis


@pytest.fixture(scope="module")
def redis_url(tmp_path_factory):
    with redis(tmp_path_factory.mktemp("redis")) as daemon:
        yield daemon.url


@asynccontextmanager
async def in_redis(url):
    """Its replica takes every other for dead."""
    cluster = RedisCluster(url)
    cluster.is_dead = lambda replica: replica != cluster.id
    try:
        yield RedisStore(cluster, 7), cluster
    finally:
        await cluster.redis.flushall()
        await cluster.redis.aclose()


@pytest.fixture(params=["sqlite", "redis"])
def with_store(request, tmp_path):
    async def run(test):
        if request.param == "sqlite":
            return await test(SqliteStore(tmp_path / "state.db", create=True))
        async with in_redis(request.getfixturevalue("redis_url")) as (store, _):
            return await test(store)

    return lambda test: asyncio.run(run(test))


def call(name, at, **fields):
    values = {"tool": "t", "arguments": b"{}", "outcome": "succeeded", "result": b"null"}
    return dict.fromkeys(AUDIT.columns) | {"id": name, "at": at} | values | fields


async def found(store, **query):
    await store.flush()
    return [row async for row in store.search(AUDIT, Query(**query))]


def test_rows_of_one_time_are_each_found_once_from_any_position(with_store):
    times = [1.5] * 5 + [2.5] * (2 * PAGE_ROWS + 7) + [3 + n / 7 for n in range(PAGE_ROWS)]
    rows = [call(f"{'é中a'[n % 3]}{n}", at) for n, at in enumerate(times)]
    expected = sorted(rows, key=position_of, reverse=True)

    async def test(store):
        for row in rows:
            store.put_later(AUDIT, row)
        assert await found(store) == expected
        for last in (0, PAGE_ROWS, PAGE_ROWS + 50, len(rows) - 1):
            assert await found(store, before=position_of(expected[last])) == expected[last + 1 :]
        assert await found(store, since=3) == expected[:PAGE_ROWS]
        assert len(await store.newest(AUDIT, 1000)) == len(rows)

    with_store(test)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("CALENDAR 周报", "a"),
        ('"id":1234567890123456789', "a"),
        ("100%", "b"),
        ("_", "b"),
        (r"C:\tmp", "b"),
        ("' OR 1=1 --", ""),
        ("calendar 100%", ""),
        (" \0", "ba"),
    ],
)
def test_a_search_takes_its_words_as_text(with_store, text, names):
    first = '{"id":1234567890123456789,"title":"写周报"}'.encode()

    async def test(store):
        store.put_later(AUDIT, call("a", 1, tool="Calendar.write", arguments=first))
        store.put_later(AUDIT, call("b", 2, user_id="u_1", result=rb'"100% of C:\\tmp"'))
        return "".join(row["id"] for row in await found(store, text=text))

    assert with_store(test) == names


def test_calls_with_no_token_are_counted_past_a_limit_and_they_alone_expire(with_store):
    async def test(store):
        await store.expire(1 / 86_400)
        store.put_later(AUDIT, call("of an earlier release", 1, outcome="denied"))
        anonymous = AnonymousCalls(store)
        for _ in range(500):
            anonymous.deny("t", b"x" * 5000)
        rows = await found(store)
        assert len(rows) == 21
        assert sum(b'"unrecorded":480' in row["result"] for row in rows) == 1
        await asyncio.sleep(rows[0]["at"] + 1.01 - time.time())
        await store.expire(1 / 86_400)
        assert [row["id"] for row in await found(store)] == ["of an earlier release"]

    with_store(test)


TASK = dict.fromkeys(TASKS.columns) | {"id": "t", "at": 1.0, "state": "pending"}


def test_an_adopted_task_is_the_adopters_even_if_redis_reply_was_lost(redis_url):
    async def test():
        async with in_redis(redis_url) as (first, _), in_redis(redis_url) as (second, cluster):
            assert await first.claim(TASKS, TASK) is None
            evaluate = cluster.redis.eval

            async def lose_reply(script, *values):
                await evaluate(script, *values)
                assert script == ADOPT
                raise RedisError

            cluster.redis.eval = lose_reply
            with pytest.raises(StoreUnavailable):
                await second.adopt(TASKS)
            cluster.redis.eval = evaluate
            assert (await second.adopt(TASKS), await second.adopt(TASKS)) == ([TASK], [])
            with pytest.raises(ClaimLost):
                await first.put(TASKS, TASK | {"state": "running"})
            await second.put(TASKS, ended := TASK | {"state": "failed", "ended_at": 2.0})
            assert await first.get(TASKS, "t") == ended

    asyncio.run(test())


def test_a_reader_leaves_an_older_gateways_file_in_its_format(tmp_path):
    path = tmp_path / "gateway.db"
    shutil.copy(ROOT / "tests/released/stores/gateway-2.db", path)
    store = SqliteStore(path, create=False)
    assert len(asyncio.run(store.group(SPANS, "kept"))) == 3
    assert "approval" not in asyncio.run(store.newest(AUDIT, 1))[0]
