"""A stored trace as a timeline, with each span below its parent."""

import asyncio
import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from agent_reach.gateway.config.loader import Snapshot
from agent_reach.gateway.storage.backends import open_storage
from agent_reach.gateway.storage.base import StateStore
from agent_reach.gateway.storage.tables import SPANS, Row
from router_model import InputError


async def timeline(store: StateStore, trace_id: str) -> list[dict[str, Any]]:
    rows = sorted(await store.group(SPANS, trace_id), key=lambda row: row["at"])
    known = {row["span_id"] for row in rows}
    children: defaultdict[str | None, list[Row]] = defaultdict(list)
    for row in rows:
        children[row["parent_id"] if row["parent_id"] in known else None].append(row)

    def descendants(parent_id: str | None, depth: int) -> Iterator[dict[str, Any]]:
        for row in children[parent_id]:
            yield {
                "name": row["name"],
                "depth": depth,
                "start_ms": 1000 * (row["at"] - rows[0]["at"]),
                "duration_ms": 1000 * (row["ended_at"] - row["at"]),
                "error": row["error"],
                "attributes": {
                    k: v for k, v in json.loads(row["attributes"]).items() if v is not None
                },
            }
            yield from descendants(row["span_id"], depth + 1)

    return list(descendants(None, 0))


def stored_timeline(snapshot: Snapshot, trace_id: str) -> list[dict[str, Any]]:
    """Reads a trace for the command line, whether or not the gateway is running."""

    async def read() -> list[dict[str, Any]]:
        async with open_storage(snapshot, create=False) as (store, _):
            return await timeline(store, trace_id)

    if not (spans := asyncio.run(read())):
        raise InputError(f'The gateway holds no trace "{trace_id}". It may have expired.')
    return spans
