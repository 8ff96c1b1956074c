"""The routes behind the console's pages. Internal: these routes change with the pages."""

import asyncio
import secrets
import time
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.responses import JSONResponse
from pydantic import AfterValidator, BaseModel, Field

from router_model import RouteRequest
from router_model.schema.request import validated
from router_model.text.normalisation import well_formed
from server_platform.console import add_static_files
from serving.api.feedback import find_requests
from serving.api.schemas import DecisionId, Label
from serving.console.labelling.given import Origin, given_labels, progress
from serving.console.labelling.groups import groups
from serving.console.labelling.pool import index_some
from serving.console.labelling.review import Mode, review_queue
from serving.console.labelling.saving import save, with_claims
from serving.console.labelling.search import search, similar
from serving.console.labelling.view import Json, View
from serving.console.lookup import find_decisions
from serving.console.shadow import disagreements
from serving.console.switch import disagreement_cards, switch
from serving.console.traffic import drift, traffic
from serving.runtime.sample import measure
from serving.runtime.service import Service
from serving.store import labels
from serving.store.embeddings import ask_of
from serving.store.export import as_lines, labelled_rows

_MAX_ID = 2**63 - 1
_MAX_IDS = 1000

_Id = Annotated[int, Field(ge=0, le=_MAX_ID)]
_Shape = Annotated[str, Field(pattern="^[0-9a-f]{16}$")]
_Token = Annotated[str, Field(pattern="^[0-9a-z]{1,64}$")]


class _Wanted(BaseModel):
    """What any query may say, in its address or as its body."""

    limit: Annotated[int, Field(ge=1, le=200)] = 50
    before: _Id = _MAX_ID
    skipped: Annotated[list[_Shape], Field(max_length=10_000)] = []
    reviewer: _Token | None = None
    mode: Mode = "mixed"
    origin: Origin = "any"
    agent: Label | None = None
    query: Annotated[str, Field(max_length=1000), AfterValidator(well_formed)] = ""
    like: Annotated[list[_Shape], Field(max_length=_MAX_IDS)] = []
    hours: Annotated[float, Field(ge=0, le=24 * 366)] = 24


class _References(BaseModel):
    decision_ids: Annotated[list[DecisionId], Field(min_length=1, max_length=_MAX_IDS)]


class _Answer(_References):
    agent: Label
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


def _add_queries(api: APIRouter, service: Service) -> None:
    def read(query: Callable[[View, _Wanted], Any], wanted: _Wanted, *hidden: str) -> Any:
        with service.recorder.store.reading() as connection:
            return query(View(connection, service.live.bundle, [*wanted.skipped, *hidden]), wanted)

    def read_cards(query: Callable[[View, _Wanted], list[Json]], wanted: _Wanted) -> Json:
        if wanted.reviewer is None:
            return {"groups": read(query, wanted)}
        claimed = 1 if query is _groups else wanted.limit  # groups are made anew after each answer
        store = service.recorder.store
        return with_claims(
            store, wanted.reviewer, lambda taken: read(query, wanted, *taken), claimed
        )

    def shadow(view: View, wanted: _Wanted) -> Json | None:
        other = service.shadow and service.shadow.live.router.manifest.model_version
        return disagreements(view, other, wanted.before) if other else None

    def add(name: str, answer: Callable[[_Wanted], Any]) -> None:
        @api.api_route(f"/{name}", methods=["GET", "POST"])  # what was skipped fits no address
        async def run(request: Request) -> Response:
            if request.method == "GET":
                wanted = validated(_Wanted, dict(request.query_params))
            else:
                wanted = await service.read_json(request, partial(validated, _Wanted))
            return await asyncio.to_thread(lambda: JSONResponse(answer(wanted)))

    queries: dict[str, Callable[[View, _Wanted], Any]] = {
        "progress": lambda view, _: progress(view),
        "search": lambda view, wanted: search(view, wanted.query),
        "similar": lambda view, wanted: {"members": similar(view, wanted.like, wanted.query)},
        "labels": lambda view, by: given_labels(view, by.agent, by.origin, by.query, by.before),
        "decisions": lambda view, wanted: find_decisions(view, wanted.query, wanted.before),
        "traffic": _traffic,
        "switch": lambda view, _: switch(view),
        "shadow": shadow,
    }
    for name, query in queries.items():
        add(name, partial(read, query))
    add("groups", partial(read_cards, _groups))
    add("queue", partial(read_cards, lambda view, by: review_queue(view, by.limit, by.mode)))
    add("disagreements", partial(read_cards, lambda view, by: disagreement_cards(view, by.limit)))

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


def _groups(view: View, wanted: _Wanted) -> list[Json]:
    return groups(view, wanted.limit, wanted.agent)


def _traffic(view: View, wanted: _Wanted) -> Json:
    totals = traffic(view.connection, time.time() - 3600 * wanted.hours)
    live = measure(view.connection, view.bundle)
    sample = asdict(live) | {"precision": live.precision, "verdict": live.verdict}
    return totals | {"drift": drift(view.connection, totals, view.bundle), "sample": sample}


def _add_actions(api: APIRouter, service: Service) -> None:
    async def explained(request: Request, asked: RouteRequest) -> Json:
        """This is not live traffic, so it is neither counted nor recorded."""
        await asyncio.to_thread(service.live.refresh_added)
        router, reveal = service.live.router, service.keys.required
        route = partial(router.route, asked, explain=True, split=True, reveal_examples=reveal)
        return (await service.queues.explained.run(request, route)).to_dict()

    @api.post("/try")
    async def try_out(request: Request) -> Json:
        return await explained(request, await service.read_json(request, RouteRequest.parse))

    @api.post("/replay")
    async def replay(request: Request) -> Json:
        body = await service.read_json(request, partial(validated, _References))
        (stored,) = await find_requests(service, body.decision_ids[:1])
        return await explained(request, RouteRequest.parse(stored.as_body()))

    @api.post("/read")
    async def read(request: Request) -> list[Json]:
        """Return all that is stored of these requests, and the ask in each."""
        body = await service.read_json(request, partial(validated, _References))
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
        body = await service.read_json(request, partial(validated, _Answer))
        own = labels.Label(
            **body.model_dump(exclude={"decision_ids"}), given_by=request.state.caller.name
        )
        await find_requests(service, body.decision_ids)
        return await asyncio.to_thread(save, service.recorder.store, body.decision_ids, own)

    @api.post("/undo")
    async def undo(request: Request) -> Json:
        body = await service.read_json(request, partial(validated, _Undo))
        store = service.recorder.store
        return {"undone": await asyncio.to_thread(labels.undo, store, body.label_ids)}
