"""The interface of a cluster. The base class is a cluster of one replica."""

import asyncio
import os
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

from agent_reach.protocol.errors import ReachError


class ReplicaGone(ReachError):
    def __init__(self, *, may_have_arrived: bool) -> None:
        super().__init__("AGENT_FAILED", "The replica that had this work has gone.")
        self.may_have_arrived = may_have_arrived


@dataclass(frozen=True)
class RpcRequest:
    sender: str
    payload: Any
    emit: Callable[[Any], None]  # sends the caller an event ahead of the result


class Cluster:
    def __init__(self) -> None:
        self.id = os.urandom(6).hex()
        self.peers: set[str] = set()
        self.handlers: dict[str, Callable[[RpcRequest], Awaitable[Any]]] = {}
        self.on_join: list[Callable[[str], None]] = []  # these also run at each resync
        self.on_leave: list[Callable[[str], None]] = []

    @property
    def is_reachable(self) -> bool:
        return True

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        yield

    def notify(self, replica: str, name: str, payload: Any) -> None:
        """Sends a one-way message. Messages to one replica may be lost, but keep their order."""

    async def call(
        self, replica: str, name: str, payload: Any, on_event: Callable[[Any], None] | None = None
    ) -> Any:
        """Returns the result of the replica's handler. Cancelling the call cancels the handler."""
        raise ReplicaGone(may_have_arrived=False)

    async def broadcast(self, name: str, payload: Any) -> list[Any]:
        """Calls every peer, and returns the results of those that answered."""
        calls = [self.call(replica, name, payload) for replica in self.peers]
        results = await asyncio.gather(*calls, return_exceptions=True) if calls else []
        return [result for result in results if not isinstance(result, BaseException)]
