"""The routes `/v1/models` and `/v1/chat/completions`, and the task that a chat becomes."""

import time
from typing import Annotated, Any

from fastapi import FastAPI, Request, Response
from pydantic import BaseModel, ConfigDict, Field

from agent_reach.gateway.api.chat.response import AUTO, ChatResponse
from agent_reach.gateway.api.requests import AnyKey, as_json, read_json
from agent_reach.gateway.config.schema import Config
from agent_reach.gateway.core.completions import CHAT_TYPE, Stream
from agent_reach.gateway.core.job import Job
from agent_reach.gateway.runtime.gateway import Gateway
from agent_reach.protocol.envelope import VERSION, Name, new_id, text_of, validate
from agent_reach.protocol.errors import ReachError
from router_model.schema.message import MAX_MESSAGES
from server_platform.errors import ApiError

_CONSTRAINTS = ("agents", "exclude", "threshold", "current_agent", "options", "incumbent")
_OWN_FIELDS = (*_CONSTRAINTS, "route", "context", "session_id")  # no agent gets them as input
_ROUTE_FIELDS = ("fallback_agents", "timeout_ms", "idempotent", "split", "required_traits")
# The answers to several parts cannot be merged into one that these ask for.
_UNSPLITTABLE = ("tools", "functions", "response_format", "audio")


class _Message(BaseModel):
    role: str


class _StreamOptions(BaseModel):
    include_usage: bool | None = None


class ChatRequest(BaseModel):
    """These are the fields that the gateway reads. The others are for the agent to judge."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    model: Name = AUTO
    messages: Annotated[
        list[_Message], Field(min_length=1, max_length=MAX_MESSAGES, fail_fast=True)
    ]
    stream: bool | None = None
    stream_options: _StreamOptions | None = None
    n: int | None = None
    user: str | None = None
    safety_identifier: str | None = None
    session_id: str | None = None
    metadata: dict[str, Any] | None = None
    context: dict[str, Any] | None = None
    route: dict[str, Any] | None = None

    @property
    def wants_usage(self) -> bool:
        return bool(self.stream_options and self.stream_options.include_usage)


def _envelope(chat: ChatRequest, body: dict[str, Any], target: dict[str, str]) -> dict[str, Any]:
    """`target` holds the field of `route` that names the agent, and is empty for `auto`."""
    route = dict(chat.route or {})
    if unknown := [name for name in route if name not in _ROUTE_FIELDS]:
        message = f'route: a chat has no "{unknown[0][:64]}". Use {", ".join(_ROUTE_FIELDS)}.'
        raise ReachError("INVALID_REQUEST", message)
    if (chat.n or 1) > 1 or any(map(body.get, _UNSPLITTABLE)):
        route["split"] = False
    task_input = {name: value for name, value in body.items() if name not in _OWN_FIELDS}
    if chat.metadata and "session_id" in chat.metadata:
        del task_input["metadata"]
        if rest := {name: value for name, value in chat.metadata.items() if name != "session_id"}:
            task_input["metadata"] = rest
    task = {
        "id": new_id("chatcmpl"),
        "type": CHAT_TYPE,
        "input": task_input,
        "context": _context(chat),
    }
    fields = {"protocol_version": VERSION, "task": task, "route": route | target | {"mode": "sync"}}
    return fields | {name: body[name] for name in _CONSTRAINTS if name in body}


def is_errand(body: dict[str, Any]) -> bool:
    """Open WebUI asks the chat's model for a title, tags and follow-ups after each turn.

    A person's ask that it has wrapped in retrieved text begins alike, but with that text.
    """
    text = text_of(body)
    instructions, history, _ = text.partition("<chat_history>")
    return text.startswith("### Task:") and bool(history) and "<context>" not in instructions


def _context(chat: ChatRequest) -> dict[str, Any]:
    """Rules find `model`, `user` and `metadata` where they do for a chat sent to the router."""
    found = {
        "model": chat.model,
        "user": chat.user,
        "metadata": chat.metadata,
        "user_id": chat.user or chat.safety_identifier,
        "session_id": chat.session_id or (chat.metadata or {}).get("session_id"),
    }
    return {name: value for name, value in found.items() if value} | (chat.context or {})


def add_chat(app: FastAPI, gateway: Gateway) -> None:
    started = int(time.time())

    def described(name: str) -> dict[str, Any]:
        return {"id": name, "object": "model", "created": started, "owned_by": "agent-reach"}

    @app.get("/v1/models")
    @app.get("/v1/models/{name:path}")
    async def models(request: Request, caller: AnyKey) -> Response:
        if name := request.path_params.get("name"):
            _target(gateway, name)
            return as_json(described(name))
        return as_json({"object": "list", "data": list(map(described, _models(gateway)))})

    @app.post("/v1/chat/completions")
    async def completions(request: Request, caller: AnyKey) -> Response:
        body, size = await read_json(request)
        if not isinstance(body, dict):
            raise ReachError("INVALID_REQUEST", "The body must be a JSON object.")
        chat = validate(ChatRequest, body, "INVALID_REQUEST")
        target = _target(gateway, chat.model)
        if errand := is_errand(body):
            target = _errand_target(gateway.config, chat.model)
        fields = _envelope(chat, body, target) | {"trace_id": request.state.trace_id}
        try:
            job = Job(fields, gateway.watched.value, owner=caller.name, size=size)
        except ReachError as error:
            raise ReachError("INVALID_REQUEST", error.message) from None
        job.is_chat, job.stream = True, Stream() if chat.stream else None
        if errand:  # it is no turn of the conversation
            job.task.context.session_id = None
        request.state.log_fields["task_id"] = job.task.id
        return ChatResponse(
            gateway, job, wants_usage=chat.wants_usage, is_empty=errand and not target
        )


def _models(gateway: Gateway) -> list[str]:
    """A connection that offers nothing is only a caller. An agent that is taken out is hidden."""
    names, suspended = set(gateway.config.agents), gateway.suspensions.agents
    for agent in gateway.registry.agents.values():
        offer = agent.registration
        if (offer.capabilities or offer.capability_file) and agent.id not in suspended:
            names |= {*offer.names, *offer.capabilities}
    return [AUTO, *sorted(names - {AUTO, *suspended})]


def _errand_target(config: Config, model: str) -> dict[str, str]:
    """Only a plain chat endpoint gets an errand. Another agent might act on the chat it quotes."""
    for name in (model, config.default_agent or ""):
        if name in config.agents and config.agents[name].protocol == "openai":
            return {"target_agent": name}
    return {}


def _target(gateway: Gateway, model: str) -> dict[str, str]:
    if model == AUTO:
        return {}
    if model in gateway.config.agents or gateway.registry.members(("name", model)):
        return {"target_agent": model}
    if gateway.registry.members(("capability", model)):
        return {"capability": model}
    message = f'There is no model "{model[:256]}". Use "{AUTO}", or a name from /v1/models.'
    raise ApiError(404, "model_not_found", message)
