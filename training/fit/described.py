"""Centres for agents that have a description and no requests."""

import numpy as np

from router_model.model.arrays import Floats, Integers
from router_model.model.head import at_unit_length, mean_directions

_MANY_AGENTS = 20  # from about so many, what they have in common is mere style
_MANY_TEXTS = 1000
_OWN_PART = 0.7  # of an agent's direction is taken out of its texts to see how they vary
_DAMPING = 4.0


def distinctive(centres: Floats, embeddings: Floats, agents: Integers) -> Floats:
    """Turn each centre away from what all descriptions share, and from mere changes of wording.

    `embeddings` are of the descriptions and of excerpts from them. With few, little changes.
    """
    count, width = centres.shape
    means = mean_directions(embeddings, agents, count)
    blended = at_unit_length(centres + means)
    blended -= blended.mean(axis=0) * count / (count + _MANY_AGENTS)
    variation = embeddings - _OWN_PART * means[agents]
    variation -= variation.mean(axis=0)
    spread = variation.T @ variation
    spread *= width / max(spread.trace(), 1e-9) * len(agents) / (len(agents) + _MANY_TEXTS)
    return at_unit_length(np.linalg.solve(spread + _DAMPING * np.eye(width), blended.T).T).astype(
        np.float32
    )
