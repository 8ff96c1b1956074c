"""The trace id on every log line that an agent writes while it works on a task."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any

from agent_reach.protocol.envelope import as_header

_trace_id: ContextVar[str | None] = ContextVar("trace_id", default=None)


@contextmanager
def tagged_with(trace_id: str) -> Iterator[None]:
    _tag_log_lines()
    earlier = _trace_id.set(as_header(trace_id))
    try:
        yield
    finally:
        _trace_id.reset(earlier)


@cache
def _tag_log_lines() -> None:
    """In the message itself, so that it shows whatever the format of the agent's log."""
    plain = logging.getLogRecordFactory()

    def tagged(*arguments: Any, **options: Any) -> logging.LogRecord:
        record = plain(*arguments, **options)
        if trace_id := _trace_id.get():
            record.msg = (
                f"[{trace_id.replace('%', '%%') if record.args else trace_id}] {record.msg}"
            )
        return record

    logging.setLogRecordFactory(tagged)
