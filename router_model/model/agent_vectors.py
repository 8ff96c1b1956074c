"""From examples to each agent's vectors, for training and for agents that are added live."""

from collections.abc import Callable

import numpy as np

from router_model.agents.examples import Example, Examples
from router_model.model.arrays import Floats, Integers, l2_normalised
from router_model.model.confidence import NO_AGENT_COSINE
from router_model.model.head import Head, class_centroids

_SHORTLIST = 6
_MANY_AGENTS = 20  # from about this many, what descriptions have in common is mere style
_MANY_TEXTS = 1000
_OWN_PART = 0.7  # this much of an agent's direction is taken from its texts to see how they vary
_SHRINKAGE = 4.0

Embed = Callable[[Examples], Floats]


def labels_of(examples: Examples) -> Integers:
    return np.array([example.agent for example in examples], dtype=np.int64)


def request_counts(examples: Examples, agent_count: int) -> Integers:
    requests = [example for example in examples if example.is_request and example.is_positive]
    return np.bincount(labels_of(requests), minlength=agent_count)


def exemplar_candidates(examples: Examples) -> list[Example]:
    """Return the whole texts. An agent's name serves only where the agent has nothing else."""
    whole = [one for one in examples if one.is_positive and one.kind not in ("excerpt", "name")]
    covered = {example.agent for example in whole}
    return whole + [one for one in examples if one.kind == "name" and one.agent not in covered]


def head_of(examples: Examples, exemplars: Examples, embed: Embed, follow_up: Floats) -> Head:
    """Build a head with no class bias. `exemplars` are grouped by agent."""
    embeddings, agents = embed(exemplars), labels_of(exemplars)
    requests = request_counts(examples, agents[-1] + 1)
    centroids = class_centroids(embeddings, agents, len(requests))
    if len(described := np.flatnonzero(requests == 0)):
        own = [one for one in examples if one.is_positive and not requests[one.agent]]
        owners = described.searchsorted(labels_of(own))
        centroids[described] = _whitened(centroids[described], embed(own), owners)
    negatives = [example for example in examples if example.kind == "negative"]
    return Head(
        centroids=centroids,
        class_bias=np.zeros(len(requests), np.float32),
        follow_up=follow_up,
        exemplars=embeddings,
        exemplar_agents=agents,
        negatives=embed(negatives),
        negative_agents=labels_of(negatives),
        exemplar_weights=np.where(requests > 0, 0.5, 0.0).astype(np.float32),
        shortlist=_SHORTLIST,
    )


def agents_near(vectors: Floats, head: Head) -> set[int]:
    """Return the agents whose requests are like `vectors`."""
    return set(np.flatnonzero((head.centroids @ vectors.T > NO_AGENT_COSINE).any(axis=1)).tolist())


def _whitened(centroids: Floats, embeddings: Floats, agents: Integers) -> Floats:
    """Turn each centroid away from what all descriptions share, and from changes of wording.

    `embeddings` are of the descriptions and of excerpts from them. With few, little changes.
    """
    count, width = centroids.shape
    means = class_centroids(embeddings, agents, count)
    blended = l2_normalised(centroids + means)
    blended -= blended.mean(axis=0) * count / (count + _MANY_AGENTS)
    residuals = embeddings - _OWN_PART * means[agents]
    residuals -= residuals.mean(axis=0)
    scatter = residuals.T @ residuals
    scatter *= width / max(scatter.trace(), 1e-9) * len(agents) / (len(agents) + _MANY_TEXTS)
    return l2_normalised(np.linalg.solve(scatter + _SHRINKAGE * np.eye(width), blended.T).T)
