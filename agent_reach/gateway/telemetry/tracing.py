"""The spans of a trace through the gateway, the router, agents and tools."""

import asyncio
import hashlib
import random
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from pydantic_core import to_json

from agent_reach.gateway.core.errors import TakenOut
from agent_reach.gateway.storage.base import StateStore
from agent_reach.gateway.storage.tables import SPANS
from agent_reach.protocol.envelope import as_header
from agent_reach.protocol.errors import ReachError

_HEX_TRACE_ID = re.compile(r"(?:tr-)?([0-9a-f]{32})")


@dataclass
class Span:
    trace_id: str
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
        match = _HEX_TRACE_ID.fullmatch(self.trace_id)
        return match[1] if match else hashlib.sha256(self.trace_id.encode()).hexdigest()[:32]

    def fail(self, error: ReachError) -> None:
        self.error = "TAKEN_OUT" if isinstance(error, TakenOut) else error.code
        self.attributes["cause"] = error.message

    def headers(self) -> dict[str, str]:
        return {
            "x-trace-id": as_header(self.trace_id),
            "traceparent": f"00-{self.w3c_trace_id}-{self.id}-01",
        }


class Tracer:
    def __init__(self, store: StateStore, export: Callable[[Span], None] | None) -> None:
        self._store, self._export = store, export

    def event(self, name: str, parent: Span, **attributes: Any) -> None:
        """Records a step that takes no time."""
        with self.span(name, parent.trace_id, parent.id, **attributes):
            pass

    @contextmanager
    def span(
        self, name: str, trace_id: str, parent_id: str | None, **attributes: Any
    ) -> Iterator[Span]:
        span = Span(trace_id, parent_id, name, attributes)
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
                "trace_id": trace_id,
                "span_id": span.id,
                "parent_id": parent_id,
                "name": name,
                "at": span.started,
                "ended_at": span.ended,
                "error": span.error,
                "attributes": to_json(attributes),
            }
            self._store.put_later(SPANS, row)
            if self._export:
                self._export(span)
