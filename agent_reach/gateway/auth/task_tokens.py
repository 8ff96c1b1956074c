"""Task tokens, with which an agent calls tools and other agents for its task."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from agent_reach.gateway.cluster.base import Cluster
from agent_reach.gateway.core.job import TaskToken
from agent_reach.protocol.errors import ReachError

_PREFIX = "task-token-"


def issuer_of(token: str) -> str:
    """Returns the id of the issuing replica, or "" if this is not a task token."""
    return token.removeprefix(_PREFIX).partition(".")[0] if token.startswith(_PREFIX) else ""


class TaskTokens:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._by_token: dict[str, TaskToken] = {}
        cluster.handlers["token's user"] = lambda request: self.find_user(request.payload)

    def get(self, token: str) -> TaskToken | None:
        return self._by_token.get(token)

    async def find_user(self, token: str) -> list[str | None]:
        """Returns the user of the token's task in a list, which is empty if it is live nowhere."""
        if found := self._by_token.get(token):
            return [found.job.user_id]
        with suppress(ReachError):
            return list(await self._cluster.call(issuer_of(token), "token's user", token))
        return []

    @contextmanager
    def issue(self, task_token: TaskToken) -> Iterator[None]:
        task_token.secret = f"{_PREFIX}{self._cluster.id}.{os.urandom(20).hex()}"
        self._by_token[task_token.secret] = task_token
        try:
            yield
        except ReachError as error:
            task_token.timed_out = error.code == "AGENT_TIMEOUT"
            if task_token.timed_out and (tool := task_token.awaited_tool):
                error.message = f'Its call of "{tool}" was not approved in time.'
            raise
        finally:
            del self._by_token[task_token.secret]
            task_token.ended = True
            for child in task_token.children:
                child.cancel()
