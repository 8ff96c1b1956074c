"""The choice of a storage backend from the settings."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from pathlib import Path

from agent_reach.gateway.cluster.base import Cluster
from agent_reach.gateway.config.loader import Snapshot
from agent_reach.gateway.storage.base import StateStore
from agent_reach.gateway.storage.sqlite import SqliteStore
from router_model import InputError

_REDIS_SCHEMES = ("redis://", "rediss://", "unix://")


def storage_location(snapshot: Snapshot) -> Path | str:
    """Returns the path of a SQLite file, or the address of Redis."""
    dsn, kind = os.environ.get("REACH_STORAGE_DSN"), os.environ.get("REACH_STORAGE_TYPE")
    location = dsn or snapshot.config.state
    is_redis = location.startswith(_REDIS_SCHEMES)
    file = location.removeprefix("sqlite:///")
    if (kind and kind.lower() != ("redis" if is_redis else "sqlite")) or (
        not is_redis and "://" in file
    ):
        raise InputError(
            "The gateway's state is a SQLite file or Redis. Set REACH_STORAGE_DSN to a path or to "
            "redis://HOST, and REACH_STORAGE_TYPE, if at all, to sqlite or redis to match."
        )
    return location if is_redis else Path(file) if dsn else snapshot.folder / file


@asynccontextmanager
async def open_storage(
    snapshot: Snapshot, *, create: bool
) -> AsyncIterator[tuple[StateStore, Cluster]]:
    if isinstance(location := storage_location(snapshot), Path):
        with closing(SqliteStore(location, create=create)) as file:
            yield file, Cluster()
        return
    # These are slow to import, and most deployments do not need them.
    from agent_reach.gateway.cluster.redis import RedisCluster
    from agent_reach.gateway.storage.redis import RedisStore

    cluster = RedisCluster(location)
    try:
        store = RedisStore(cluster, snapshot.config.retention_days)
        await store.migrate()
        yield store, cluster
    finally:
        await cluster.redis.aclose()
