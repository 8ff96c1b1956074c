"""Each agent's vectors, and how close an embedding is to them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from router_model.model.arrays import Floats, Integers


@dataclass(frozen=True)
class Head:
    """All vectors have unit length, so a product is a cosine."""

    centres: Floats  # one for each agent, learned with the encoder
    head_starts: Floats  # added for each agent: one with few examples has them further apart
    follow_up: Floats  # where turns such as "yes, do that" lie
    examples: Floats  # grouped by agent, and at least one for each
    example_agents: Integers
    declined: Floats  # what agents say that they are not good at
    declined_agents: Integers
    # For each agent, how much its nearest example counts. Format 1 has a half for all.
    example_shares: Floats | float = 0.5
    # Only so many agents, those with the nearest centres, have their examples read. 0: all.
    shortlist: int = 0

    @cached_property
    def _by_agent(self) -> list[Floats]:
        starts = self.example_agents.searchsorted(np.arange(1, len(self.centres)))
        return np.split(self.examples, starts)

    def closeness(self, embedding: Floats) -> Floats:
        """For each agent, a blend of the cosines to its centre and to its nearest example."""
        # Not `@`, for which BLAS would start threads that take longer to wake than to finish.
        central = np.vecdot(self.centres, embedding)
        nearest = central.copy()
        for agent in (central + self.head_starts).argsort()[-int(self.shortlist) :].tolist():
            nearest[agent] = np.vecdot(self._by_agent[agent], embedding).max()
        closeness: Floats = central + self.example_shares * (nearest - central) + self.head_starts
        if len(self.declined):
            # What lies nearer to something declined than to the agent is moved as far again.
            declined = closeness.copy()
            np.maximum.at(declined, self.declined_agents, np.vecdot(self.declined, embedding))
            closeness = 2 * closeness - declined
        return closeness


def mean_directions(embeddings: Floats, agents: Integers, agent_count: int) -> Floats:
    """The mean of each agent's embeddings, at unit length. Every agent must have one."""
    means = np.zeros((agent_count, embeddings.shape[1]), embeddings.dtype)
    np.add.at(means, agents, embeddings)
    return at_unit_length(means)


def at_unit_length(vectors: Floats) -> Floats:
    unit: Floats = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    return unit
