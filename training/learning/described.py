"""Centres for agents that have a description and no requests."""

import numpy as np

from router_model.arrays import Floats, Integers

_MANY_AGENTS = 20  # from about so many, what they have in common is mere style
_MANY_TEXTS = 1000
_OWN_PART = 0.7  # of an agent's direction is taken out of its texts to see how they vary
_DAMPING = 4.0


def mean_directions(embeddings: Floats, agents: Integers, agent_count: int) -> Floats:
    """The mean of each agent's embeddings, at unit length. Every agent must have one."""
    means = np.zeros((agent_count, embeddings.shape[1]), embeddings.dtype)
    np.add.at(means, agents, embeddings)
    return _unit(means)


def distinctive(centres: Floats, embeddings: Floats, agents: Integers) -> Floats:
    """Turn each centre away from what all descriptions share, and from mere changes of wording.

    `embeddings` are of the descriptions and of excerpts from them. With few, little changes.
    """
    count, width = centres.shape
    means = mean_directions(embeddings, agents, count)
    blended = _unit(centres + means)
    blended -= blended.mean(axis=0) * count / (count + _MANY_AGENTS)
    variation = embeddings - _OWN_PART * means[agents]
    variation -= variation.mean(axis=0)
    spread = variation.T @ variation
    spread *= width / max(spread.trace(), 1e-9) * len(agents) / (len(agents) + _MANY_TEXTS)
    return _unit(np.linalg.solve(spread + _DAMPING * np.eye(width), blended.T).T).astype(np.float32)


def _unit(vectors: Floats) -> Floats:
    unit: Floats = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    return unit
