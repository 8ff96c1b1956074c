"""A map that all replicas see. Each entry belongs to one replica and disappears with it."""

from collections.abc import Callable
from typing import Any

from agent_reach.gateway.cluster.base import Cluster, RpcRequest


class ReplicatedMap:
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
        cluster.handlers |= {f"{name} set": self._on_set, f"{name} all": self._on_sync}
        cluster.on_join.append(lambda replica: cluster.notify(replica, f"{name} all", self._local))
        cluster.on_leave.append(lambda replica: self._replace(replica, {}))

    def get(self, key: str) -> tuple[str, Any] | None:
        """Returns the replica that holds the key, and its value."""
        return (self._cluster.id, self._local[key]) if key in self._local else self._remote.get(key)

    def may_claim(self, key: str, value: Any) -> bool:
        held = self.get(key)
        return held is None or self._is_replaceable(held[1], value)

    async def claim(self, key: str, value: Any) -> bool:
        """Two simultaneous claims of a key may both fail, but they never both succeed."""
        if key in self._local and not self._is_replaceable(self._local[key], value):
            return False
        self._local[key] = value
        granted = False
        try:
            granted = all(await self._cluster.broadcast(f"{self._name} set", [key, value]))
        finally:
            if not granted:
                self.release(key, value)
        self._on_change(key)
        return granted

    def release(self, key: str, value: Any) -> None:
        """Removes the entry, unless a later claim has replaced it."""
        if self._local.get(key) is value:
            del self._local[key]
            self._on_change(key)
            for replica in self._cluster.peers:
                self._cluster.notify(replica, f"{self._name} set", [key, None])

    async def _on_set(self, request: RpcRequest) -> bool:
        key, value = request.payload
        if value is None:
            if self._remote.get(key, (None,))[0] == request.sender:
                del self._remote[key]
        elif key in self._local and not self._is_replaceable(self._local[key], value):
            return False
        else:
            self._local.pop(key, None)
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
