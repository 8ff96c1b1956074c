"""Starting and stopping the service's processes."""

import multiprocessing
import os
import signal
import tempfile
import threading
from pathlib import Path

import uvicorn
from fastapi import FastAPI

from router_model import load_rules
from router_model.agents.capabilities import load_capabilities
from router_model.bundle.reader import verify_bundle
from router_model.cores import usable_cores
from router_model.llm.client import Client
from server_platform.startup import SERVER_OPTIONS, exit_quietly_on_signals, listen
from serving.app import create_app
from serving.runtime.settings import Settings
from serving.store.database import open_store

_MAX_DEFAULT_WORKERS = 8  # each holds a copy of the model


def app_from_environment() -> FastAPI:
    """Create the application of one worker."""
    if parent := multiprocessing.parent_process():
        threading.Thread(target=_stop_after, args=(parent,), daemon=True).start()
    return create_app(Settings.load())


def _stop_after(parent: multiprocessing.process.BaseProcess) -> None:
    """A worker that outlived a killed parent would keep the port from the next one."""
    parent.join()
    signal.raise_signal(signal.SIGTERM)


def serve(settings: Settings) -> None:
    """Serve until SIGINT or SIGTERM, then finish the requests already accepted."""
    # A mistake that is found here is one message, and not a stack trace from each worker.
    for folder in filter(None, (settings.model, settings.shadow)):
        verify_bundle(folder)
    if settings.rules:
        load_rules(settings.rules)
    if settings.agents:
        load_capabilities(settings.agents)
    if settings.llm:
        Client(settings.llm_endpoint(), settings.llm_max_tokens, 0)
    listen(settings.host, settings.port).close()
    if settings.store:
        open_store(settings.store, create=True).close()

    caps = (settings.llm_concurrency, settings.llm_per_minute) if settings.llm else ()
    workers = settings.workers or min(usable_cores(), _MAX_DEFAULT_WORKERS, *caps)
    settings = settings.model_copy(update={"workers": workers})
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
