"""The spans of a trace through the gateway, the router, agents and tools, and their timeline."""

import asyncio
import hashlib
import json
import random
import re
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from typing import Any

from pydantic_core import to_json

from agent_reach.gateway.config.loader import Snapshot
from agent_reach.gateway.core.errors import OutOfService
from agent_reach.gateway.core.job import Job
from agent_reach.gateway.storage.backends import open_storage
from agent_reach.gateway.storage.base import StateStore
from agent_reach.gateway.storage.tables import SPANS, Row
from agent_reach.protocol.envelope import as_header
from agent_reach.protocol.errors import ReachError
from router_model import InputError

_HEX_TRACE_ID = re.compile(r"(?:tr-)?([0-9a-f]{32})")


@dataclass
class Span:
    tracer: "Tracer"
    job: Job
    parent_id: str | None
    name: str
    attributes: dict[str, Any]  # only `cause`, which may quote an agent, can hold private text
    id: str = field(default_factory=lambda: random.randbytes(8).hex())
    started: float = field(default_factory=time.time)
    ended: float = 0.0
    error: str | None = None

    @property
    def w3c_trace_id(self) -> str:
        """A trace id in another format is hashed into OpenTelemetry's."""
        match = _HEX_TRACE_ID.fullmatch(trace_id := self.job.trace_id)
        return match[1] if match else hashlib.sha256(trace_id.encode()).hexdigest()[:32]

    def child(self, name: str, **attributes: Any) -> AbstractContextManager["Span"]:
        return self.tracer.span(name, self.job, self.id, **attributes)

    def fail(self, error: ReachError) -> None:
        is_taken_out = isinstance(error, OutOfService) and error.taken_out
        self.error = "TAKEN_OUT" if is_taken_out else error.code
        self.attributes["cause"] = error.message

    def headers(self) -> dict[str, str]:
        return {
            "x-trace-id": as_header(self.job.trace_id),
            "traceparent": f"00-{self.w3c_trace_id}-{self.id}-01",
        }


class Tracer:
    def __init__(self, store: StateStore, export: Callable[[Span], None] | None) -> None:
        self._store, self._export = store, export

    @contextmanager
    def span(self, name: str, job: Job, parent_id: str | None, **attributes: Any) -> Iterator[Span]:
        span = Span(self, job, parent_id, name, attributes)
        try:
            yield span
        except ReachError as error:
            span.fail(error)
            raise
        except asyncio.CancelledError:
            span.error = "STOPPED"
            raise
        finally:
            span.ended = time.time()
            row = {
                "trace_id": job.trace_id,
                "span_id": span.id,
                "parent_id": parent_id,
                "name": name,
                "at": span.started,
                "ended_at": span.ended,
                "error": span.error,
                "attributes": to_json(attributes),
                "owner": job.owner,
                "user_id": job.user_id,
            }
            self._store.put_later(SPANS, row)
            if self._export:
                self._export(span)


async def timeline(
    store: StateStore, trace_id: str, owner: str | None = None
) -> list[dict[str, Any]]:
    """Callers choose their trace ids, so one trace may hold the spans of several owners."""
    await store.flush()
    rows = [row for row in await store.group(SPANS, trace_id) if owner in (None, row["owner"])]
    rows.sort(key=lambda row: row["at"])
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
        async with open_storage(snapshot) as (store, _):
            return await timeline(store, trace_id)

    if not (spans := asyncio.run(read())):
        raise InputError(f'The gateway holds no trace "{trace_id}". It may have expired.')
    return spans
