"""The routes behind the console's pages. Internal: these routes change with the pages."""

import asyncio
import secrets
import time
from collections.abc import Callable, Iterable
from dataclasses import asdict
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.responses import JSONResponse, RedirectResponse
from pydantic import AfterValidator, BaseModel, Field

from router_model import RouteRequest
from router_model.schema.request import validated
from router_model.text.normalisation import well_formed
from server_platform.console import add_static_files
from serving.api.feedback import find_requests
from serving.api.schemas import AgentName, DecisionId
from serving.console.groups import groups
from serving.console.listings import Origin, disagreements, find_decisions, given_labels, progress
from serving.console.pool import index_some
from serving.console.review import Mode, review_queue
from serving.console.saving import save, with_claims
from serving.console.search import search, similar
from serving.console.switch import disagreement_cards, switch
from serving.console.traffic import drift, traffic
from serving.console.view import Json, StoreView
from serving.runtime.service import Service
from serving.store import labels
from serving.store.embeddings import ask_of
from serving.store.export import as_lines, labelled_rows
from serving.store.sample import measure

_MAX_ID = 2**63 - 1
_MAX_IDS = 1000

_Id = Annotated[int, Field(ge=0, le=_MAX_ID)]
_Shape = Annotated[str, Field(pattern="^[0-9a-f]{16}$")]
_Token = Annotated[str, Field(pattern="^[0-9a-z]{1,64}$")]


class _Query(BaseModel):
    """What any query may say, in its address or as its body."""

    limit: Annotated[int, Field(ge=1, le=200)] = 50
    before: _Id = _MAX_ID
    skipped: Annotated[list[_Shape], Field(max_length=10_000)] = []
    reviewer: _Token | None = None
    mode: Mode = "mixed"
    origin: Origin = "any"
    agent: AgentName | None = None
    query: Annotated[str, Field(max_length=1000), AfterValidator(well_formed)] = ""
    like: Annotated[list[_Shape], Field(max_length=_MAX_IDS)] = []
    hours: Annotated[float, Field(ge=0, le=24 * 366)] = 24


class _References(BaseModel):
    decision_ids: Annotated[list[DecisionId], Field(min_length=1, max_length=_MAX_IDS)]


class _NewLabel(_References):
    agent: AgentName
    sampled: Annotated[int, Field(ge=0, le=max(labels.Draw))] = 0
    save_id: _Token = Field(default_factory=secrets.token_hex)
    attempt: Annotated[int, Field(ge=0, lt=2**31)] = 0


class _Undo(BaseModel):
    label_ids: Annotated[list[_Id], Field(max_length=_MAX_IDS)]


def add_console(app: FastAPI, service: Service) -> None:
    async def guard(request: Request) -> None:
        request.state.caller = service.keys.authorize_admin(request)

    api = APIRouter(prefix="/console/api", dependencies=[Depends(guard)], include_in_schema=False)
    _add_queries(api, service)
    _add_actions(api, service)
    app.include_router(api)
    add_static_files(app, __package__)
    app.add_route("/", lambda _: RedirectResponse("console"))


def _traffic(view: StoreView, query: _Query) -> Json:
    totals = traffic(view.connection, time.time() - 3600 * query.hours)
    live = measure(view.connection, view.bundle)
    sample = asdict(live) | {"precision": live.precision, "verdict": live.verdict}
    return totals | {"drift": drift(view.connection, totals, view.bundle), "sample": sample}


def _add_queries(api: APIRouter, service: Service) -> None:
    def shadow(view: StoreView, query: _Query) -> Json | None:
        other = service.shadow and service.shadow.live.router.manifest.model_version
        return disagreements(view, other, query.before) if other else None

    cards: dict[str, Callable[[StoreView, _Query], Any]] = {
        "groups": lambda view, by: groups(view, by.limit, by.agent),
        "queue": lambda view, by: review_queue(view, by.limit, by.mode),
        "disagreements": lambda view, by: disagreement_cards(view, by.limit),
    }
    pages = cards | {
        "progress": lambda view, _: progress(view),
        "search": lambda view, by: search(view, by.query),
        "similar": lambda view, by: {"members": similar(view, by.like, by.query)},
        "labels": lambda view, by: given_labels(view, by.agent, by.origin, by.query, by.before),
        "decisions": lambda view, by: find_decisions(view, by.query, by.before),
        "traffic": _traffic,
        "switch": lambda view, _: switch(view),
        "shadow": shadow,
    }

    def answer(name: str, query: _Query) -> Any:
        store = service.recorder.store

        def read(taken: Iterable[str] = ()) -> Any:
            with store.reading() as connection:
                view = StoreView(connection, service.live.bundle, [*query.skipped, *taken])
                return pages[name](view, query)

        if name in cards and query.reviewer:
            claimed = 1 if name == "groups" else query.limit  # groups change with each answer
            return with_claims(store, query.reviewer, read, claimed)
        return {"groups": read()} if name in cards else read()

    async def run(request: Request) -> Response:
        if request.method == "GET":
            query = validated(_Query, dict(request.query_params))
        else:  # what was skipped fits no address
            query = await service.read_json(request, _Query)
        name = request.url.path.rpartition("/")[2]
        return await asyncio.to_thread(lambda: JSONResponse(answer(name, query)))

    for name in pages:
        api.add_api_route(f"/{name}", run, methods=["GET", "POST"])

    @api.get("/overview")
    def overview() -> Json:
        router = service.live.router
        return {
            "model_version": router.manifest.model_version,
            "rule_agents": sorted(router.policy.rules.agents),
            "context_fields": router.context_fields,
            "reload_error": service.live.error,
        }

    @api.get("/export")
    def export(form: Literal["jsonl", "csv"]) -> Response:
        rows = labelled_rows(service.recorder.store, service.live.router.policy.labels)
        return Response("".join(as_lines(rows, form)), media_type="application/octet-stream")


def _add_actions(api: APIRouter, service: Service) -> None:
    async def explained(request: Request, asked: RouteRequest) -> Json:
        """This is not live traffic, so it is neither counted nor recorded."""
        await asyncio.to_thread(service.live.refresh_added)
        router, reveal = service.live.router, service.keys.required
        route = partial(router.route, asked, explain=True, split=True, reveal_examples=reveal)
        return (await service.queues.explained.run(request, route)).to_dict()

    @api.post("/try")
    async def try_out(request: Request) -> Json:
        return await explained(request, await service.read_json(request, RouteRequest))

    @api.post("/replay")
    async def replay(request: Request) -> Json:
        body = await service.read_json(request, _References)
        (stored,) = await find_requests(service, body.decision_ids[:1])
        return await explained(request, RouteRequest.parse(stored.as_body()))

    @api.post("/read")
    async def read(request: Request) -> list[Json]:
        """Return all that is stored of these requests, and the ask in each."""
        body = await service.read_json(request, _References)
        found, router = await find_requests(service, body.decision_ids), service.live.router
        read = (
            {"ask": ask_of(router, one), "turns": list(map(vars, one.turns()))} for one in found
        )
        return await asyncio.to_thread(list, read)

    @api.post("/index")
    def index() -> Json:
        return {"left": index_some(service.recorder.store, service.live.bundle)}

    @api.post("/label")
    async def label(request: Request) -> Json:
        body = await service.read_json(request, _NewLabel)
        own = labels.Label(
            **body.model_dump(exclude={"decision_ids"}), given_by=request.state.caller.name
        )
        await find_requests(service, body.decision_ids)
        return await asyncio.to_thread(save, service.recorder.store, body.decision_ids, own)

    @api.post("/undo")
    async def undo(request: Request) -> Json:
        body = await service.read_json(request, _Undo)
        store = service.recorder.store
        return {"undone": await asyncio.to_thread(labels.undo, store, body.label_ids)}
