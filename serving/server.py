"""Starting and stopping the service's processes."""

import os
import signal
import socket
import sys
import tempfile
from pathlib import Path
from typing import Any

import uvicorn
from fastapi import FastAPI

from router_model import InputError, load_rules
from router_model.bundle import verify_bundle
from router_model.cores import usable_cores
from serving.app import create_app
from serving.json_log import LOG_CONFIG
from serving.settings import Settings
from serving.store.database import open_store

_MAX_DEFAULT_WORKERS = 8  # each holds a copy of the model

SERVER_OPTIONS: dict[str, Any] = {
    "log_config": LOG_CONFIG,
    "access_log": False,
    "server_header": False,
    "proxy_headers": False,  # nothing reads a caller's address
    "timeout_graceful_shutdown": 30,
}


def app_from_environment() -> FastAPI:
    """What each worker runs."""
    return create_app(Settings.load())


def serve(settings: Settings) -> None:
    """Serve until SIGINT or SIGTERM, then finish the requests already accepted."""
    # Found here, a mistake is one message. Found in a worker, it would be a stack trace each.
    for folder in filter(None, (settings.model, settings.shadow)):
        verify_bundle(folder)
    if settings.rules:
        load_rules(settings.rules)
    listening_on(settings.host, settings.port).close()
    if settings.store:
        open_store(settings.store, create=True)

    workers = settings.workers or min(usable_cores(), _MAX_DEFAULT_WORKERS)
    exit_quietly_on_signals()
    with tempfile.TemporaryDirectory(prefix="reach-router-") as scratch:
        if not settings.store:
            open_store(added := Path(scratch, "agents.sqlite"), create=True)
            settings = settings.model_copy(update={"scratch_store": added})
        os.environ.update(settings.as_environment())
        if workers > 1:
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = scratch
        uvicorn.run(
            f"{__name__}:app_from_environment",
            factory=True,
            host=settings.host,
            port=settings.port,
            workers=workers,
            ws="none",
            timeout_worker_healthcheck=60,  # loading a large tokenizer holds the interpreter
            **SERVER_OPTIONS,
        )


def exit_quietly_on_signals() -> None:
    """uvicorn raises the signal again once it has stopped. A planned stop is no failure."""
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: sys.exit(0))


def listening_on(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host}:{port} ({error.strerror}). Choose another --host or --port."
        ) from error
