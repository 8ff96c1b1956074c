"""Task tokens, with which an agent calls tools and other agents for its task."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from agent_reach.gateway.cluster.base import Cluster, RpcRequest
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
        cluster.handlers["is valid"] = self._is_own

    def get(self, token: str) -> TaskToken | None:
        return self._by_token.get(token)

    async def is_valid(self, token: str) -> bool:
        """Returns whether the token is live on any replica."""
        if token in self._by_token:
            return True
        with suppress(ReachError):
            return bool(await self._cluster.call(issuer_of(token), "is valid", token))
        return False

    async def _is_own(self, request: RpcRequest) -> bool:
        return request.payload in self._by_token

    @contextmanager
    def issue(self, task_token: TaskToken) -> Iterator[str]:
        token = f"{_PREFIX}{self._cluster.id}.{os.urandom(20).hex()}"
        self._by_token[token] = task_token
        try:
            yield token
        except ReachError as error:
            task_token.timed_out = error.code == "AGENT_TIMEOUT"
            raise
        finally:
            del self._by_token[token]
            task_token.ended = True
            for child in task_token.children:
                child.cancel()
