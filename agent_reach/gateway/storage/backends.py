"""The choice of a storage backend from the settings."""

import os
from collections.abc import AsyncIterator
from contextlib import AbstractContextManager, asynccontextmanager, closing, nullcontext
from pathlib import Path

from filelock import FileLock, Timeout

from agent_reach.gateway.cluster.base import Cluster
from agent_reach.gateway.config.loader import Snapshot
from agent_reach.gateway.storage.base import StateStore
from agent_reach.gateway.storage.sqlite import SqliteStore
from router_model import InputError

_REDIS_SCHEMES = ("redis://", "rediss://", "unix://")


@asynccontextmanager
async def open_storage(
    snapshot: Snapshot, *, to_serve: bool = False
) -> AsyncIterator[tuple[StateStore, Cluster]]:
    """A command may open the state of a running gateway, and does not create one."""
    dsn, kind = os.environ.get("REACH_STORAGE_DSN"), os.environ.get("REACH_STORAGE_TYPE")
    location = (dsn or snapshot.config.state).removeprefix("sqlite:///")
    found = "redis" if location.startswith(_REDIS_SCHEMES) else "sqlite"
    if (kind or found).lower() != found or (found == "sqlite" and "://" in location):
        raise InputError(
            "The gateway's state is a SQLite file or Redis. Set REACH_STORAGE_DSN to a path or to "
            "redis://HOST, and REACH_STORAGE_TYPE, if at all, to sqlite or redis to match."
        )
    if found == "sqlite":
        path = Path(location) if dsn else snapshot.folder / location
        lock = _lock(path) if to_serve else nullcontext()
        with lock, closing(SqliteStore(path, create=to_serve)) as file:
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


def _lock(path: Path) -> AbstractContextManager[object]:
    """Two gateways on one SQLite file would each recover the other's tasks."""
    try:
        return FileLock(f"{path}.lock", timeout=2).acquire()
    except Timeout:
        message = f"{path}: another gateway is using it. Give each its own state, or use Redis."
        raise InputError(message) from None
