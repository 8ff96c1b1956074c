"""A trained model after its agents have been renamed, merged, split or retired."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from router_model.agents.capabilities import Capability
from router_model.agents.labels import Labels
from router_model.bundle.contents import Agent, Bundle, agent_thresholds
from router_model.model.arrays import Floats


def in_effect(
    files: Sequence[Capability], added: Iterable[Capability], trained: Labels
) -> list[Capability]:
    """Join a team's capability files with those that were sent to a running router.

    Agents send their own when they connect, so what is sent can take an agent out of service, but
    cannot bring back a name that the files or the model have retired, nor change a file.
    """
    labels, described = Labels(files).after(trained), {file.name: file for file in files}
    taken = {name for file in files for name in (file.name, *file.aliases, *file.replaces)}
    for sent in added:
        if not labels.is_old_name(sent.name):
            file = described.get(sent.name) or replace(
                sent,
                aliases=tuple(name for name in sent.aliases if name not in taken),
                replaces=tuple(name for name in sent.replaces if name not in taken),
            )
            enabled = sent.enabled and not labels.is_retired(sent.name)
            described[sent.name] = replace(file, enabled=enabled)
    return list(described.values())


def renamed(bundle: Bundle, labels: Labels) -> Bundle:
    """Return the same model, which answers with the names that `labels` give its agents today.

    Merged agents keep their places in the model's scores, so one name may stand more than once.
    """
    labels = labels.after(bundle.policy.labels)
    parts = defaultdict(list)
    for agent in bundle.agents:
        parts[labels.current(agent.name)].append(agent)
    merged = {name: _merged(name, own, labels) for name, own in parts.items()}
    agents = tuple(merged[labels.current(agent.name)] for agent in bundle.agents)
    policy = replace(bundle.policy, labels=labels, agent_thresholds=agent_thresholds(agents))
    return replace(bundle, agents=agents, policy=policy)


def _merged(name: str, parts: Sequence[Agent], labels: Labels) -> Agent:
    """A risky part makes the whole risky, so the highest threshold holds."""
    thresholds = [part.threshold for part in parts if part.threshold is not None]
    return replace(
        next((part for part in parts if part.name == name), parts[0]),
        name=name,
        rows=sum(part.rows for part in parts),
        threshold=max(thresholds, default=None),
        aliases=labels.aliases_of(name),
        enabled=labels.is_available(name),
    )


class Regrouping:
    """From the probabilities of a model's classes to those of the agents of today."""

    def __init__(self, classes: Sequence[str], labels: Labels) -> None:
        self.names = list(dict.fromkeys(classes))
        index = {name: index for index, name in enumerate(self.names)}
        self._agent_of_class = np.array([index[name] for name in classes])
        self._splits = {
            index[name]: [index[part] for part in parts]
            for name in self.names
            if (parts := labels.successors(name)) and set(parts) <= index.keys()
        }

    def __call__(self, probabilities: Floats) -> Floats:
        """Merged agents add up. A split agent's parts share what it gets, by their own odds."""
        summed = np.bincount(self._agent_of_class, probabilities).astype(float, copy=False)
        shared = summed.copy()
        for whole, parts in self._splits.items():
            if total := summed[parts].sum():
                shared[parts] += summed[whole] * summed[parts] / total
                shared[whole] = 0
        return shared
