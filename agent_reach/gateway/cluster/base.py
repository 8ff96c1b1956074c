"""The interface of a cluster. The base class is a cluster of one replica."""

import asyncio
import os
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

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


class Holder(NamedTuple):
    """Who has a lock, and what for."""

    replica: str
    nonce: str  # this tells one claim from the same replica's next
    value: Any

    @classmethod
    def new(cls, replica: str, value: Any) -> "Holder":
        return cls(replica, os.urandom(6).hex(), value)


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

    async def lock(self, name: str, claim: Holder, evict: Holder | None = None) -> Holder | None:
        """Takes a lock that is free, a dead replica's or `evict`'s. Else returns its holder."""
        return None

    def unlock(self, name: str, claim: Holder) -> None:
        """Frees the lock soon, if it is still this claim's."""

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
