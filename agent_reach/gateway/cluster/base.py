"""The interface of a cluster. The base class is a cluster of one replica."""

import asyncio
import inspect
import os
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any, NamedTuple

from agent_reach.protocol.errors import ReachError

OnEvent = Callable[[Any], None]


class ReplicaGone(ReachError):
    def __init__(self, *, may_have_arrived: bool) -> None:
        super().__init__("AGENT_FAILED", "The replica that had this work has gone.")
        self.may_have_arrived = may_have_arrived


class Holder(NamedTuple):
    """Who has a lock, and what for."""

    replica: str
    nonce: str  # this tells one claim from the same replica's next
    value: Any


class Cluster:
    """A call runs a replica's handler of that name, which may be async. Its arguments are JSON."""

    def __init__(self) -> None:
        self.id = os.urandom(6).hex()
        self.peers: set[str] = set()
        self.handlers: dict[str, Callable[..., Any]] = {}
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

    def notify(self, replica: str, name: str, *arguments: Any) -> None:
        """Sends a one-way message. Messages to one replica may be lost, but keep their order."""
        if replica == self.id:
            self.handlers[name](*arguments)

    async def call(
        self, replica: str, name: str, *arguments: Any, on_event: OnEvent | None = None
    ) -> Any:
        """Returns the result of the replica's handler. Cancelling the call cancels the handler.

        With `on_event`, the handler's last argument is a function that sends the caller events.
        """
        if replica != self.id:
            raise ReplicaGone(may_have_arrived=False)
        result = self.handlers[name](*arguments, *filter(None, [on_event]))
        return await result if inspect.isawaitable(result) else result

    async def call_peers(self, name: str, *arguments: Any) -> list[Any]:
        """Returns the results of the peers that answered."""
        calls = [self.call(replica, name, *arguments) for replica in self.peers]
        results = await asyncio.gather(*calls, return_exceptions=True) if calls else []
        return [result for result in results if not isinstance(result, BaseException)]

    async def call_all(self, name: str, *arguments: Any) -> list[Any]:
        """Calls this replica, whose failure is raised, and then its peers."""
        return [
            await self.call(self.id, name, *arguments),
            *await self.call_peers(name, *arguments),
        ]
