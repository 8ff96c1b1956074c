"""The tokens with which an agent acts for its task."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from agent_reach.gateway.cluster.base import Cluster, Question
from agent_reach.gateway.core.job import Pass
from agent_reach.protocol.errors import ReachError

_PREFIX = "task-token-"


def issuer_of(token: str) -> str:
    """The replica's id, or nothing if this is no task's token."""
    return token.removeprefix(_PREFIX).partition(".")[0] if token.startswith(_PREFIX) else ""


class Passes:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._by_token: dict[str, Pass] = {}
        cluster.handlers["is valid"] = self._is_own

    def get(self, token: str) -> Pass | None:
        return self._by_token.get(token)

    async def is_valid(self, token: str) -> bool:
        """On any replica."""
        with suppress(ReachError):
            return token in self._by_token or bool(
                await self._cluster.ask(issuer_of(token), "is valid", token)
            )
        return False

    async def _is_own(self, question: Question) -> bool:
        return question.payload in self._by_token

    @contextmanager
    def issued(self, right: Pass) -> Iterator[str]:
        token = f"{_PREFIX}{self._cluster.id}.{os.urandom(20).hex()}"
        self._by_token[token] = right
        try:
            yield token
        finally:
            del self._by_token[token]
            right.end()
