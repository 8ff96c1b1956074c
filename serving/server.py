"""The service's processes, and the application that each of them runs."""

import multiprocessing
import os
import signal
import tempfile
import threading
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path

import uvicorn
from fastapi import FastAPI

from router_model import load_rules
from router_model.agents.capabilities import load_capabilities
from router_model.bundle.reader import verify_bundle
from router_model.cores import usable_cores
from router_model.llm.client import Client
from server_platform.errors import HANDLED_ERRORS, error_response
from server_platform.limits import BodyBudgetMiddleware
from server_platform.startup import SERVER_OPTIONS, exit_quietly_on_signals, listen
from server_platform.telemetry import TracingMiddleware
from serving.api.agents import add_agent_routes
from serving.api.feedback import add_feedback_routes
from serving.api.info import add_info_routes
from serving.api.proxy import add_proxy_routes
from serving.api.routing import add_routing_routes
from serving.api.schemas import openapi_document
from serving.api.typed_decisions import add_typed_decisions
from serving.console.routes import add_console
from serving.runtime.service import Service
from serving.runtime.settings import Settings
from serving.store.database import open_store

_MAX_DEFAULT_WORKERS = 8  # each holds a copy of the model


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
            f"{__name__}:create_app",
            factory=True,
            host=settings.host,
            port=settings.port,
            workers=workers,
            ws="none",
            timeout_worker_healthcheck=60,  # loading a large tokenizer holds the interpreter
            **SERVER_OPTIONS,
        )


def create_app() -> FastAPI:
    """Create the application of one worker, whose settings are in the environment."""
    if parent := multiprocessing.parent_process():
        threading.Thread(target=_stop_after, args=(parent,), daemon=True).start()
    service = Service(Settings.load())
    # FastAPI's own documentation pages load their scripts from other hosts, so they stay off.
    app = FastAPI(
        title="Agent-Reach Router",
        version=version("reach-router"),
        lifespan=lambda app: service.running(),
        exception_handlers=dict.fromkeys(HANDLED_ERRORS, error_response),
        # It would read the environment for each request, and could export a request's text.
        telemetry={"tracing": False, "metrics": False, "logs": False},
        docs_url=None,
        redoc_url=None,
    )
    add_routing_routes(app, service)
    add_info_routes(app, service)
    add_agent_routes(app, service)
    add_proxy_routes(app, service)
    add_typed_decisions(app, service)
    add_feedback_routes(app, service)
    add_console(app, service)
    app.add_middleware(BodyBudgetMiddleware, max_bytes=service.settings.max_buffered_bytes)
    app.add_middleware(TracingMiddleware, metrics=service.metrics)
    describe = partial(openapi_document, app, needs_keys=service.keys.required)
    app.openapi = cache(describe)  # type: ignore[method-assign]
    return app


def _stop_after(parent: multiprocessing.process.BaseProcess) -> None:
    """A worker that outlived a killed parent would keep the port from the next one."""
    parent.join()
    signal.raise_signal(signal.SIGTERM)
