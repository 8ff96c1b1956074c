"""The proxy that checks, audits and forwards an agent's tool calls."""

import asyncio
import json
import time
from collections.abc import Iterator
from typing import Any

from pydantic_core import to_json

from agent_reach.gateway.auth.grants import Grant, Grants
from agent_reach.gateway.config.schema import ToolUse, as_list
from agent_reach.gateway.config.watcher import WatchedConfig
from agent_reach.gateway.core.job import TaskToken
from agent_reach.gateway.storage.base import StateStore
from agent_reach.gateway.storage.tables import AUDIT
from agent_reach.gateway.telemetry.tracing import Span, Tracer
from agent_reach.gateway.transports.json_client import JsonClient
from agent_reach.protocol.envelope import new_id
from agent_reach.protocol.errors import ReachError

_USER_KEYS = ("user", "userid", "userids", "users")
_MAX_UNAUTHENTICATED_BYTES = 1000  # the audit log stores only so much of such a call


class ToolProxy:
    """The proxy reads the current configuration, so a tool taken off a list is denied at once."""

    def __init__(
        self,
        watched: WatchedConfig,
        grants: Grants,
        client: JsonClient,
        tracer: Tracer,
        store: StateStore,
    ) -> None:
        self._watched, self._grants, self._client = watched, grants, client
        self._tracer, self._store = tracer, store

    def permissions(self, token: TaskToken) -> dict[str, ToolUse]:
        listed = self._watched.value.tools.get(token.agent, {})
        return {name: use for name, use in listed.items() if token.job.allows_tool(name)}

    def deny_unauthenticated(self, name: str, body: bytes) -> ReachError:
        error = _denied("A tool is called with the token of a task that is still running.")
        arguments = to_json(body[:_MAX_UNAUTHENTICATED_BYTES].decode(errors="replace"))
        call = {"id": new_id("call"), "at": time.time(), "tool": name[:256], "arguments": arguments}
        outcome = {"outcome": "denied", "result": to_json(error.to_dict())}
        self._store.put_later(AUDIT, dict.fromkeys(AUDIT.columns) | call | outcome)
        return error

    async def close_interrupted(self) -> None:
        for row in await self._store.adopt(AUDIT):
            self._store.put_later(AUDIT, row | {"outcome": "interrupted"})

    async def call(self, token: TaskToken, name: str, body: Any) -> Any:
        job, context = token.job, token.job.envelope.task.context
        permission = self.permissions(token).get(name)
        arguments = body.get("arguments", body) if isinstance(body, dict) else body
        entry = {
            "id": new_id("call"),
            "at": time.time(),
            "trace_id": job.trace_id,
            "task_id": job.envelope.task.id,
            "user_id": context.user_id,
            "session_id": context.session_id,
            "agent": token.agent,
            "tool": name[:256],
            "scope": permission and permission.scope,
            "arguments": arguments,
        }

        async def audit(outcome: str, result: Any = None) -> None:
            row = {"arguments": to_json(arguments), "outcome": outcome, "result": to_json(result)}
            await self._store.put(AUDIT, entry | row)

        with self._tracer.span("tool", job.trace_id, token.span_id, tool=name[:256]) as span:
            try:
                grant, approval_needed = await self._check(token, name, body, arguments)
                if approval_needed:
                    await audit("awaiting_approval")
                    if not await self._grants.await_approval(token, grant, entry):
                        raise _denied("The user did not approve this call.")
                await audit("started")  # a call that cannot be audited is not made
                await self._check(token, name, body, arguments)  # a grant may have been revoked
                result = await self._forward(name, entry, span)
            except ReachError as error:
                denied = error.code == "TOOL_PERMISSION_DENIED"
                await audit("denied" if denied else "failed", error.to_dict())
                raise
            finally:
                token.tool_ms += 1000 * (time.time() - span.started)
        await audit("succeeded", result)
        return result

    async def _check(
        self, token: TaskToken, name: str, body: Any, arguments: Any
    ) -> tuple[Grant, bool]:
        """Returns the grant that allows the call, and whether the user must also approve it."""
        context, permission = token.job.envelope.task.context, self.permissions(token).get(name)
        if permission is None or token.ended:
            raise _denied(f'"{token.agent}" does not have the tool "{name[:256]}" for this task.')
        if not context.user_id:
            raise _denied("The task has no user_id, so nobody can have granted this.")
        names_user = isinstance(body, dict) and body is not arguments and "user_id" in body
        claimed = [body["user_id"]] if names_user else []
        if permission.scope == "user_self":
            claimed += _users_in(arguments)
        if any(str(user) != context.user_id for user in claimed):
            raise _denied("The call names another user than the task's.")
        grant = Grant.model_construct(
            user_id=context.user_id, agent=token.agent, tool=name, session_id=context.session_id
        )
        if not await self._grants.allows(grant):
            raise _denied(f'The user has not granted "{name}" to "{token.agent}".')
        if name not in self._watched.value.config.tools:
            raise ReachError("TOOL_NOT_FOUND", f'The gateway has no endpoint for "{name}".')
        return grant, permission.require_approval

    async def _forward(self, name: str, call: dict[str, Any], span: Span) -> Any:
        config = self._watched.value.config
        url = config.tools[name].endpoint
        try:
            async with asyncio.timeout(config.timeout_ms / 1000):
                status, result = await self._client.request(url, call, span.headers(), config)
        except TimeoutError:
            raise ReachError("TOOL_FAILED", f'"{name}" did not answer in time.') from None
        except ReachError as error:
            raise ReachError("TOOL_FAILED", f'"{name}": {error.message}') from None
        if status >= 300:
            raise ReachError("TOOL_FAILED", f'"{name}" answered with status {status}.')
        return result


async def audit_log(
    store: StateStore, before: float, limit: int, **filters: str | None
) -> list[dict[str, Any]]:
    """Returns audited calls, the newest first."""
    present = {name: value for name, value in filters.items() if value is not None}
    rows = await store.newest(AUDIT, limit, before, **present)
    return [row | {name: json.loads(row[name]) for name in ("arguments", "result")} for row in rows]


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


def _denied(message: str) -> ReachError:
    return ReachError("TOOL_PERMISSION_DENIED", message)
