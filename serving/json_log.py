"""One JSON object a line on standard error. No line holds a request's text."""

import json
import logging
import queue
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from logging.handlers import QueueHandler, QueueListener
from typing import Any

_BACKLOG = 10_000  # lines


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "message": record.getMessage(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info and record.exc_info[0]:
            # Not the exception's message, which may quote the request.
            line["error"] = record.exc_info[0].__name__
            line["stack"] = traceback.format_tb(record.exc_info[2])
        return json.dumps(line)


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

access_log = logging.getLogger("reach_access")


class _DroppingHandler(QueueHandler):
    def enqueue(self, record: logging.LogRecord) -> None:
        with suppress(queue.Full):
            super().enqueue(record)


@contextmanager
def background_access_log() -> Iterator[None]:
    """Write from a thread, so that a slow reader of the log costs lines and not requests."""
    lines: queue.Queue[logging.LogRecord] = queue.Queue(_BACKLOG)
    handler = _DroppingHandler(lines)
    handler.setFormatter(JsonFormatter())
    listener = QueueListener(lines, logging.StreamHandler(sys.stderr))
    access_log.setLevel(logging.INFO)
    access_log.propagate = False
    access_log.addHandler(handler)
    listener.start()
    try:
        yield
    finally:
        access_log.removeHandler(handler)
        with suppress(queue.Full):
            listener.stop()
