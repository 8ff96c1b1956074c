"""The routes behind the pages for labelling."""

import asyncio
from collections.abc import Callable, Sequence
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field

from router_model.schema.request import validated
from router_model.text.normalisation import well_formed
from serving.api.feedback import label_decisions
from serving.api.schemas import DecisionId, Label
from serving.console.labelling.given import Origin, given_labels, progress
from serving.console.labelling.groups import groups
from serving.console.labelling.indexing import index_some
from serving.console.labelling.review import Mode, review_queue
from serving.console.labelling.search import search, similar
from serving.console.labelling.view import View
from serving.runtime.service import Service
from serving.store import labels

MAX_ID = 2**63 - 1

_MAX_IDS = 1000
_MAX_SKIPPED = 10_000
_MAX_QUERY = 200  # characters

_Shape = Annotated[str, Field(pattern="^[0-9a-f]{16}$")]


class _Wanted(BaseModel):
    limit: Annotated[int, Field(ge=1, le=200)] = 50
    skipped: Annotated[list[_Shape], Field(max_length=_MAX_SKIPPED)] = []
    mode: Mode = "mixed"
    agent: Label | None = None
    query: Annotated[str, Field(max_length=_MAX_QUERY)] = ""
    like: Annotated[list[_Shape], Field(max_length=_MAX_IDS)] = []


class _LabelBody(BaseModel):
    decision_ids: Annotated[list[DecisionId], Field(min_length=1, max_length=_MAX_IDS)]
    agent: Label
    sampled: bool = False


class _UndoBody(BaseModel):
    label_ids: Annotated[list[Annotated[int, Field(ge=0, le=MAX_ID)]], Field(max_length=_MAX_IDS)]


_QUERIES: dict[str, Callable[[View, _Wanted], Any]] = {
    "progress": lambda view, wanted: progress(view),
    "queue": lambda view, wanted: {"groups": review_queue(view, wanted.limit, wanted.mode)},
    "groups": lambda view, wanted: {"groups": groups(view, wanted.limit, wanted.agent)},
    "search": lambda view, wanted: search(view, well_formed(wanted.query)),
    "similar": lambda view, wanted: {"members": similar(view, wanted.like, wanted.query)},
}


def add_labelling_routes(api: APIRouter, service: Service) -> None:
    def answer(query: Callable[[View], Any], skipped: Sequence[str] = ()) -> Response:
        with service.recorder.store.reading() as connection:
            return JSONResponse(query(View(connection, service.live.bundle, skipped)))

    def add_query(name: str, query: Callable[[View, _Wanted], Any]) -> None:
        @api.api_route(f"/{name}", methods=["GET", "POST"])  # what was skipped fits no address
        async def run(request: Request) -> Response:
            if request.method == "GET":
                wanted = validated(_Wanted, dict(request.query_params))
            else:
                wanted = await service.read_json(request, partial(validated, _Wanted))
            return await asyncio.to_thread(answer, lambda view: query(view, wanted), wanted.skipped)

    for name, query in _QUERIES.items():
        add_query(name, query)

    @api.get("/labels")
    def given(
        agent: str = "",
        origin: Origin = "any",
        query: Annotated[str, Query(max_length=_MAX_QUERY)] = "",
        before: Annotated[int, Query(ge=0, le=MAX_ID)] = MAX_ID,
    ) -> Response:
        return answer(lambda view: given_labels(view, agent, origin, query, before))

    @api.post("/index")
    def index() -> dict[str, int]:
        return {"left": index_some(service.recorder.store, service.live.bundle)}

    @api.post("/label")
    async def label(request: Request) -> dict[str, list[int]]:
        body = await service.read_json(request, partial(validated, _LabelBody))
        own = labels.Label(body.agent, sampled=body.sampled)
        return {"label_ids": await label_decisions(service, body.decision_ids, own)}

    @api.post("/undo")
    async def undo(request: Request) -> dict[str, int]:
        body = await service.read_json(request, partial(validated, _UndoBody))
        store = service.recorder.store
        return {"undone": await asyncio.to_thread(labels.undo, store, body.label_ids)}
