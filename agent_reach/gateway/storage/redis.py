"""The state in Redis, which replicas share.

A row is JSON at `reach:TABLE:KEY`, listed by time in `reach:index:TABLE`. Grouped rows are the
fields of one hash. `reach:open:TABLE:REPLICA` holds the keys of a replica's unfinished rows, and
`reach:transient:TABLE` lists the rows that still have their texts, in a table whose rows stay.
`reach:owners:TABLE` holds the replicas that have unfinished rows.
"""

from collections import defaultdict
from collections.abc import AsyncGenerator
from contextlib import aclosing
from itertools import chain
from math import inf
from typing import Any

from pydantic_core import from_json, to_json

from agent_reach.gateway.cluster.redis import RedisCluster, redis_errors
from agent_reach.gateway.storage import redis_scripts
from agent_reach.gateway.storage.base import PAGE_ROWS, Lost, Query, StateStore
from agent_reach.gateway.storage.migrations import REDIS_FORMAT_VERSION, migrate_redis_to_3
from agent_reach.gateway.storage.tables import JSON_COLUMNS, Row, Table
from router_model import InputError

_FORMAT_KEY = "reach:format"
_MAX_UNCONFIRMED = 1000


class RedisStore(StateStore):
    shared = True

    def __init__(self, cluster: RedisCluster, retention_days: float) -> None:
        super().__init__()
        self._cluster, self._redis = cluster, cluster.redis
        self._ttl_ms = _milliseconds(retention_days)
        # Redis may have accepted these claims although no reply came, and nobody works on them.
        self._unconfirmed: list[tuple[Any, ...]] = []
        # For the same reason, a dead replica's names are noted here until its rows are in hand.
        self._adopting: defaultdict[Table, dict[str, set[bytes]]] = defaultdict(dict)

    async def migrate(self) -> None:
        """A row of an earlier format may lack the newer columns, which are read as null."""
        with redis_errors():
            if (version := int(await self._redis.get(_FORMAT_KEY) or 0)) > REDIS_FORMAT_VERSION:
                raise InputError(
                    f"Redis holds a gateway state of format version {version}, newer than this "
                    "release reads. Upgrade reach-router."
                )
            if version < REDIS_FORMAT_VERSION:
                await migrate_redis_to_3(self._redis)
                await self._redis.set(_FORMAT_KEY, REDIS_FORMAT_VERSION)

    async def claim(self, table: Table, row: Row) -> Row | None:
        key = row["id"]
        if first := self.batcher.unwritten(table, key):
            return first
        keys = (
            _key(table.name, key),
            _key("open", table.name, self._cluster.id),
            _key("owners", table.name),
        )
        claim = (
            4,
            *keys,
            _key("index", table.name),
            to_json(row),
            key,
            self._cluster.id,
            row["at"],
        )
        try:
            with redis_errors():
                found = await self._redis.eval(redis_scripts.CLAIM, *claim)
        except BaseException:
            if len(self._unconfirmed) < _MAX_UNCONFIRMED:
                self._unconfirmed.append(claim)
            raise
        return _decode_row(table, found) if found else None

    async def _write(self, rows: dict[Table, list[Row]], synced: bool) -> Lost:
        """Redis's own settings decide when the rows reach its disk."""
        batch, fenced = self._redis.pipeline(), {}
        for table, table_rows in rows.items():
            if table.claimed:
                fenced[table] = len(batch)
                self._queue_owned(batch, table, table_rows)
            else:
                for row in table_rows:
                    self._queue_row(batch, table, row)
            if table.is_open:
                batch.sadd(_key("owners", table.name), self._cluster.id)
            if "at" in table.columns:  # a group is listed by its oldest row
                times = {_names(table, row)[0]: row["at"] for row in table_rows}
                batch.zadd(_key("index", table.name), times, lt=table.grouped)
        with redis_errors():
            replies = await batch.execute()
        return {(table, key.decode()) for table, index in fenced.items() for key in replies[index]}

    def _queue_owned(self, batch: Any, table: Table, rows: list[Row]) -> None:
        keys, values = [_key("open", table.name, self._cluster.id)], []
        for row in rows:
            keys.append(_key(table.name, row["id"]))
            values += [row["id"], to_json(row), self._ttl_ms if table.may_expire(row) else 0]
        batch.eval(redis_scripts.WRITE_OWNED, len(keys), *keys, *values)

    def _queue_row(self, batch: Any, table: Table, row: Row) -> None:
        name, field = _names(table, row)
        ttl_ms = self._ttl_ms if table.may_expire(row) and not table.erased(row) else None
        if table.grouped:
            batch.hset(_key(table.name, name), field, to_json(row))
            if ttl_ms:
                batch.pexpire(_key(table.name, name), ttl_ms)
            return
        batch.set(_key(table.name, name), to_json(row), px=ttl_ms)
        if table.remains and (since := row[table.expires_from or ""]):
            batch.zadd(_key("transient", table.name), {name: since})
        elif table.remains:
            batch.zrem(_key("transient", table.name), name)
        if table.is_open:
            change = batch.sadd if table.is_open(row) else batch.srem
            change(_key("open", table.name, self._cluster.id), name)

    async def _load(self, table: Table, key: Any) -> Row | None:
        with redis_errors():
            found = await self._redis.get(_key(table.name, key))
        return _decode_row(table, found) if found else None

    async def swap(self, table: Table, key: str, expected: bytes | None, row: Row | None) -> bool:
        keys = _key(table.name, key), _key("index", table.name)
        values = expected or "", to_json(row) if row else "", key, row["at"] if row else 0
        with redis_errors():
            return bool(await self._redis.eval(redis_scripts.SWAP, 2, *keys, *values))

    async def delete(self, table: Table, rows: list[Row]) -> None:
        batch = self._redis.pipeline()
        for name, field in (_names(table, row) for row in rows):
            if table.grouped:
                batch.hdel(_key(table.name, name), field)
            else:
                batch.delete(_key(table.name, name)).zrem(_key("index", table.name), name)
        with redis_errors():
            await batch.execute()

    async def of_user(self, table: Table, user_id: str) -> list[Row]:
        if table.key[0] == "user_id":
            return await self.group(table, user_id)
        pages = self._pages(table, inf, -inf)
        return [row async for page in pages for row in page if row["user_id"] == user_id]

    async def group(self, table: Table, value: str) -> list[Row]:
        with redis_errors():
            stored = await self._redis.hvals(_key(table.name, value))
        return [_decode_row(table, row) for row in stored]

    async def search(self, table: Table, query: Query) -> AsyncGenerator[Row, None]:
        async with aclosing(self._pages(table, query.before[0], query.since)) as pages:
            async for page in pages:
                for row in page:
                    if query.matches(table, row):
                        yield row

    async def _pages(
        self, table: Table, latest: float, earliest: float
    ) -> AsyncGenerator[list[Row], None]:
        """Rows of one time come by name, the last first, and may span several pages."""
        seen = 0  # of the rows whose time is `latest`
        with redis_errors():
            while entries := await self._redis.zrevrangebyscore(
                _key("index", table.name), latest, earliest, seen, PAGE_ROWS, withscores=True
            ):
                yield await self._rows(table, [name for name, _ in entries])
                if len(entries) < PAGE_ROWS:
                    return
                times = [at for _, at in entries]
                seen = times.count(times[-1]) + (seen if times[-1] == latest else 0)
                latest = times[-1]

    async def _rows(self, table: Table, names: list[bytes]) -> list[Row]:
        keys, batch = [_key(table.name, name.decode()) for name in names], self._redis.pipeline()
        for key in keys if table.grouped else ():
            batch.hvals(key)
        found = chain(*await batch.execute()) if table.grouped else await self._redis.mget(keys)
        return [_decode_row(table, stored) for stored in found if stored]

    async def adopt(self, table: Table) -> list[Row]:
        adopting, own, names = self._adopting[table], self._cluster.id, []
        with redis_errors():
            while self._unconfirmed:
                await self._redis.eval(redis_scripts.UNCLAIM, *self._unconfirmed[0])
                del self._unconfirmed[0]
            for owner in map(bytes.decode, await self._redis.smembers(_key("owners", table.name))):
                if self._cluster.is_dead(owner) and owner not in adopting:
                    adopting[owner] = await self._redis.smembers(_key("open", table.name, owner))
            for owner, wanted in adopting.items():
                keys = (
                    _key("open", table.name, owner),
                    _key("open", table.name, own),
                    _key("owners", table.name),
                )
                names += await self._redis.eval(redis_scripts.ADOPT, 3, *keys, owner, own, *wanted)
            rows = await self._rows(table, list(set(names))) if names else []
        adopting.clear()
        return [row for row in rows if table.is_open and table.is_open(row)]

    async def expire(self, days: float) -> None:
        self._ttl_ms = _milliseconds(days)
        await super().expire(days)

    async def _expire(self, table: Table, cutoff: float) -> None:
        """Redis has expired most rows itself, but not if the retention was longer then."""
        lists, since = (
            (_key("index", table.name), _key("transient", table.name)),
            table.expires_from or "",
        )
        with redis_errors():
            names = await self._redis.zrangebyscore(lists[bool(table.remains)], -inf, cutoff)
            for page in (names[n : n + PAGE_ROWS] for n in range(0, len(names), PAGE_ROWS)):
                closed = filter(table.may_expire, await self._rows(table, page))
                await self.erase(table, [row for row in closed if (row[since] or 0) < cutoff])
                await self._redis.eval(redis_scripts.UNLIST, 2, *lists, _key(table.name, ""), *page)


def _milliseconds(days: float) -> int:
    return max(1, round(days * 86_400_000))


def _names(table: Table, row: Row) -> tuple[str, str]:
    """Returns the row's name in Redis and, for a grouped row, its field in the hash."""
    first, *rest = (row[name] for name in table.key)
    if table.grouped:
        return first, to_json(rest).decode()
    return (to_json([first, *rest]).decode() if rest else first), ""


def _decode_row(table: Table, stored: bytes) -> Row:
    fields: Row = dict.fromkeys(table.columns) | from_json(stored)
    return fields | {name: fields[name].encode() for name in JSON_COLUMNS if fields.get(name)}


def _key(*parts: str) -> str:
    return ":".join(["reach", *parts])
