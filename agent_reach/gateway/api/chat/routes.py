"""The routes `/v1/models` and `/v1/chat/completions`."""

import time
from typing import Any

from fastapi import FastAPI, Request, Response

from agent_reach.gateway.api.access import as_json, require_key
from agent_reach.gateway.api.bodies import decode_body
from agent_reach.gateway.api.chat.request import AUTO, ChatRequest, chat_job, is_errand
from agent_reach.gateway.api.chat.response import CHAT_ERRORS, ChatResponse, error_response
from agent_reach.gateway.config.schema import Config
from agent_reach.gateway.runtime.gateway import Gateway
from agent_reach.protocol.envelope import validate
from agent_reach.protocol.errors import ReachError
from server_platform.errors import ApiError
from server_platform.limits import read_body, weight_of


def add_chat(app: FastAPI, gateway: Gateway) -> None:
    started = int(time.time())

    def described(name: str) -> dict[str, Any]:
        return {"id": name, "object": "model", "created": started, "owned_by": "agent-reach"}

    @app.get("/v1/models")
    @app.get("/v1/models/{name:path}")
    async def models(request: Request) -> Response:
        try:
            require_key(gateway, request)
            if name := request.path_params.get("name"):
                _target(gateway, name)
                return as_json(described(name))
        except CHAT_ERRORS as error:
            return error_response(error)
        return as_json({"object": "list", "data": list(map(described, _models(gateway)))})

    @app.post("/v1/chat/completions")
    async def completions(request: Request) -> Response:
        try:
            caller = require_key(gateway, request)
            data = await read_body(request, gateway.config.max_body_bytes)
            if not isinstance(body := await decode_body(request, data), dict):
                raise ReachError("INVALID_REQUEST", "The body must be a JSON object.")
            chat = validate(ChatRequest, body, "INVALID_REQUEST")
            target, snapshot = _target(gateway, chat.model), gateway.watched.value
            if errand := is_errand(body):
                target = _errand_target(gateway.config, chat.model)
            job = chat_job(chat, body, target, snapshot, request.state.trace_id)
        except CHAT_ERRORS as error:
            return error_response(error)
        job.size, job.owner = weight_of(data), caller.name
        if errand:  # it is no turn of the conversation
            job.envelope.task.context.session_id = None
        request.state.log_fields["task_id"] = job.envelope.task.id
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
    if model in gateway.config.agents or gateway.registry.has(("name", model)):
        return {"target_agent": model}
    if gateway.registry.has(("capability", model)):
        return {"capability": model}
    message = f'There is no model "{model[:256]}". Use "{AUTO}", or a name from /v1/models.'
    raise ApiError(404, "model_not_found", message)
