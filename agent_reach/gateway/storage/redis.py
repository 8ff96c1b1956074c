"""The state in Redis, which replicas share.

A row is JSON at `reach:TABLE:KEY`, listed by time in `reach:index:TABLE`. Grouped rows are the
fields of one hash. `reach:open:TABLE:REPLICA` holds the keys of a replica's unfinished rows.
"""

import time
from typing import Any

from pydantic_core import from_json, to_json

from agent_reach.gateway.cluster.redis import RedisCluster, reachable
from agent_reach.gateway.storage.base import State
from agent_reach.gateway.storage.migrations import REDIS_FORMAT_VERSION
from agent_reach.gateway.storage.tables import EXPIRING, JSON_COLUMNS, Row, Table
from router_model import InputError

_PAGE = 500
_MAX_DOUBTFUL = 1000
_CLAIM = (
    "local first = redis.call('SET', KEYS[1], ARGV[1], 'NX', 'GET') if not first then "
    "redis.call('SADD', KEYS[2], ARGV[2]) redis.call('SADD', KEYS[3], ARGV[3]) end return first"
)
_UNCLAIM = (
    "if redis.call('GET', KEYS[1]) == ARGV[1] then "
    "redis.call('DEL', KEYS[1]) redis.call('SREM', KEYS[2], ARGV[2]) end"
)


class RedisState(State):
    shared = True

    def __init__(self, cluster: RedisCluster, retention_days: float) -> None:
        super().__init__()
        self._cluster, self._redis = cluster, cluster.redis
        self._kept_ms = _milliseconds(retention_days)
        # Claims that Redis may have taken although no answer came, and that nobody works on.
        self._doubtful: list[tuple[Any, ...]] = []

    async def check_format(self) -> None:
        with reachable():
            version = await self._redis.set("reach:format", REDIS_FORMAT_VERSION, nx=True, get=True)
        if int(version or 0) > REDIS_FORMAT_VERSION:
            raise InputError(
                f"Redis holds a gateway state of format version {int(version)}, newer than this "
                "release reads. Upgrade reach-router."
            )

    async def claim(self, table: Table, row: Row) -> Row | None:
        key = row["id"]
        if first := self._unwritten(table, key):
            return first
        keys = _place(table, key), _open(table, self._cluster.id), _owners(table)
        claim = (3, *keys, to_json(row), key, self._cluster.id)
        try:
            with reachable():
                found = await self._redis.eval(_CLAIM, *claim)
        except BaseException:
            if len(self._doubtful) < _MAX_DOUBTFUL:
                self._doubtful.append(claim)
            raise
        return _row(found) if found else None

    async def _write(self, rows: dict[Table, list[Row]], synced: bool) -> None:
        """How soon it is on Redis's disk is Redis's own setting."""
        batch, own = self._redis.pipeline(), self._cluster.id
        for table, some in rows.items():
            for row in some:
                name, field = _names(table, row)
                is_open = bool(table.is_open and table.is_open(row))
                kept_ms = self._kept_ms if table.expires and not is_open else None
                if table.grouped:
                    batch.hset(_place(table, name), field, to_json(row))
                    if kept_ms:
                        batch.pexpire(_place(table, name), kept_ms)
                    continue
                batch.set(_place(table, name), to_json(row), px=kept_ms)
                if table.is_open:
                    (batch.sadd if is_open else batch.srem)(_open(table, own), name)
            if table.is_open:
                batch.sadd(_owners(table), own)
            if not table.grouped:
                batch.zadd(_index(table), {_names(table, row)[0]: row["at"] for row in some})
        with reachable():
            await batch.execute()

    async def _load(self, table: Table, key: Any) -> Row | None:
        with reachable():
            found = await self._redis.get(_place(table, key))
        return _row(found) if found else None

    async def delete(self, table: Table, row: Row) -> None:
        name, field = _names(table, row)
        batch = self._redis.pipeline()
        if table.grouped:
            batch.hdel(_place(table, name), field)
        else:
            batch.delete(_place(table, name)).zrem(_index(table), name)
        with reachable():
            await batch.execute()

    async def group(self, table: Table, value: str) -> list[Row]:
        with reachable():
            return list(map(_row, await self._redis.hvals(_place(table, value))))

    async def newest(
        self, table: Table, limit: int, before: float = float("inf"), **wanted: str
    ) -> list[Row]:
        found: list[Row] = []
        page = _PAGE if wanted else min(limit, _PAGE)
        with reachable():
            while len(found) < limit and (
                listed := await self._redis.zrevrangebyscore(
                    _index(table), f"({before!r}", "-inf", 0, page, withscores=True
                )
            ):
                rows = await self._rows(table, [name for name, _ in listed])
                found += [row for row in rows if wanted.items() <= row.items()]
                before = listed[-1][1]
        return found[:limit]

    async def _rows(self, table: Table, names: list[bytes]) -> list[Row]:
        found = await self._redis.mget([_place(table, name.decode()) for name in names])
        return [_row(one) for one in found if one]

    async def adopt(self, table: Table) -> list[Row]:
        rows: list[Row] = []
        with reachable():
            while self._doubtful:
                await self._redis.eval(_UNCLAIM, *self._doubtful[0])
                del self._doubtful[0]
            for owner in map(bytes.decode, await self._redis.smembers(_owners(table))):
                if not self._cluster.is_dead(owner):
                    continue
                # In one step, so that only one survivor gets them, and none is nobody's.
                theirs, own = _open(table, owner), _open(table, self._cluster.id)
                batch = self._redis.pipeline().smembers(theirs).sunionstore(own, [own, theirs])
                batch.delete(theirs).srem(_owners(table), owner)
                names, *_ = await batch.sadd(_owners(table), self._cluster.id).execute()
                rows += await self._rows(table, list(names)) if names else []
        return [row for row in rows if table.is_open and table.is_open(row)]

    async def expire(self, days: float) -> None:
        """The rows go by themselves."""
        self._kept_ms = _milliseconds(days)
        with reachable():
            for table in EXPIRING:
                await self._redis.zremrangebyscore(_index(table), 0, time.time() - days * 86_400)


def _milliseconds(days: float) -> int:
    return max(1, round(days * 86_400_000))


def _names(table: Table, row: Row) -> tuple[str, str]:
    """Of the row's key in Redis, and for a grouped row, of its field there."""
    first, *rest = (row[name] for name in table.key)
    if table.grouped:
        return first, to_json(rest).decode()
    return (to_json([first, *rest]).decode() if rest else first), ""


def _row(stored: bytes) -> Row:
    fields: Row = from_json(stored)
    return fields | {name: fields[name].encode() for name in JSON_COLUMNS if fields.get(name)}


def _place(table: Table, name: str) -> str:
    return f"reach:{table.name}:{name}"


def _index(table: Table) -> str:
    return f"reach:index:{table.name}"


def _open(table: Table, replica: str) -> str:
    return f"reach:open:{table.name}:{replica}"


def _owners(table: Table) -> str:
    return f"reach:owners:{table.name}"
