"""The routes for tool calls, grants and approvals."""

from contextlib import suppress

from fastapi import FastAPI, Request, Response
from pydantic import BaseModel, ConfigDict

from agent_reach.gateway.api.requests import (
    AnyKey,
    OwnerScope,
    as_json,
    read_json,
    read_model,
    require_key_or_token,
)
from agent_reach.gateway.auth.consent import Grant
from agent_reach.gateway.core.job import TaskToken
from agent_reach.gateway.runtime.gateway import Gateway
from agent_reach.protocol.envelope import as_header
from agent_reach.protocol.errors import ReachError
from server_platform.auth import bearer_token
from server_platform.errors import ApiError
from server_platform.limits import read_body

_MAX_ANONYMOUS_BODY = 1 << 14


class _Approval(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    user_id: str
    approve: bool


def add_tools(app: FastAPI, gateway: Gateway) -> None:
    store = gateway.store

    @app.get("/v1/tools")
    async def tools(request: Request) -> Response:
        if isinstance(token := await require_key_or_token(request), TaskToken):
            lists = {token.agent: gateway.tools.permissions(token)}
        else:
            lists = gateway.watched.value.tools
        rows = [{"agent": name, **vars(use)} for name in lists for use in lists[name].values()]
        return as_json({"tools": rows})

    @app.post("/v1/tools/{name:path}")
    async def call(request: Request, name: str) -> Response:
        if (token := gateway.tokens.get(bearer_token(request))) is None:
            body = bytearray()
            with suppress(ApiError):  # it is only for the audit, and must take no room from others
                body = await read_body(request, _MAX_ANONYMOUS_BODY)
            raise gateway.tools.anonymous.deny(name, body)
        request.state.log_fields.update(trace_id=as_header(token.job.trace_id), agent=token.agent)
        arguments, _ = await read_json(request, if_empty=b"{}")
        output = await gateway.tools.call(token, name, arguments)
        return as_json({"status": "succeeded", "output": output, "error": None})

    @app.get("/v1/grants")
    async def grants(user_id: str, owner: OwnerScope) -> Response:
        return as_json({"grants": await gateway.grants.of_user(user_id, owner)})

    @app.api_route("/v1/grants", methods=["POST", "DELETE"])
    async def change_grant(request: Request, caller: AnyKey, owner: OwnerScope) -> Response:
        grant, allowed = await read_model(request, Grant), request.method == "POST"
        if allowed and grant.tool not in gateway.watched.value.tools.get(grant.agent, ()):
            raise ReachError("TOOL_NOT_FOUND", f'"{grant.agent}" does not list "{grant.tool}".')
        await gateway.grants.change(grant, owner, allowed=allowed)
        if not allowed:
            await gateway.approvals.deny_revoked(caller.name)
        details = grant.model_dump(exclude={"tool"})
        await store.record_action(caller, "grant" if allowed else "revoke", grant.tool, **details)
        return as_json({"grants": await gateway.grants.of_user(grant.user_id, owner)})

    @app.get("/v1/approvals")
    async def approvals(owner: OwnerScope, user_id: str | None = None) -> Response:
        calls = await gateway.approvals.pending(owner)
        return as_json({"approvals": [c for c in calls if user_id in (None, c["user_id"])]})

    @app.post("/v1/approvals/{approval_id}")
    async def decide(request: Request, approval_id: str, caller: AnyKey) -> Response:
        answer = await read_model(request, _Approval)
        call = await gateway.approvals.decide(approval_id, answer.user_id, answer.approve, caller)
        details = {name: call[name] for name in ("trace_id", "user_id", "agent")}
        action = "approve" if answer.approve else "refuse"
        await store.record_action(caller, action, call["tool"], **details, call=approval_id)
        return as_json({"id": approval_id, "approved": answer.approve})
