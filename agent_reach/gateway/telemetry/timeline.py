"""A stored trace, each span below the one that caused it."""

import asyncio
import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from agent_reach.gateway.config.loader import Setup
from agent_reach.gateway.storage.backends import opened
from agent_reach.gateway.storage.base import State
from agent_reach.gateway.storage.tables import SPANS, Row
from router_model import InputError


async def timeline(state: State, trace_id: str) -> list[dict[str, Any]]:
    rows = sorted(await state.group(SPANS, trace_id), key=lambda row: row["at"])
    known = {row["span_id"] for row in rows}
    children: defaultdict[str | None, list[Row]] = defaultdict(list)
    for row in rows:
        children[row["parent_id"] if row["parent_id"] in known else None].append(row)

    def below(parent_id: str | None, depth: int) -> Iterator[dict[str, Any]]:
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
            yield from below(row["span_id"], depth + 1)

    return list(below(None, 0))


def stored_timeline(setup: Setup, trace_id: str) -> list[dict[str, Any]]:
    """For the command line, whether or not the gateway is running."""

    async def read() -> list[dict[str, Any]]:
        async with opened(setup, create=False) as (state, _):
            return await timeline(state, trace_id)

    if not (spans := asyncio.run(read())):
        raise InputError(f'The gateway holds no trace "{trace_id}". It may have expired.')
    return spans
