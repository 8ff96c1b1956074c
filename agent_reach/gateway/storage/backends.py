"""Which store the settings ask for, and opening it."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from agent_reach.gateway.cluster.base import Cluster
from agent_reach.gateway.config.loader import Setup
from agent_reach.gateway.storage.base import State
from agent_reach.gateway.storage.sqlite import SqliteState
from router_model import InputError

_REDIS = ("redis://", "rediss://", "unix://")


def storage_of(setup: Setup) -> Path | str:
    """A SQLite file, or the address of Redis."""
    given, kind = os.environ.get("REACH_STORAGE_DSN"), os.environ.get("REACH_STORAGE_TYPE")
    place = given or setup.config.state
    is_redis = place.startswith(_REDIS)
    file = place.removeprefix("sqlite:///")
    if (kind and kind.lower() != ("redis" if is_redis else "sqlite")) or (
        not is_redis and "://" in file
    ):
        raise InputError(
            "The gateway's state is a SQLite file or Redis. Set REACH_STORAGE_DSN to a path or to "
            "redis://HOST, and REACH_STORAGE_TYPE, if at all, to sqlite or redis to match."
        )
    return place if is_redis else Path(file) if given else setup.folder / file


@asynccontextmanager
async def opened(setup: Setup, *, create: bool) -> AsyncIterator[tuple[State, Cluster]]:
    if isinstance(place := storage_of(setup), Path):
        yield SqliteState(place, create=create), Cluster()
        return
    # Slow to import, and most do not need them.
    from agent_reach.gateway.cluster.redis import RedisCluster
    from agent_reach.gateway.storage.redis import RedisState

    cluster = RedisCluster(place)
    try:
        state = RedisState(cluster, setup.config.retention_days)
        await state.check_format()
        yield state, cluster
    finally:
        await cluster.redis.aclose()
