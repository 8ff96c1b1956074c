"""`POST /v1/systemone`: the `choice` question of TypeSafe's decision API, about our agents."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any, Literal

from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field

from router_model import Decision, RequestError, Router, RouteRequest
from router_model.agents.capabilities import OUT_OF_SCOPE, is_out_of_scope
from router_model.schema.json_body import check_nesting
from router_model.schema.request import MAX_TOP_K, request_in, validated
from server_platform.errors import ApiError
from serving.runtime.service import Service, parse_json

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_MODEL = "reach-router"


class _ChoiceQuestion(BaseModel):
    type: Literal["choice"]
    criteria: dict[str, Any] = Field(min_length=1, max_length=MAX_TOP_K)


class _Body(BaseModel):
    state: str | dict[str, Any] | list[Any]
    questions: dict[str, _ChoiceQuestion] = Field(min_length=1, max_length=16)


def add_typed_decisions(app: FastAPI, service: Service) -> None:
    queues = service.queues

    @app.post("/v1/systemone", include_in_schema=False)
    async def systemone(request: Request) -> JSONResponse:
        service.keys.authenticate(request)
        body, router, answers = await service.read_body(request), service.live.router, {}
        if request.headers.get("content-encoding") == "zstd":  # the SDK's default, where it can
            body = _unpacked(body, service.settings.max_body_bytes)
        try:
            size, read, trace_id = len(body), partial(_read, body, router), request.state.trace_id
            for name, (asked, choices) in (await service.parsed(request, read, size)).items():
                decide = partial(service.decide, asked, size, trace_id, router, may_ask=False)
                decision = await service.settled(await queues.run(request, decide, size, asked))
                answers[name] = _answer(decision, choices, router.policy.rules.default_agent)
        except RequestError as error:
            place, _, message = str(error).partition(": ")
            fault = {"loc": ["body", *place.split(".")], "msg": message, "type": "value_error"}
            return JSONResponse({"detail": [fault]}, 422)
        usage = {"input_tokens": 0, "output_tokens": 0}
        return JSONResponse({"model": _MODEL, "answers": answers, "usage": usage})

    @app.get("/v1/models", include_in_schema=False)
    async def models(request: Request) -> dict[str, Any]:
        service.keys.authenticate(request)
        date, description = service.live.router.manifest.created_at[:10], "Chooses an agent."
        return {"models": [{"name": _MODEL, "description": description, "release_date": date}]}


def _unpacked(body: bytearray, limit: int) -> bytearray:
    with suppress(zstd.ZstdError):
        if len(unpacked := zstd.ZstdDecompressor().decompress(body, limit + 1)) <= limit:
            return bytearray(unpacked)
    raise ApiError(400, "invalid_json", f"The body is not zstd of up to {limit:,} bytes.")


def _read(body: bytearray, router: Router) -> dict[str, tuple[RouteRequest, dict[str, str]]]:
    """Return each question's request, and the choice that stands for each of its agents."""
    parsed = validated(_Body, parse_json(body))
    try:
        check_nesting(parsed.state)
    except ValueError as error:
        raise RequestError(f"state: {error}") from None
    request = request_in(parsed.state) or RouteRequest(text="\n".join(_lines(parsed.state)))
    options, read = {"top_k": MAX_TOP_K, "explain": False, "split": False}, {}
    for name, question in parsed.questions.items():
        choices = _choices(question.criteria, router, f"questions.{name}.criteria")
        read[name] = request.model_copy(update=options).narrowed([*choices]), choices
    return read


def _lines(value: Any, key: str = "") -> Iterator[str]:
    """A state that is no conversation is read as a form."""
    if isinstance(value, dict):
        yield from (line for name, item in value.items() for line in _lines(item, f"{name}: "))
    elif isinstance(value, list):
        yield from (line for item in value for line in _lines(item, key))
    elif isinstance(value, str):
        yield key + value


def _choices(names: Iterable[str], router: Router, place: str) -> dict[str, str]:
    known = {agent.name for agent in router.agents} | router.policy.rules.agents | {OUT_OF_SCOPE}
    choices: dict[str, str] = {}
    for name in names:
        meant = OUT_OF_SCOPE if is_out_of_scope(name) else name
        for agent in router.policy.labels.agents_meant([meant]):
            if agent not in known:
                raise RequestError(f"{place}: {name!r} is no agent's name or alias. See /agents.")
            if (other := choices.setdefault(agent, name)) != name:
                raise RequestError(f"{place}: {other!r} and {name!r} mean one agent. Keep one.")
    return choices


def _answer(decision: Decision, choices: dict[str, str], default: str | None) -> dict[str, Any]:
    """`probabilities` must sum to 1 over the choices. `confidence` is not scaled with them."""
    chances = dict.fromkeys(choices.values(), 0.0)
    if decision.source == "rule" and decision.agent:
        chances[choices[decision.agent]] = 1.0
    else:
        for candidate in decision.candidates:
            chances[choices[candidate.agent]] += candidate.confidence
        if (rest := choices.get(OUT_OF_SCOPE, choices.get(default or ""))) is not None:
            chances[rest] += max(0.0, 1 - sum(chances.values()))
    choice, total = max(chances, key=chances.__getitem__), sum(chances.values())
    shares = {name: one / total if total else 1 / len(chances) for name, one in chances.items()}
    confidence = min(1.0, chances[choice])
    return {"type": "choice", "choice": choice, "confidence": confidence, "probabilities": shares}
