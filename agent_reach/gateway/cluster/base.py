"""The other replicas, as one of them sees them. This one has none."""

import asyncio
import os
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

from agent_reach.protocol.errors import ReachError


class ReplicaGone(ReachError):
    def __init__(self, *, may_have_heard: bool) -> None:
        super().__init__("AGENT_FAILED", "The replica that had this work has gone.")
        self.may_have_heard = may_have_heard


@dataclass(frozen=True)
class Question:
    sender: str
    payload: Any
    emit: Callable[[Any], None]  # tells the sender something ahead of the answer


class Cluster:
    def __init__(self) -> None:
        self.id = os.urandom(6).hex()
        self.others: set[str] = set()
        self.handlers: dict[str, Callable[[Question], Awaitable[Any]]] = {}
        self.on_meeting: list[Callable[[str], None]] = []  # also called again now and then
        self.on_parting: list[Callable[[str], None]] = []

    @property
    def is_reachable(self) -> bool:
        return True

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        yield

    def tell(self, replica: str, name: str, payload: Any) -> None:
        """Messages to one replica arrive in order, if they arrive."""

    async def ask(
        self, replica: str, name: str, payload: Any, on_event: Callable[[Any], None] | None = None
    ) -> Any:
        """What its handler returns. Cancelling this cancels that."""
        raise ReplicaGone(may_have_heard=False)

    async def ask_others(self, name: str, payload: Any) -> list[Any]:
        """The answers of those that are still there."""
        asked = [self.ask(replica, name, payload) for replica in self.others]
        answers = await asyncio.gather(*asked, return_exceptions=True) if asked else []
        return [answer for answer in answers if not isinstance(answer, BaseException)]
