"""The console's files, and its own two routes. Its other data comes from the admin routes."""

from math import inf
from typing import Any

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.responses import RedirectResponse

from agent_reach.gateway.api.admin import Listing
from agent_reach.gateway.api.requests import AdminKey, as_json
from agent_reach.gateway.runtime.gateway import Gateway
from agent_reach.gateway.runtime.task_search import TaskFilter, summary_of
from agent_reach.gateway.storage.base import Query
from agent_reach.gateway.storage.tables import ACTIONS, AUDIT, SPANS
from agent_reach.gateway.telemetry.tracing import timeline
from agent_reach.protocol.errors import ReachError
from server_platform.console import add_static_files

_MAX_ROWS = 100  # of each kind
_MARGIN_S = 60  # an action is recorded after its effect, and the clocks of replicas differ


def add_console(app: FastAPI, gateway: Gateway, port: int | None) -> None:
    async def require_console_port(request: Request) -> None:
        if request.scope["server"][1] != port:
            where = f"The console is on port {port}." if port else "The console is turned off."
            raise ReachError("NOT_FOUND", where)

    pages = APIRouter(dependencies=[Depends(require_console_port)])
    add_static_files(pages, __package__)

    @pages.get("/")
    async def root() -> Response:
        return RedirectResponse("console")

    @pages.get("/console/api/overview")
    async def overview(admin: AdminKey) -> Response:
        replicas, error = 1 + len(gateway.cluster.peers), gateway.watched.error
        return as_json({"operator": admin.name, "replicas": replicas, "reload_error": error})

    @pages.get("/console/api/trace")
    async def trace(id: str, admin: AdminKey) -> Response:
        return as_json(await trace_view(gateway, id))

    app.include_router(pages)


async def trace_view(gateway: Gateway, given_id: str) -> dict[str, Any]:
    """`given_id` is a trace's, or else a task's."""
    store, trace_id = gateway.store, given_id
    await store.flush()
    if not await store.group(SPANS, given_id) and (record := await gateway.tasks.find(given_id)):
        trace_id = record.trace_id
    in_trace = {"trace_id": trace_id}
    running = await gateway.task_search.find_running(TaskFilter(Query(in_trace)), _MAX_ROWS)
    rows, spans = await store.group(SPANS, trace_id), await timeline(store, trace_id)
    ended = [span["attributes"]["task_id"] for span in spans if span["name"] == "task"]
    records = [await gateway.tasks.find(task_id) for task_id in ended[:_MAX_ROWS]]
    tasks = {record.id: summary_of(record) for record in records if record}
    tasks |= {task["task_id"]: task for _, task in running}
    view = {"trace_id": trace_id, "spans": spans, "tasks": list(tasks.values())}

    # The logs never expire, so they are read only for the time that the trace took.
    start = min([*(row["at"] for row in rows), *(at for (at, _), _ in running)], default=inf)
    end = inf if running else max((row["ended_at"] for row in rows), default=0)
    query = Query(in_trace, before=(end + _MARGIN_S, ""), since=start - _MARGIN_S)
    for name, table in (("calls", AUDIT), ("actions", ACTIONS)):
        view[name] = (await Listing(query, _MAX_ROWS).read(name, store, table))[name]
    return view
