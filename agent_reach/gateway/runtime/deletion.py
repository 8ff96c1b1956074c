"""The deletion of one person's data: in the state, the object store and the routing service."""

import asyncio
from pathlib import Path
from typing import Any
from urllib.parse import quote

from agent_reach.gateway.config.loader import load_config
from agent_reach.gateway.config.schema import Config
from agent_reach.gateway.dispatch.routing import has_service, pass_on
from agent_reach.gateway.storage.backends import open_storage
from agent_reach.gateway.storage.base import StateStore
from agent_reach.gateway.storage.objects import ObjectStore
from agent_reach.gateway.storage.tables import OBJECTS, TABLES, TASKS
from agent_reach.protocol.errors import ReachError
from server_platform.auth import Caller
from server_platform.sqlite_file import StoreUnavailable


async def delete_user(
    config: Config, store: StateStore, objects: ObjectStore, user_id: str, by: Caller
) -> dict[str, Any]:
    """Returns what was deleted, and an `error` if the routing service may still hold texts."""
    deleted, unfinished = {}, 0
    for table in (table for table in TABLES if "user_id" in table.columns):
        rows = await store.of_user(table, user_id)
        unfinished += sum(table is TASKS and not row["ended_at"] for row in rows)
        try:
            for row in rows if table is OBJECTS else ():
                await asyncio.to_thread(objects.delete, row["id"])
        except OSError as error:
            raise StoreUnavailable("Large data could not be deleted.") from error
        await store.erase(table, rows)
        deleted[table.name] = len(rows)
    await store.record_action(by, "delete_user", user_id, **deleted)
    await store.clear_log()
    outcome = {"user_id": user_id, "deleted": deleted, "unfinished": unfinished, "error": None}
    if not has_service(config):
        return outcome | {"router": "none"}
    try:
        await pass_on(config, "DELETE", f"/users/{quote(user_id, safe='')}", by)
    except ReachError as error:
        message = f"The gateway's texts are deleted, but not the router's. {error.message}"
        return outcome | {"router": "failed", "error": message}
    return outcome | {"router": "deleted"}


def forget_user(config: Path, user_id: str) -> dict[str, Any]:
    """For the command line. It cannot stop the user's tasks in a gateway that is running."""
    snapshot = load_config(config)

    async def delete() -> dict[str, Any]:
        async with open_storage(snapshot) as (store, _):
            objects = ObjectStore(snapshot.locate(snapshot.config.objects), store)
            return await delete_user(snapshot.config, store, objects, user_id, Caller(None, True))

    return asyncio.run(delete())
