"""A map whose entries each belong to one replica, go with it, and are known to all."""

from collections.abc import Callable
from typing import Any

from agent_reach.gateway.cluster.base import Cluster, Question


class Mirror:
    def __init__(
        self,
        cluster: Cluster,
        name: str,
        on_change: Callable[[str], None] = lambda key: None,
        gives_way: Callable[[Any, Any], bool] = lambda held, claimed: False,
    ) -> None:
        """`gives_way` says whether an entry yields to a claim of its key."""
        self._cluster, self._name = cluster, name
        self._on_change, self._gives_way = on_change, gives_way
        self._own: dict[str, Any] = {}
        self._foreign: dict[str, tuple[str, Any]] = {}
        cluster.handlers |= {f"{name} set": self._on_set, f"{name} all": self._on_all}
        cluster.on_meeting.append(lambda replica: cluster.tell(replica, f"{name} all", self._own))
        cluster.on_parting.append(lambda replica: self._replace(replica, {}))

    def get(self, key: str) -> tuple[str, Any] | None:
        """The replica that holds it, and its value."""
        return (self._cluster.id, self._own[key]) if key in self._own else self._foreign.get(key)

    def may_claim(self, key: str, value: Any) -> bool:
        held = self.get(key)
        return held is None or self._gives_way(held[1], value)

    async def claim(self, key: str, value: Any) -> bool:
        """Two that claim a key at the same moment may both be refused, but never both get it."""
        if key in self._own and not self._gives_way(self._own[key], value):
            return False
        self._own[key] = value
        granted = False
        try:
            granted = all(await self._cluster.ask_others(f"{self._name} set", [key, value]))
        finally:
            if not granted:
                self.release(key, value)
        self._on_change(key)
        return granted

    def release(self, key: str, value: Any) -> None:
        """Unless a later claim has taken its place."""
        if self._own.get(key) is value:
            del self._own[key]
            self._on_change(key)
            for replica in self._cluster.others:
                self._cluster.tell(replica, f"{self._name} set", [key, None])

    async def _on_set(self, question: Question) -> bool:
        key, value = question.payload
        if value is None:
            if self._foreign.get(key, (None,))[0] == question.sender:
                del self._foreign[key]
        elif key in self._own and not self._gives_way(self._own[key], value):
            return False
        else:
            self._own.pop(key, None)
            self._foreign[key] = question.sender, value
        self._on_change(key)
        return True

    async def _on_all(self, question: Question) -> None:
        self._replace(question.sender, question.payload)

    def _replace(self, replica: str, entries: dict[str, Any]) -> None:
        before = {key: value for key, (holder, value) in self._foreign.items() if holder == replica}
        for key in before.keys() | entries.keys():
            if key not in entries:
                del self._foreign[key]
            elif before.get(key) != entries[key]:
                self._foreign[key] = replica, entries[key]
            else:
                continue
            self._on_change(key)
