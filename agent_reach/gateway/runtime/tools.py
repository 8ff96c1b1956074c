"""An agent's call of a tool: checked, approved, audited and sent on."""

import asyncio
import json
import time
from collections.abc import Callable, Iterator
from typing import Any

from pydantic_core import to_json

from agent_reach.gateway.auth.grants import Approval, Grant, Grants
from agent_reach.gateway.config.loader import Setup
from agent_reach.gateway.config.schema import ToolUse
from agent_reach.gateway.core.job import Pass
from agent_reach.gateway.storage.base import State
from agent_reach.gateway.storage.tables import AUDIT
from agent_reach.gateway.telemetry.tracing import Span, Tracer
from agent_reach.gateway.transports.json_client import Courier
from agent_reach.protocol.envelope import new_id
from agent_reach.protocol.errors import ReachError

_USER_KEYS = ("user", "userid", "userids", "users")
_KEPT_OF_A_STRANGER = 1000  # bytes of arguments


class Tools:
    """The configuration of the moment counts, so taking a tool off a list works at once."""

    def __init__(
        self,
        setup: Callable[[], Setup],
        grants: Grants,
        courier: Courier,
        tracer: Tracer,
        state: State,
    ) -> None:
        self._setup, self._grants, self._courier = setup, grants, courier
        self._tracer, self._state = tracer, state

    def listed(self, right: Pass) -> dict[str, ToolUse]:
        scopes = right.job.tool_scopes()
        own = self._setup().tools.get(right.agent, {})
        return {name: use for name, use in own.items() if all(name in scope for scope in scopes)}

    def refuse_stranger(self, name: str, body: bytes) -> ReachError:
        error = _denied("A tool is called with the token of a task that is still running.")
        arguments = to_json(body[:_KEPT_OF_A_STRANGER].decode(errors="replace"))
        call = {"id": new_id("call"), "at": time.time(), "tool": name[:256], "arguments": arguments}
        ending = {"outcome": "denied", "result": to_json(error.to_dict())}
        self._state.put_later(AUDIT, dict.fromkeys(AUDIT.columns) | call | ending)
        return error

    async def close_interrupted(self) -> None:
        for row in await self._state.adopt(AUDIT):
            self._state.put_later(AUDIT, row | {"outcome": "interrupted"})

    async def call(self, right: Pass, name: str, body: Any) -> Any:
        job, context = right.job, right.job.envelope.task.context
        use = self.listed(right).get(name)
        arguments = body.get("arguments", body) if isinstance(body, dict) else body
        entry = {
            "id": new_id("call"),
            "at": time.time(),
            "trace_id": job.trace_id,
            "task_id": job.envelope.task.id,
            "user_id": context.user_id,
            "session_id": context.session_id,
            "agent": right.agent,
            "tool": name[:256],
            "scope": use and use.scope,
        }

        async def audit(outcome: str, result: Any = None) -> None:
            row = {"arguments": to_json(arguments), "outcome": outcome, "result": to_json(result)}
            await self._state.put(AUDIT, entry | row)

        with self._tracer.span("tool", job.trace_id, right.span_id, tool=name[:256]) as span:
            try:
                grant, approval_needed = await self._check(right, name, body, arguments)
                if approval_needed:
                    await audit("awaiting_approval")
                    await self._approved(right, Approval(grant, entry | {"arguments": arguments}))
                await audit("started")  # a call that cannot be audited is not made
                await self._check(right, name, body, arguments)  # time has passed
                result = await self._sent_on(name, entry | {"arguments": arguments}, span)
            except ReachError as error:
                denied = error.code == "TOOL_PERMISSION_DENIED"
                await audit("denied" if denied else "failed", error.to_dict())
                raise
            finally:
                right.tool_ms += 1000 * (time.time() - span.started)
        await audit("succeeded", result)
        return result

    async def _check(self, right: Pass, name: str, body: Any, arguments: Any) -> tuple[Grant, bool]:
        context, use = right.job.envelope.task.context, self.listed(right).get(name)
        if use is None or right.ended:
            raise _denied(f'"{right.agent}" does not have the tool "{name[:256]}" for this task.')
        if not context.user_id:
            raise _denied("The task has no user_id, so nobody can have granted this.")
        claimed = (
            [body["user_id"]]
            if isinstance(body, dict) and body is not arguments and "user_id" in body
            else []
        )
        if use.scope == "user_self":
            claimed += _users_in(arguments)
        if any(str(user) != context.user_id for user in claimed):
            raise _denied("The call names another user than the task's.")
        grant = Grant.model_construct(
            user_id=context.user_id, agent=right.agent, tool=name, session_id=context.session_id
        )
        if not await self._grants.allows(grant):
            raise _denied(f'The user has not granted "{name}" to "{right.agent}".')
        if name not in self._setup().config.tools:
            raise ReachError("TOOL_NOT_FOUND", f'The gateway has no endpoint for "{name}".')
        return grant, use.require_approval

    async def _approved(self, right: Pass, approval: Approval) -> None:
        self._grants.approvals[approval.shown["id"]] = approval
        right.children.add(approval.decided)
        try:
            if not right.ended:
                await asyncio.wait([approval.decided])
        finally:
            del self._grants.approvals[approval.shown["id"]]
        if right.ended or not approval.decided.result():
            raise _denied("The user did not approve this call.")

    async def _sent_on(self, name: str, call: dict[str, Any], span: Span) -> Any:
        config = self._setup().config
        try:
            async with asyncio.timeout(config.timeout_ms / 1000):
                status, result = await self._courier.exchange(
                    config.tools[name].endpoint, call, span.headers(), config
                )
        except TimeoutError:
            raise ReachError("TOOL_FAILED", f'"{name}" did not answer in time.') from None
        except ReachError as error:
            raise ReachError("TOOL_FAILED", f'"{name}": {error.message}') from None
        if status >= 300:
            raise ReachError("TOOL_FAILED", f'"{name}" answered with status {status}.')
        return result


async def audit_log(
    state: State, before: float, limit: int, **wanted: str | None
) -> list[dict[str, Any]]:
    """The newest first."""
    given = {name: value for name, value in wanted.items() if value is not None}
    rows = await state.newest(AUDIT, limit, before, **given)
    return [row | {name: json.loads(row[name]) for name in ("arguments", "result")} for row in rows]


def _users_in(value: Any) -> Iterator[Any]:
    """Whatever stands under a key such as user_id or userId, at any depth."""
    for key, inner in value.items() if isinstance(value, dict) else ():
        if key.lower().replace("_", "").replace("-", "") in _USER_KEYS and inner is not None:
            users = inner if isinstance(inner, list) else [inner]
            yield from (at.get("id", at) if isinstance(at, dict) else at for at in users)
        else:
            yield from _users_in(inner)
    for item in value if isinstance(value, list) else ():
        yield from _users_in(item)


def _denied(message: str) -> ReachError:
    return ReachError("TOOL_PERMISSION_DENIED", message)
