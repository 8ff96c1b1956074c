"""The proxy that checks, audits and forwards an agent's tool calls."""

import asyncio
import json
import time
from collections.abc import Iterator
from typing import Any

from pydantic_core import to_json

from agent_reach.gateway.auth.consent import Approvals, Grant, Grants, Resolution
from agent_reach.gateway.config.loader import WatchedConfig
from agent_reach.gateway.config.schema import ToolUse, as_list
from agent_reach.gateway.core.job import Job, TaskToken
from agent_reach.gateway.storage.base import PAGE_ROWS, Query, StateStore
from agent_reach.gateway.storage.tables import ANONYMOUS, AUDIT, Row
from agent_reach.gateway.telemetry.tracing import Span, Tracer
from agent_reach.gateway.transports.json_client import JsonClient
from agent_reach.protocol.envelope import new_id
from agent_reach.protocol.errors import ReachError
from server_platform.sqlite_file import StoreUnavailable

_USER_KEYS = ("user", "userid", "userids", "users")
# An agent must hear "stop" before its call fails. Else its SDK keeps that failure as the task's
# result, and gives it again when the task is delivered after the restart.
_STOP_FIRST_S = 1
# For each end of a wait other than approval: what the agent is told, and the call's outcome.
_UNAPPROVED = {
    "refused": ("The user did not approve this call.", "denied"),
    "revoked": ("The grant was revoked while this call waited for approval.", "denied"),
    "timed_out": ("Nobody decided on this call before its task's time ran out.", "timed_out"),
    "cancelled": ("The task ended while this call waited for approval.", "cancelled"),
    "interrupted": ("The gateway stopped while this call waited for approval.", "interrupted"),
}
# Of calls with no valid token, so many rows are kept in each period, and so much of each body.
_MAX_ROWS, _MAX_BYTES = 20, 1000
_PERIOD_S = 3600


class _Denied(ReachError):
    def __init__(self, message: str, outcome: str = "denied") -> None:
        is_gateways_fault = outcome == "interrupted"
        super().__init__("TOOL_FAILED" if is_gateways_fault else "TOOL_PERMISSION_DENIED", message)
        self.outcome = outcome


class ToolProxy:
    """The proxy reads the current configuration, so a tool taken off a list is denied at once."""

    def __init__(
        self,
        watched: WatchedConfig,
        grants: Grants,
        approvals: Approvals,
        client: JsonClient,
        tracer: Tracer,
        store: StateStore,
    ) -> None:
        self._watched, self._grants, self._client = watched, grants, client
        self._approvals, self._tracer, self._store = approvals, tracer, store
        self.anonymous = AnonymousCalls(store)

    def permissions(self, token: TaskToken) -> dict[str, ToolUse]:
        listed = self._watched.value.tools.get(token.agent, {})
        return {name: use for name, use in listed.items() if token.job.allows_tool(name)}

    async def close_interrupted(self) -> None:
        for row in await self._store.adopt(AUDIT):
            self._store.put_later(AUDIT, row | {"outcome": "interrupted"})

    async def call(self, token: TaskToken, name: str, body: Any) -> Any:
        job, context = token.job, token.job.task.context
        permission = self.permissions(token).get(name)
        arguments = body.get("arguments", body) if isinstance(body, dict) else body
        entry: Row = {
            "id": new_id("call"),
            "at": time.time(),
            "trace_id": job.trace_id,
            "task_id": job.task.id,
            "user_id": context.user_id,
            "session_id": context.session_id,
            "agent": token.agent,
            "tool": name[:256],
            "scope": permission and permission.scope,
            "arguments": arguments,
        }
        resolution: Resolution | None = None

        def row(outcome: str, result: Any = None) -> Row:
            approval = resolution and to_json(resolution)
            texts = {"arguments": to_json(arguments), "result": to_json(result)}
            state = {"outcome": outcome, "approval": approval, "kept_since": entry["at"]}
            return entry | texts | state | {"owner": job.owner}

        with self._tracer.span("tool", job, token.span_id, tool=name[:256]) as span:
            try:
                grant, approval_needed = await self._check(token, name, body, arguments)
                if approval_needed:
                    await self._store.put(AUDIT, waiting := row("awaiting_approval"))
                    earlier = await self._sent_before(job, waiting)
                    shown = {"owner": job.owner, "sent_before": earlier}
                    resolution = await self._approvals.wait(token, grant, entry | shown)
                    span.attributes["approval"] = resolution.decision
                    if resolution.decision != "approved":
                        raise _Denied(*_UNAPPROVED[resolution.decision])
                await self._store.put(AUDIT, row("started"))  # no call is made without its row
                await self._check(token, name, body, arguments)  # a grant may have been revoked
                result = await self._forward(name, entry, span)
            except ReachError as error:
                outcome = error.outcome if isinstance(error, _Denied) else "failed"
                await self._store.put_eventually(AUDIT, row(outcome, error.to_dict()))
                if outcome == "interrupted":
                    await asyncio.sleep(_STOP_FIRST_S)
                raise
            except (asyncio.CancelledError, StoreUnavailable):
                self._store.put_later(AUDIT, row("interrupted"))
                raise
            finally:
                token.tool_ms += 1000 * (time.time() - span.started)
        await self._store.put_eventually(AUDIT, row("succeeded", result))
        return result

    async def _sent_before(self, job: Job, call: Row) -> dict[str, Any] | None:
        """A task that is delivered again repeats its calls, and the tool may already have acted."""
        while job.caller:
            job = job.caller.job
        names = "trace_id", "user_id", "tool", "arguments", "owner"
        same = {name: call[name] for name in names if call[name]}
        for row in await self._store.newest(AUDIT, PAGE_ROWS, Query(same, since=job.accepted)):
            if row["approval"] and json.loads(row["approval"])["decision"] == "approved":
                return {name: row[name] for name in ("id", "at", "outcome")}
        return None

    async def _check(
        self, token: TaskToken, name: str, body: Any, arguments: Any
    ) -> tuple[Grant, bool]:
        """Returns the grant that allows the call, and whether the user must also approve it."""
        context, permission = token.job.task.context, self.permissions(token).get(name)
        if permission is None or token.ended:
            raise _Denied(f'"{token.agent}" does not have the tool "{name[:256]}" for this task.')
        if not context.user_id:
            raise _Denied("The task has no user_id, so nobody can have granted this.")
        names_user = isinstance(body, dict) and body is not arguments and "user_id" in body
        claimed = [body["user_id"]] if names_user else []
        if permission.scope == "user_self":
            claimed += _users_in(arguments)
        if any(str(user) != context.user_id for user in claimed):
            raise _Denied("The call names another user than the task's.")
        grant = Grant.model_construct(
            user_id=context.user_id, agent=token.agent, tool=name, session_id=context.session_id
        )
        if not await self._grants.allows(grant, token.job.owner):
            raise _Denied(f'The user has not granted "{name}" to "{token.agent}".')
        if name not in self._watched.value.config.tools:
            raise ReachError("TOOL_NOT_FOUND", f'The gateway has no endpoint for "{name}".')
        return grant, permission.require_approval

    async def _forward(self, name: str, call: dict[str, Any], span: Span) -> Any:
        config = self._watched.value.config
        url, limit = config.tools[name].endpoint, config.max_inline_bytes
        try:
            async with asyncio.timeout(config.timeout_ms / 1000):
                status, result = await self._client.request(url, call, span.headers(), limit)
        except TimeoutError:
            raise ReachError("TOOL_FAILED", f'"{name}" did not answer in time.') from None
        except ReachError as error:
            raise ReachError("TOOL_FAILED", f'"{name}": {error.message}') from None
        if status >= 300:
            raise ReachError("TOOL_FAILED", f'"{name}" answered with status {status}.')
        return result


def _users_in(value: Any) -> Iterator[Any]:
    """Yields every value under a key such as user_id or userId, at any depth."""
    for key, inner in value.items() if isinstance(value, dict) else ():
        if key.lower().replace("_", "").replace("-", "") in _USER_KEYS and inner is not None:
            for user in as_list(inner):
                yield user.get("id", user) if isinstance(user, dict) else user
        else:
            yield from _users_in(inner)
    for item in value if isinstance(value, list) else ():
        yield from _users_in(item)


class AnonymousCalls:
    """A period's first calls get a row each, and the last of those rows counts the rest."""

    def __init__(self, store: StateStore) -> None:
        self._store = store
        self._period_end, self._count = 0.0, 0
        self._last: Row = {}

    def deny(self, tool: str, body: bytes | bytearray) -> ReachError:
        error = _Denied("A tool call needs the token of a task that is still running.")
        if time.monotonic() >= self._period_end:
            self._period_end, self._count = time.monotonic() + _PERIOD_S, 0
        self._count += 1
        if (unrecorded := self._count - _MAX_ROWS) > 0:
            result = to_json(error.to_dict() | {"unrecorded": unrecorded})
            self._last = self._last | {"result": result}
        else:
            self._last = dict.fromkeys(AUDIT.columns) | {
                "id": ANONYMOUS + new_id("call"),
                "at": time.time(),
                "kept_since": time.time(),
                "tool": tool[:256],
                "arguments": to_json(body[:_MAX_BYTES].decode(errors="replace")),
                "outcome": "denied",
                "result": to_json(error.to_dict()),
            }
        self._store.put_later(AUDIT, self._last)
        return error
