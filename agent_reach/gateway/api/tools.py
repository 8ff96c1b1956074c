"""The routes of tools: the agent's side, and the grants, approvals and audit of the caller's."""

from typing import Annotated

from fastapi import FastAPI, Query, Request, Response
from pydantic import BaseModel, ConfigDict

from agent_reach.gateway.api.access import admit_caller, as_json, pass_of
from agent_reach.gateway.auth.grants import Grant
from agent_reach.gateway.runtime.gateway import Gateway
from agent_reach.gateway.runtime.tools import audit_log
from agent_reach.protocol.envelope import as_header, decoded
from agent_reach.protocol.errors import ReachError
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
        if right := pass_of(gateway, request):
            lists = {right.agent: gateway.tools.listed(right)}
        else:
            lists = gateway.current.setup.tools
        listed = [
            {"agent": agent, **vars(use)} for agent, own in lists.items() for use in own.values()
        ]
        return as_json({"tools": listed})

    @app.post("/v1/tools/{name:path}")
    async def call(request: Request, name: str) -> Response:
        body = await read_body(request, gateway.config.max_body_bytes)
        if (right := gateway.passes.get(bearer_token(request))) is None:
            raise gateway.tools.refuse_stranger(name, bytes(body))
        request.state.log_fields.update(trace_id=as_header(right.job.trace_id), agent=right.agent)
        output = await gateway.tools.call(right, name, decoded(body or b"{}"))
        return as_json({"status": "succeeded", "output": output, "error": None})

    @app.get("/v1/grants")
    async def grants(request: Request, user_id: str) -> Response:
        admit_caller(gateway, request)
        return as_json({"grants": await gateway.grants.of_user(user_id)})

    @app.api_route("/v1/grants", methods=["POST", "DELETE"])
    async def change_grant(request: Request) -> Response:
        admit_caller(gateway, request)
        body = await read_body(request, _MAX_SMALL_BODY)
        grant = validated(Grant, decoded(body) if body else dict(request.query_params))
        if request.method == "DELETE":
            await gateway.grants.revoke(grant)
        elif grant.tool in gateway.current.setup.tools.get(grant.agent, ()):
            await gateway.grants.give(grant)
        else:
            raise ReachError("TOOL_NOT_FOUND", f'"{grant.agent}" does not list "{grant.tool}".')
        return as_json({"grants": await gateway.grants.of_user(grant.user_id)})

    @app.get("/v1/approvals")
    async def approvals(request: Request, user_id: str | None = None) -> Response:
        admit_caller(gateway, request)
        waiting = await gateway.grants.waiting()
        return as_json({"approvals": [at for at in waiting if user_id in (None, at["user_id"])]})

    @app.post("/v1/approvals/{approval_id}")
    async def decide(request: Request, approval_id: str) -> Response:
        admit_caller(gateway, request)
        given = validated(_Answer, decoded(await read_body(request, _MAX_SMALL_BODY)))
        await gateway.grants.decide(approval_id, given.user_id, given.approve)
        return as_json({"id": approval_id, "approved": given.approve})

    @app.get("/v1/audit")
    async def audit(
        request: Request,
        user_id: str | None = None,
        trace_id: str | None = None,
        before: float = float("inf"),
        limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    ) -> Response:
        admit_caller(gateway, request)
        await gateway.state.flush()
        calls = await audit_log(gateway.state, before, limit, user_id=user_id, trace_id=trace_id)
        return as_json({"calls": calls})
