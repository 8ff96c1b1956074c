"""What a name from a log, a rule or a request means today, after agents have changed."""

from collections.abc import Iterable, Sequence
from copy import deepcopy
from typing import Protocol


class Described(Protocol):
    """A capability file, or one of a bundle's agents."""

    @property
    def name(self) -> str: ...
    @property
    def aliases(self) -> Sequence[str]: ...
    @property
    def replaces(self) -> Sequence[str]: ...
    @property
    def enabled(self) -> bool: ...


class Labels:
    """Reads names through `aliases`, `replaces` and `enabled`. Any other name stands for itself."""

    def __init__(self, agents: Iterable[Described] = ()) -> None:
        agents = list(agents)
        self._aliases: dict[str, str] = {old: one.name for one in agents for old in one.aliases}
        self._successors: dict[str, tuple[str, ...]] = {}
        self._disabled: set[str] = {one.name for one in agents if not one.enabled}
        for agent in agents:
            for old in agent.replaces:
                self._successors[old] = _distinct((*self._successors.get(old, ()), agent.name))
        self._mentioned = {*self._aliases, *self._successors, *(one.name for one in agents)}

    def after(self, earlier: "Labels") -> "Labels":
        """Return these labels, with what `earlier` says of the names that they do not mention."""
        labels = deepcopy(self)
        labels._mentioned |= earlier._mentioned
        labels._disabled |= earlier._disabled - self._mentioned
        for old in sorted(earlier._aliases.keys() - self._mentioned):
            agent = earlier._aliases[old]
            if agent in labels._successors:
                labels._successors[old] = labels._successors[agent]
            else:
                labels._aliases[old] = labels.current(agent)
        for old in earlier._successors.keys() - self._mentioned:
            groups = map(labels._today, earlier._successors[old])
            labels._successors[old] = _distinct(name for group in groups for name in group)
        return labels

    def without_splits(self) -> "Labels":
        """Return the same labels, but with each split agent still standing for itself."""
        labels = deepcopy(self)
        labels._successors.clear()
        return labels

    def current(self, label: str) -> str:
        """Return the agent that has this alias, or else the label itself."""
        return self._aliases.get(label, label)

    def successors(self, label: str) -> tuple[str, ...]:
        """Return the agents that this one was split into. Its rows need new labels."""
        return self._successors.get(label, ())

    def is_old_name(self, label: str) -> bool:
        return self._today(label) != (label,)

    def is_retired(self, label: str) -> bool:
        return self.current(label) in self._disabled

    def is_available(self, label: str) -> bool:
        """Tell whether a request may still be sent to this agent."""
        return not (self.is_retired(label) or self.successors(label))

    def unavailable(self) -> frozenset[str]:
        """Return every name to which no request may be sent."""
        return frozenset(name for name in self._mentioned if not self.is_available(name))

    def agents_meant(self, names: Iterable[str]) -> set[str]:
        """Read a list of agents that was written earlier. A split agent means all its parts."""
        return {agent for name in names for agent in self._today(name)}

    def aliases_of(self, agent: str) -> tuple[str, ...]:
        return tuple(old for old, today in self._aliases.items() if today == agent)

    def _today(self, name: str) -> tuple[str, ...]:
        return self.successors(name) or (self.current(name),)


def find_conflict(agents: Sequence[Described]) -> tuple[str, str] | None:
    """Return an agent that gives a name a second meaning, and what is wrong with it.

    A name is one agent, or an alias of one, or replaced by some. So there are no chains.
    """
    by_name = {agent.name: agent for agent in agents}
    owners: dict[str, str] = {}
    for agent in agents:
        for old in agent.aliases:
            if (other := by_name.get(old, agent)) is not agent:
                return agent.name, _still_an_agent(other, f'an alias of "{agent.name}"', "aliases")
            if owners.setdefault(old, agent.name) != agent.name:
                return agent.name, (
                    f'"{old}" is an alias of both "{owners[old]}" and "{agent.name}". Keep one. '
                    'If it was split between them, list it under "replaces" in both.'
                )
    for agent in agents:
        for old in agent.replaces:
            if old == agent.name:
                return agent.name, (
                    f'"{old}" replaces itself, so its old rows cannot be told from its new ones. '
                    "Give the part that remains a new name."
                )
            if old in by_name:
                claim = f'replaced by "{agent.name}"'
                return agent.name, _still_an_agent(by_name[old], claim, "replaces")
            if old in owners:
                return agent.name, (
                    f'"{old}" is an alias of "{owners[old]}", and is replaced by "{agent.name}". '
                    'Use "aliases" if one agent takes all its rows, and "replaces" if several do.'
                )
    return None


def _still_an_agent(old: Described, claim: str, key: str) -> str:
    message = f'"{old.name}" is {claim}, and is also an agent. Remove its own description'
    if chained := ", ".join(f'"{name}"' for name in (*old.aliases, *old.replaces)):
        return f'{message}, and list {chained} under "{key}" beside it: names are not chained.'
    return f"{message}, or give the part that remains a new name."


def _distinct(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(names))
