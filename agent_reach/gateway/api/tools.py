"""The routes for tool calls, grants, approvals and the audit log."""

from contextlib import suppress

from fastapi import FastAPI, Request, Response
from pydantic import BaseModel, ConfigDict

from agent_reach.gateway.api.admin.listing import ListingParameters
from agent_reach.gateway.api.requests import (
    MAX_SMALL_BODY,
    as_json,
    decode_body,
    owner_scope,
    require_key,
    require_key_or_token,
)
from agent_reach.gateway.auth.consent import Grant
from agent_reach.gateway.core.job import TaskToken
from agent_reach.gateway.runtime.gateway import Gateway
from agent_reach.gateway.storage.tables import AUDIT
from agent_reach.gateway.telemetry.events import Action, record_action
from agent_reach.protocol.envelope import as_header
from agent_reach.protocol.errors import ReachError
from agent_reach.protocol.json_codec import decode_json
from router_model.schema.request import validated
from server_platform.auth import bearer_token
from server_platform.errors import ApiError
from server_platform.limits import read_body

_MAX_ANONYMOUS_BODY = 1 << 14


class _Answer(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    user_id: str
    approve: bool


def add_tools(app: FastAPI, gateway: Gateway) -> None:
    store = gateway.store

    @app.get("/v1/tools")
    async def tools(request: Request) -> Response:
        if isinstance(token := require_key_or_token(gateway, request), TaskToken):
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
        owner = owner_scope(require_key(gateway, request))
        return as_json({"grants": await gateway.grants.of_user(user_id, owner)})

    @app.api_route("/v1/grants", methods=["POST", "DELETE"])
    async def change_grant(request: Request) -> Response:
        caller, allowed = require_key(gateway, request), request.method == "POST"
        body = await read_body(request, MAX_SMALL_BODY)
        grant = validated(Grant, decode_json(body) if body else dict(request.query_params))
        if allowed and grant.tool not in gateway.watched.value.tools.get(grant.agent, ()):
            raise ReachError("TOOL_NOT_FOUND", f'"{grant.agent}" does not list "{grant.tool}".')
        await gateway.grants.change(grant, owner := owner_scope(caller), allowed=allowed)
        if not allowed:
            await gateway.approvals.deny_revoked(caller.name)
        details = grant.model_dump(exclude={"tool"})
        await record_action(store, caller, "grant" if allowed else "revoke", grant.tool, **details)
        return as_json({"grants": await gateway.grants.of_user(grant.user_id, owner)})

    @app.get("/v1/approvals")
    async def approvals(request: Request, user_id: str | None = None) -> Response:
        owner = owner_scope(require_key(gateway, request))
        calls = [
            call for call in await gateway.approvals.pending() if owner in (None, call["owner"])
        ]
        return as_json({"approvals": [c for c in calls if user_id in (None, c["user_id"])]})

    @app.post("/v1/approvals/{approval_id}")
    async def decide(request: Request, approval_id: str) -> Response:
        caller = require_key(gateway, request)
        answer = validated(_Answer, decode_json(await read_body(request, MAX_SMALL_BODY)))
        call = await gateway.approvals.decide(approval_id, answer.user_id, answer.approve, caller)
        details = {name: call[name] for name in ("trace_id", "user_id", "agent")}
        action: Action = "approve" if answer.approve else "refuse"
        await record_action(store, caller, action, call["tool"], **details, call=approval_id)
        return as_json({"id": approval_id, "approved": answer.approve})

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
        owner = owner_scope(require_key(gateway, request))
        listing = listing.where(
            user_id=user_id, trace_id=trace_id, agent=agent, tool=tool, outcome=outcome, owner=owner
        )
        return as_json(await listing.read("calls", store, AUDIT))
