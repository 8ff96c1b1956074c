"""Logs go to standard error, one JSON object a line. No line holds a request's text."""

import json
import logging
import sys
import time
import traceback
from collections import deque
from contextlib import AbstractContextManager
from datetime import UTC, datetime
from typing import Any

from server_platform.periodic import periodically

_BACKLOG = 10_000  # lines
_FLUSH_INTERVAL_S = 0.05
_FINAL_FLUSH_S = 2
_ATOMIC_WRITE = 4096  # bytes. Several workers' writes to a pipe do not interleave up to this size.


def _format_line(timestamp: float, level: str, message: str, fields: dict[str, Any]) -> str:
    moment = datetime.fromtimestamp(timestamp, UTC).isoformat(timespec="milliseconds")
    return json.dumps({"time": moment, "level": level, "message": message, **fields})


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        fields = {}
        if record.exc_info and record.exc_info[0]:
            # The exception's message is left out, since it may quote the request.
            stack = traceback.format_tb(record.exc_info[2])
            fields = {"error": record.exc_info[0].__name__, "stack": stack}
        return _format_line(record.created, record.levelname.lower(), record.getMessage(), fields)


_LOGGERS = "uvicorn", "server_platform", "serving", "training", "agent_reach", "gateway_plugin"
LOG_CONFIG: dict[str, Any] = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"json": {"()": JsonFormatter}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json"}},
    "loggers": {
        name: {"handlers": ["stderr"], "level": "INFO", "propagate": False} for name in _LOGGERS
    },
}

_lines: deque[tuple[float, str, dict[str, Any]]] = deque(maxlen=_BACKLOG)


def log_access(message: str, fields: dict[str, Any]) -> None:
    """Bypass `logging`, whose record for each request would take longer than a decision."""
    _lines.append((time.time(), message, fields))


def background_access_log() -> AbstractContextManager[None]:
    """Write from a thread, so that a slow reader of the log costs lines and not requests."""
    return periodically(_FLUSH_INTERVAL_S, _flush, final_run_s=_FINAL_FLUSH_S)


def _flush() -> None:
    block = ""
    for timestamp, message, fields in [_lines.popleft() for _ in range(len(_lines))]:
        line = _format_line(timestamp, "info", message, fields) + "\n"
        if len(block) + len(line) > _ATOMIC_WRITE:
            sys.stderr.write(block)
            block = ""
        block += line
    if block:
        sys.stderr.write(block)
