"""Agents that are added to a trained model from their capability files, with no training."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from router_model.agents.capabilities import Capability
from router_model.bundle.contents import Agent, Bundle, Example, agent_thresholds
from router_model.model.arrays import Floats, Integers
from router_model.model.fast_path import agents_near
from router_model.model.head import Head, mean_directions
from router_model.model.spelling import MENDABLE
from router_model.text.normalisation import normalise

MAX_ADDED = 2000

_MAX_TEXTS = 48  # of a file, so that adding it takes well under a second
_MAX_DECLINED = 12
_MAX_CHARACTERS = 500
# A few texts lie further apart than an agent's learned requests do. On validation rows, this
# much made up for most of that, and took under 1% of the trained agents' requests.
_HEAD_START = 0.15


@dataclass(frozen=True)
class _Added:
    texts: list[str]
    vectors: Floats
    declined: Floats


class Overlay:
    """It remembers the vectors, so that one more agent costs only its own texts."""

    def __init__(self, bundle: Bundle) -> None:
        self._bundle = bundle
        self._known: dict[Capability, _Added] = {}

    def over(self, capabilities: Iterable[Capability]) -> Bundle:
        """An agent that the model was trained on stays as it is."""
        bundle, model = self._bundle, self._bundle.model
        trained = {agent.name for agent in bundle.agents}
        files = sorted(
            (at for at in capabilities if at.name not in trained), key=lambda at: at.name
        )
        self._known = {file: self._known.get(file) or self._embedded(file) for file in files}
        if not (added := list(self._known.values())):
            return bundle
        texts = [text for one in added for text in one.texts]
        newcomers = np.vstack([one.vectors for one in added])
        head = _extended(model.head, added, newcomers)
        jargon = (word for text in texts for word in MENDABLE.findall(normalise(text)))
        model = replace(
            model.barring(agents_near(newcomers, head)),
            head=head,
            vocabulary=tuple(dict.fromkeys((*model.vocabulary, *jargon))),
        )
        agents = (
            *bundle.agents,
            *(Agent(at.name, at.description, 0, at.threshold) for at in files),
        )
        return replace(
            bundle,
            model=model,
            agents=agents,
            examples=(*bundle.examples, *(Example("capability_file", text) for text in texts)),
            policy=replace(bundle.policy, agent_thresholds=agent_thresholds(agents)),
        )

    def _embedded(self, file: Capability) -> _Added:
        def vectors(texts: Iterable[str]) -> Floats:
            found = [model.encoder.embed(normalise(text[:_MAX_CHARACTERS])) for text in texts]
            return np.array(found, np.float32).reshape(-1, model.head.centres.shape[1])

        model = self._bundle.model
        texts = list(dict.fromkeys((*file.statements[: _MAX_TEXTS // 2], *file.examples)))
        texts = texts[:_MAX_TEXTS] or [file.spoken_name]
        return _Added(texts, vectors(texts), vectors(file.not_good_at[:_MAX_DECLINED]))


def _extended(head: Head, added: list[_Added], examples: Floats) -> Head:
    def owners(counts: Iterable[int]) -> Integers:
        return np.repeat(len(head.centres) + np.arange(len(added)), list(counts))

    agents = owners(len(one.vectors) for one in added)
    centres = mean_directions(examples, agents - len(head.centres), len(added))
    head_starts = [_HEAD_START] * len(added)
    shares = np.broadcast_to(head.example_shares, len(head.centres))
    return replace(
        head,
        centres=np.vstack([head.centres, centres]),
        head_starts=np.append(head.head_starts, head_starts).astype(np.float32),
        example_shares=np.append(shares, [0.5] * len(added)).astype(np.float32),
        examples=np.vstack([head.examples, examples]),
        example_agents=np.append(head.example_agents, agents),
        declined=np.vstack([head.declined, *(one.declined for one in added)]),
        declined_agents=np.append(head.declined_agents, owners(len(at.declined) for at in added)),
    )
