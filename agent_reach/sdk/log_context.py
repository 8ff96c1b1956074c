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
def log_trace_id(trace_id: str) -> Iterator[None]:
    _install_record_factory()
    previous = _trace_id.set(as_header(trace_id))
    try:
        yield
    finally:
        _trace_id.reset(previous)


@cache
def _install_record_factory() -> None:
    """The id goes into the message itself, so that it shows in any log format."""
    default_factory = logging.getLogRecordFactory()

    def tagged(*arguments: Any, **options: Any) -> logging.LogRecord:
        record = default_factory(*arguments, **options)
        if trace_id := _trace_id.get():
            escaped = trace_id.replace("%", "%%") if record.args else trace_id
            record.msg = f"[{escaped}] {record.msg}"
        return record

    logging.setLogRecordFactory(tagged)
