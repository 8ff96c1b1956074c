"""Both backends, held to the same answers."""

import asyncio
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, closing

import pytest
from redis import RedisError

from agent_reach.gateway.cluster.redis import RedisCluster
from agent_reach.gateway.runtime.tools import AnonymousCalls
from agent_reach.gateway.storage.base import PAGE_ROWS, ClaimLost, Query, position_of
from agent_reach.gateway.storage.redis import RedisStore
from agent_reach.gateway.storage.redis_scripts import ADOPT
from agent_reach.gateway.storage.sqlite import SqliteStore
from agent_reach.gateway.storage.tables import AUDIT, JSON_COLUMNS, TABLES, TASKS
from server_platform.sqlite_file import StoreUnavailable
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


def test_calls_with_no_token_are_counted_past_a_limit_and_nothing_stays_of_them(with_store):
    async def test(store):
        anonymous = AnonymousCalls(store)
        for _ in range(500):
            anonymous.deny("t", b"x" * 5000)
        rows = await found(store)
        assert len(rows) == 20
        assert sum(b'"unrecorded":480' in row["result"] for row in rows) == 1
        await store.expire(0)
        assert await found(store) == []

    with_store(test)


@pytest.mark.parametrize("table", TABLES, ids=lambda table: table.name)
def test_each_table_expires_as_the_manual_says(with_store, table):
    def row(name, days, **fields):
        at = time.time() - days * 86_400
        times = {
            column: at for column in ("at", "ended_at", "kept_since") if column in table.columns
        }
        blank = dict.fromkeys(("webhook", "approval"))
        values = {c: b"[1]" if c in JSON_COLUMNS else blank.get(c, name) for c in table.columns}
        return values | times | fields

    rows = [row("new", 1), row("old", 3)]
    if table is TASKS:
        rows += [row("running", 3, ended_at=None), row("unsent", 3, webhook="pending")]
        rows += [row("long", 3, ended_at=time.time()), row("sent", 3, webhook="delivered")]

    async def test(store):
        for one in rows:
            await store.put(table, one)
        await store.expire(2)
        if table.grouped:
            return [*await store.group(table, "new"), *await store.group(table, "old")]
        return await store.newest(table, 10)

    left = {one[table.key[0]]: one for one in with_store(test)}
    stays = table.name in ("grants", "workflows", "suspensions", "actions", "audit")
    unfinished = {"running", "unsent", "long"} if table is TASKS else set()
    assert left.keys() == {"new", *["old"] * stays, *unfinished}
    if table is AUDIT:
        texts = [(left[name]["arguments"], left[name]["result"]) for name in ("new", "old")]
        assert texts == [(b"[1]", b"[1]"), (b"null", b"null")]


def test_the_file_has_no_table_that_expiry_does_not_know(tmp_path):
    SqliteStore(tmp_path / "state.db", create=True).close()
    with closing(sqlite3.connect(tmp_path / "state.db")) as file:
        names = file.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
    assert {name for (name,) in names} == {table.name for table in TABLES}


def test_the_state_answers_while_the_loops_own_threads_are_all_taken(tmp_path):
    async def test(store, release):
        loop = asyncio.get_running_loop()
        loop.set_default_executor(ThreadPoolExecutor(1))
        loop.run_in_executor(None, release.wait)
        try:
            async with asyncio.timeout(30):
                return await store.is_writable(), await found(store)
        finally:
            release.set()

    with closing(SqliteStore(tmp_path / "state.db", create=True)) as store:
        assert asyncio.run(test(store, threading.Event())) == (True, [])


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
