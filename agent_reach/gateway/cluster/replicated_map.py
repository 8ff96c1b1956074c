"""A map that all replicas see. Each entry belongs to one replica and disappears with it."""

import os
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from agent_reach.gateway.cluster.base import Cluster, Holder, ReplicaGone


class ReplicatedMap:
    """Reading is local. The cluster's lock on a key decides between claims of it."""

    def __init__(
        self,
        cluster: Cluster,
        name: str,
        on_change: Callable[[str], None] = lambda key: None,
        is_replaceable: Callable[[Any, Any], bool] = lambda current, claimed: False,
    ) -> None:
        """`is_replaceable(current, claimed)` says if a claim wins over the current value."""
        self._cluster, self._name = cluster, name
        self._on_change, self._is_replaceable = on_change, is_replaceable
        self._local: dict[str, Any] = {}
        self._remote: dict[str, tuple[str, Any]] = {}
        self._claims: dict[str, Holder] = {}  # this replica's, won or still undecided
        cluster.handlers[f"{name} set"] = self._set_remote
        cluster.handlers[f"{name} all"] = self._replace
        cluster.handlers[f"{name} yields"] = self._yields
        cluster.on_join.append(
            lambda replica: cluster.notify(replica, f"{name} all", cluster.id, self._local)
        )
        cluster.on_leave.append(lambda replica: self._replace(replica, {}))

    def get(self, key: str) -> tuple[str, Any] | None:
        """Returns the replica that holds the key, and its value."""
        return (self._cluster.id, self._local[key]) if key in self._local else self._remote.get(key)

    def may_claim(self, key: str, value: Any) -> bool:
        current = self.get(key)
        return current is None or self._is_replaceable(current[1], value)

    async def claim(self, key: str, value: Any) -> bool:
        """Of simultaneous claims of a free key, exactly one succeeds."""
        if not self._yields(key, value):
            return False
        claim = self._claims[key] = Holder(self._cluster.id, os.urandom(6).hex(), value)
        granted = False
        try:
            if await self._lock(key, claim) and self._claims.get(key) is claim:
                self._local[key] = value
                # A holder can still object, in case Redis has lost its lock.
                entry = self._cluster.id, key, value
                granted = all(await self._cluster.call_peers(f"{self._name} set", *entry))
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
                self._cluster.notify(replica, f"{self._name} set", self._cluster.id, key, None)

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
            return bool(
                await self._cluster.call(holder.replica, f"{self._name} yields", key, value)
            )
        return False

    def _yields(self, key: str, value: Any) -> bool:
        current = self._claims[key].value if key in self._claims else self._local.get(key)
        return current is None or self._is_replaceable(current, value)

    def _set_remote(self, sender: str, key: str, value: Any) -> bool:
        if value is None:
            if self._remote.get(key, (None,))[0] == sender:
                del self._remote[key]
        elif key in self._local and not self._is_replaceable(self._local[key], value):
            return False
        else:
            if self._local.pop(key, None) is not None:
                self._claims.pop(key, None)
            self._remote[key] = sender, value
        self._on_change(key)
        return True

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
