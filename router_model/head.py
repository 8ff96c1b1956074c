"""Each agent's vectors, and how close an embedding is to them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from router_model.arrays import Floats, Integers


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

    @cached_property
    def _first_examples(self) -> Integers:
        return self.example_agents.searchsorted(np.arange(len(self.centres)))

    def closeness(self, embedding: Floats) -> Floats:
        """For each agent, a blend of the cosines to its centre and to its nearest example."""
        nearest = np.maximum.reduceat(self.examples @ embedding, self._first_examples)
        central = self.centres @ embedding
        closeness: Floats = central + self.example_shares * (nearest - central) + self.head_starts
        if len(self.declined):
            # What lies nearer to something declined than to the agent is moved as far again.
            declined = closeness.copy()
            np.maximum.at(declined, self.declined_agents, self.declined @ embedding)
            closeness = 2 * closeness - declined
        return closeness
