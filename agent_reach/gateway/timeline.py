"""A stored trace, each span below the one that caused it."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from agent_reach.gateway.state import State


def timeline(state: State, trace_id: str) -> list[dict[str, Any]]:
    rows = state.read("SELECT * FROM spans WHERE trace_id = ? ORDER BY at LIMIT 10000", trace_id)
    known = {row["span_id"] for row in rows}
    children: defaultdict[str | None, list[sqlite3.Row]] = defaultdict(list)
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
