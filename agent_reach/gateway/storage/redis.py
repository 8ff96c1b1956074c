"""The state in Redis, which replicas share.

A row is JSON at `reach:TABLE:KEY`, listed by time in `reach:index:TABLE`. Grouped rows are the
fields of one hash. `reach:open:TABLE:REPLICA` holds the keys of a replica's unfinished rows.
"""

import time
from typing import Any

from pydantic_core import from_json, to_json

from agent_reach.gateway.cluster.redis import RedisCluster, redis_errors
from agent_reach.gateway.storage.base import StateStore
from agent_reach.gateway.storage.migrations import REDIS_FORMAT_VERSION
from agent_reach.gateway.storage.tables import EXPIRING, JSON_COLUMNS, Row, Table
from router_model import InputError

_PAGE = 500
_MAX_UNCONFIRMED = 1000
_CLAIM = (
    "local first = redis.call('SET', KEYS[1], ARGV[1], 'NX', 'GET') if not first then "
    "redis.call('SADD', KEYS[2], ARGV[2]) redis.call('SADD', KEYS[3], ARGV[3]) end return first"
)
_UNCLAIM = (
    "if redis.call('GET', KEYS[1]) == ARGV[1] then "
    "redis.call('DEL', KEYS[1]) redis.call('SREM', KEYS[2], ARGV[2]) end"
)


class RedisStore(StateStore):
    shared = True

    def __init__(self, cluster: RedisCluster, retention_days: float) -> None:
        super().__init__()
        self._cluster, self._redis = cluster, cluster.redis
        self._ttl_ms = _milliseconds(retention_days)
        # Redis may have accepted these claims although no reply came, and nobody works on them.
        self._unconfirmed: list[tuple[Any, ...]] = []

    async def check_format(self) -> None:
        with redis_errors():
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
        keys = _row_key(table, key), _open_key(table, self._cluster.id), _owners_key(table)
        claim = (3, *keys, to_json(row), key, self._cluster.id)
        try:
            with redis_errors():
                found = await self._redis.eval(_CLAIM, *claim)
        except BaseException:
            if len(self._unconfirmed) < _MAX_UNCONFIRMED:
                self._unconfirmed.append(claim)
            raise
        return _decode_row(found) if found else None

    async def _write(self, rows: dict[Table, list[Row]], synced: bool) -> None:
        """Redis's own settings decide when the rows reach its disk."""
        batch, own = self._redis.pipeline(), self._cluster.id
        for table, table_rows in rows.items():
            for row in table_rows:
                name, field = _names(table, row)
                is_open = bool(table.is_open and table.is_open(row))
                ttl_ms = self._ttl_ms if table.expires and not is_open else None
                if table.grouped:
                    batch.hset(_row_key(table, name), field, to_json(row))
                    if ttl_ms:
                        batch.pexpire(_row_key(table, name), ttl_ms)
                    continue
                batch.set(_row_key(table, name), to_json(row), px=ttl_ms)
                if table.is_open:
                    (batch.sadd if is_open else batch.srem)(_open_key(table, own), name)
            if table.is_open:
                batch.sadd(_owners_key(table), own)
            if not table.grouped:
                batch.zadd(
                    _index_key(table), {_names(table, row)[0]: row["at"] for row in table_rows}
                )
        with redis_errors():
            await batch.execute()

    async def _load(self, table: Table, key: Any) -> Row | None:
        with redis_errors():
            found = await self._redis.get(_row_key(table, key))
        return _decode_row(found) if found else None

    async def delete(self, table: Table, row: Row) -> None:
        name, field = _names(table, row)
        batch = self._redis.pipeline()
        if table.grouped:
            batch.hdel(_row_key(table, name), field)
        else:
            batch.delete(_row_key(table, name)).zrem(_index_key(table), name)
        with redis_errors():
            await batch.execute()

    async def group(self, table: Table, value: str) -> list[Row]:
        with redis_errors():
            return list(map(_decode_row, await self._redis.hvals(_row_key(table, value))))

    async def newest(
        self, table: Table, limit: int, before: float = float("inf"), **filters: str
    ) -> list[Row]:
        found: list[Row] = []
        page = _PAGE if filters else min(limit, _PAGE)
        with redis_errors():
            while len(found) < limit and (
                entries := await self._redis.zrevrangebyscore(
                    _index_key(table), f"({before!r}", "-inf", 0, page, withscores=True
                )
            ):
                rows = await self._rows(table, [name for name, _ in entries])
                found += [row for row in rows if filters.items() <= row.items()]
                before = entries[-1][1]
        return found[:limit]

    async def _rows(self, table: Table, names: list[bytes]) -> list[Row]:
        found = await self._redis.mget([_row_key(table, name.decode()) for name in names])
        return [_decode_row(stored) for stored in found if stored]

    async def adopt(self, table: Table) -> list[Row]:
        rows: list[Row] = []
        with redis_errors():
            while self._unconfirmed:
                await self._redis.eval(_UNCLAIM, *self._unconfirmed[0])
                del self._unconfirmed[0]
            for owner in map(bytes.decode, await self._redis.smembers(_owners_key(table))):
                if not self._cluster.is_dead(owner):
                    continue
                # One transaction moves the rows, so that exactly one survivor gets them.
                theirs, own = _open_key(table, owner), _open_key(table, self._cluster.id)
                batch = self._redis.pipeline().smembers(theirs).sunionstore(own, [own, theirs])
                batch.delete(theirs).srem(_owners_key(table), owner)
                names, *_ = await batch.sadd(_owners_key(table), self._cluster.id).execute()
                rows += await self._rows(table, list(names)) if names else []
        return [row for row in rows if table.is_open and table.is_open(row)]

    async def expire(self, days: float) -> None:
        """Redis expires the rows itself, so only the indexes need trimming."""
        self._ttl_ms = _milliseconds(days)
        with redis_errors():
            for table in EXPIRING:
                await self._redis.zremrangebyscore(
                    _index_key(table), 0, time.time() - days * 86_400
                )


def _milliseconds(days: float) -> int:
    return max(1, round(days * 86_400_000))


def _names(table: Table, row: Row) -> tuple[str, str]:
    """Returns the row's name in Redis and, for a grouped row, its field in the hash."""
    first, *rest = (row[name] for name in table.key)
    if table.grouped:
        return first, to_json(rest).decode()
    return (to_json([first, *rest]).decode() if rest else first), ""


def _decode_row(stored: bytes) -> Row:
    fields: Row = from_json(stored)
    return fields | {name: fields[name].encode() for name in JSON_COLUMNS if fields.get(name)}


def _row_key(table: Table, name: str) -> str:
    return f"reach:{table.name}:{name}"


def _index_key(table: Table) -> str:
    return f"reach:index:{table.name}"


def _open_key(table: Table, replica: str) -> str:
    return f"reach:open:{table.name}:{replica}"


def _owners_key(table: Table) -> str:
    return f"reach:owners:{table.name}"
