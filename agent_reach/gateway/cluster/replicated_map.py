"""A map that all replicas see. Each entry belongs to one replica and disappears with it."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from agent_reach.gateway.cluster.base import Cluster, Holder, ReplicaGone, RpcRequest


class ReplicatedMap:
    """Reading is local. The cluster's lock on a key decides between claims of it."""

    def __init__(
        self,
        cluster: Cluster,
        name: str,
        on_change: Callable[[str], None] = lambda key: None,
        is_replaceable: Callable[[Any, Any], bool] = lambda held, claimed: False,
    ) -> None:
        """`is_replaceable` takes a held value and a claimed one, and says if the claim wins."""
        self._cluster, self._name = cluster, name
        self._on_change, self._is_replaceable = on_change, is_replaceable
        self._local: dict[str, Any] = {}
        self._remote: dict[str, tuple[str, Any]] = {}
        self._claims: dict[str, Holder] = {}  # this replica's, won or still undecided
        cluster.handlers |= {
            f"{name} set": self._on_set,
            f"{name} all": self._on_sync,
            f"{name} yields": self._on_yields,
        }
        cluster.on_join.append(lambda replica: cluster.notify(replica, f"{name} all", self._local))
        cluster.on_leave.append(lambda replica: self._replace(replica, {}))

    def get(self, key: str) -> tuple[str, Any] | None:
        """Returns the replica that holds the key, and its value."""
        return (self._cluster.id, self._local[key]) if key in self._local else self._remote.get(key)

    def may_claim(self, key: str, value: Any) -> bool:
        held = self.get(key)
        return held is None or self._is_replaceable(held[1], value)

    async def claim(self, key: str, value: Any) -> bool:
        """Of simultaneous claims of a free key, exactly one succeeds."""
        if not self._yields(key, value):
            return False
        claim = self._claims[key] = Holder.new(self._cluster.id, value)
        granted = False
        try:
            if await self._lock(key, claim) and self._claims.get(key) is claim:
                self._local[key] = value
                # A holder can still object, in case Redis has lost its lock.
                granted = all(await self._cluster.broadcast(f"{self._name} set", [key, value]))
        finally:
            if not granted:
                self.release(key, value)
        self._on_change(key)
        return granted

    def release(self, key: str, value: Any) -> None:
        """Removes the entry, unless a later claim has replaced it."""
        if (claim := self._claims.get(key)) and claim.value is value:
            self._cluster.unlock(f"{self._name}:{key}", self._claims.pop(key))
        if self._local.get(key) is value:
            del self._local[key]
            self._on_change(key)
            for replica in self._cluster.peers:
                self._cluster.notify(replica, f"{self._name} set", [key, None])

    async def _lock(self, key: str, claim: Holder) -> bool:
        holder = None
        while holder := await self._cluster.lock(f"{self._name}:{key}", claim, evict=holder):
            if not await self._may_evict(key, holder, claim.value):
                return False
        return True

    async def _may_evict(self, key: str, holder: Holder, value: Any) -> bool:
        """A lock outlasts its entry for a moment, or if Redis was down, so its holder is asked."""
        if holder.replica == self._cluster.id or self._is_replaceable(holder.value, value):
            return True
        with suppress(ReplicaGone):
            question = f"{self._name} yields"
            return bool(await self._cluster.call(holder.replica, question, [key, value]))
        return False

    def _yields(self, key: str, value: Any) -> bool:
        held = self._claims[key].value if key in self._claims else self._local.get(key)
        return held is None or self._is_replaceable(held, value)

    async def _on_yields(self, request: RpcRequest) -> bool:
        return self._yields(*request.payload)

    async def _on_set(self, request: RpcRequest) -> bool:
        key, value = request.payload
        if value is None:
            if self._remote.get(key, (None,))[0] == request.sender:
                del self._remote[key]
        elif key in self._local and not self._is_replaceable(self._local[key], value):
            return False
        else:
            if self._local.pop(key, None) is not None:
                self._claims.pop(key, None)
            self._remote[key] = request.sender, value
        self._on_change(key)
        return True

    async def _on_sync(self, request: RpcRequest) -> None:
        self._replace(request.sender, request.payload)

    def _replace(self, replica: str, entries: dict[str, Any]) -> None:
        before = {key: value for key, (holder, value) in self._remote.items() if holder == replica}
        for key in before.keys() | entries.keys():
            if key not in entries:
                del self._remote[key]
            elif before.get(key) != entries[key]:
                self._remote[key] = replica, entries[key]
            else:
                continue
            self._on_change(key)
