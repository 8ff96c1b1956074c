"""The routes for tool calls, grants, approvals and the audit log."""

from typing import Annotated

from fastapi import FastAPI, Query, Request, Response
from pydantic import BaseModel, ConfigDict

from agent_reach.gateway.api.access import as_json, authenticate, require_caller
from agent_reach.gateway.auth.grants import Grant
from agent_reach.gateway.runtime.gateway import Gateway
from agent_reach.gateway.runtime.tools import audit_log
from agent_reach.protocol.envelope import as_header
from agent_reach.protocol.errors import ReachError
from agent_reach.protocol.json_codec import decode_json
from router_model.schema.request import validated
from serving.platform.auth import bearer_token
from serving.platform.limits import read_body

_MAX_SMALL_BODY = 1 << 16


class _Answer(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    user_id: str
    approve: bool


def add_tools(app: FastAPI, gateway: Gateway) -> None:
    @app.get("/v1/tools")
    async def tools(request: Request) -> Response:
        if token := authenticate(gateway, request):
            lists = {token.agent: gateway.tools.permissions(token)}
        else:
            lists = gateway.watched.value.tools
        rows = [{"agent": name, **vars(use)} for name in lists for use in lists[name].values()]
        return as_json({"tools": rows})

    @app.post("/v1/tools/{name:path}")
    async def call(request: Request, name: str) -> Response:
        body = await read_body(request, gateway.config.max_body_bytes)
        if (token := gateway.tokens.get(bearer_token(request))) is None:
            raise gateway.tools.deny_unauthenticated(name, bytes(body))
        request.state.log_fields.update(trace_id=as_header(token.job.trace_id), agent=token.agent)
        output = await gateway.tools.call(token, name, decode_json(body or b"{}"))
        return as_json({"status": "succeeded", "output": output, "error": None})

    @app.get("/v1/grants")
    async def grants(request: Request, user_id: str) -> Response:
        require_caller(gateway, request)
        return as_json({"grants": await gateway.grants.of_user(user_id)})

    @app.api_route("/v1/grants", methods=["POST", "DELETE"])
    async def change_grant(request: Request) -> Response:
        require_caller(gateway, request)
        body = await read_body(request, _MAX_SMALL_BODY)
        grant = validated(Grant, decode_json(body) if body else dict(request.query_params))
        if request.method == "DELETE":
            await gateway.grants.revoke(grant)
        elif grant.tool in gateway.watched.value.tools.get(grant.agent, ()):
            await gateway.grants.give(grant)
        else:
            raise ReachError("TOOL_NOT_FOUND", f'"{grant.agent}" does not list "{grant.tool}".')
        return as_json({"grants": await gateway.grants.of_user(grant.user_id)})

    @app.get("/v1/approvals")
    async def approvals(request: Request, user_id: str | None = None) -> Response:
        require_caller(gateway, request)
        pending = await gateway.grants.pending()
        calls = [call for call in pending if user_id in (None, call["user_id"])]
        return as_json({"approvals": calls})

    @app.post("/v1/approvals/{approval_id}")
    async def decide(request: Request, approval_id: str) -> Response:
        require_caller(gateway, request)
        decision = validated(_Answer, decode_json(await read_body(request, _MAX_SMALL_BODY)))
        await gateway.grants.decide(approval_id, decision.user_id, decision.approve)
        return as_json({"id": approval_id, "approved": decision.approve})

    @app.get("/v1/audit")
    async def audit(
        request: Request,
        user_id: str | None = None,
        trace_id: str | None = None,
        before: float = float("inf"),
        limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    ) -> Response:
        require_caller(gateway, request)
        await gateway.store.flush()
        calls = await audit_log(gateway.store, before, limit, user_id=user_id, trace_id=trace_id)
        return as_json({"calls": calls})
