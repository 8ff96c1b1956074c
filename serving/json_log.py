"""One JSON object a line on standard error. No line holds a request's text."""

import json
import logging
import sys
import time
import traceback
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

from serving.periodic import every

_BACKLOG = 10_000  # lines
_PAUSE_S = 0.05
_LAST_WRITE_S = 2


def _line(at: float, level: str, message: str, fields: dict[str, Any]) -> str:
    moment = datetime.fromtimestamp(at, UTC).isoformat(timespec="milliseconds")
    return json.dumps({"time": moment, "level": level, "message": message, **fields})


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        fields = {}
        if record.exc_info and record.exc_info[0]:
            # Not the exception's message, which may quote the request.
            stack = traceback.format_tb(record.exc_info[2])
            fields = {"error": record.exc_info[0].__name__, "stack": stack}
        return _line(record.created, record.levelname.lower(), record.getMessage(), fields)


LOG_CONFIG: dict[str, Any] = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"json": {"()": JsonFormatter}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json"}},
    "loggers": {
        name: {"handlers": ["stderr"], "level": "INFO", "propagate": False}
        for name in ("uvicorn", "serving", "training", "agent_reach", "gateway_plugin")
    },
}

_lines: deque[tuple[float, str, dict[str, Any]]] = deque(maxlen=_BACKLOG)


def log_access(message: str, fields: dict[str, Any]) -> None:
    """Past `logging`, whose record for each request would take longer than a decision."""
    _lines.append((time.time(), message, fields))


@contextmanager
def background_access_log() -> Iterator[None]:
    """Write from a thread, so that a slow reader of the log costs lines and not requests."""
    with every(_PAUSE_S, _write, last_call_s=_LAST_WRITE_S):
        yield


def _write() -> None:
    lines = [_lines.popleft() for _ in range(len(_lines))]
    for at, message, fields in lines:
        # One write a line, so that the lines of several workers do not run into each other.
        sys.stderr.write(_line(at, "info", message, fields) + "\n")
