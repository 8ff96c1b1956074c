"""The routes for tool calls, grants, approvals and the audit log."""

from contextlib import suppress

from fastapi import FastAPI, Request, Response
from pydantic import BaseModel, ConfigDict

from agent_reach.gateway.api.access import as_json, authenticate, require_caller, require_operator
from agent_reach.gateway.api.admin.listing import ListingParameters
from agent_reach.gateway.api.bodies import decode_body
from agent_reach.gateway.auth.grants import Grant
from agent_reach.gateway.runtime.gateway import Gateway
from agent_reach.gateway.storage.tables import AUDIT
from agent_reach.protocol.envelope import as_header
from agent_reach.protocol.errors import ReachError
from agent_reach.protocol.json_codec import decode_json
from router_model.schema.request import validated
from server_platform.auth import bearer_token
from server_platform.errors import ApiError
from server_platform.limits import read_body

_MAX_ANONYMOUS_BODY = 1 << 14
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
        body = bytearray()
        if gateway.tokens.get(bearer_token(request)):
            body = await read_body(request, gateway.config.max_body_bytes)
        else:  # it is read only for the audit, and must take no room from others
            with suppress(ApiError):
                body = await read_body(request, _MAX_ANONYMOUS_BODY)
        if (token := gateway.tokens.get(bearer_token(request))) is None:
            raise gateway.tools.anonymous.deny(name, body)
        request.state.log_fields.update(trace_id=as_header(token.job.trace_id), agent=token.agent)
        arguments = await decode_body(request, body) if body else {}
        output = await gateway.tools.call(token, name, arguments)
        return as_json({"status": "succeeded", "output": output, "error": None})

    @app.get("/v1/grants")
    async def grants(request: Request, user_id: str) -> Response:
        require_caller(gateway, request)
        return as_json({"grants": await gateway.grants.of_user(user_id)})

    @app.api_route("/v1/grants", methods=["POST", "DELETE"])
    async def change_grant(request: Request) -> Response:
        operator = require_operator(gateway, request)
        body = await read_body(request, _MAX_SMALL_BODY)
        grant = validated(Grant, decode_json(body) if body else dict(request.query_params))
        if request.method == "DELETE":
            await gateway.grants.revoke(grant)
            await gateway.approvals.deny_revoked(operator.name)
        elif grant.tool in gateway.watched.value.tools.get(grant.agent, ()):
            await gateway.grants.give(grant)
        else:
            raise ReachError("TOOL_NOT_FOUND", f'"{grant.agent}" does not list "{grant.tool}".')
        details = grant.model_dump(exclude={"tool"})
        await operator.record(
            "grant" if request.method == "POST" else "revoke", grant.tool, **details
        )
        return as_json({"grants": await gateway.grants.of_user(grant.user_id)})

    @app.get("/v1/approvals")
    async def approvals(request: Request, user_id: str | None = None) -> Response:
        require_caller(gateway, request)
        pending = await gateway.approvals.pending()
        calls = [call for call in pending if user_id in (None, call["user_id"])]
        return as_json({"approvals": calls})

    @app.post("/v1/approvals/{approval_id}")
    async def decide(request: Request, approval_id: str) -> Response:
        operator = require_operator(gateway, request)
        answer = validated(_Answer, decode_json(await read_body(request, _MAX_SMALL_BODY)))
        user_id, approved = answer.user_id, answer.approve
        call = await gateway.approvals.decide(approval_id, user_id, approved, operator.name)
        details = {"user_id": user_id, "agent": call["agent"], "call": approval_id}
        await operator.record(
            "approve" if approved else "refuse", call["tool"], call["trace_id"], **details
        )
        return as_json({"id": approval_id, "approved": approved})

    @app.get("/v1/audit")
    async def audit(
        request: Request,
        listing: ListingParameters,
        user_id: str | None = None,
        trace_id: str | None = None,
        agent: str | None = None,
        tool: str | None = None,
        outcome: str | None = None,
    ) -> Response:
        require_caller(gateway, request)
        listing = listing.where(
            user_id=user_id, trace_id=trace_id, agent=agent, tool=tool, outcome=outcome
        )
        return as_json(await listing.read("calls", gateway.store, AUDIT))
