"""Each agent's vectors, and the similarity of an embedding to them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from router_model.model.arrays import Floats, Integers, l2_normalised


@dataclass(frozen=True)
class Head:
    """A nearest-centroid and nearest-neighbour classifier. All vectors have unit length."""

    centroids: Floats  # one for each agent
    class_bias: Floats  # higher for an agent with few examples, which lie further apart
    follow_up: Floats  # the centroid of turns such as "yes, do that"
    exemplars: Floats  # the examples that are kept: grouped by agent, and at least one for each
    exemplar_agents: Integers
    negatives: Floats  # the agents' `not_good_at` lines
    negative_agents: Integers
    exemplar_weights: Floats  # for each agent, how much its nearest exemplar counts
    shortlist: int  # exemplars are compared only for this many nearest agents; 0 means for all

    @cached_property
    def _by_agent(self) -> list[Floats]:
        starts = self.exemplar_agents.searchsorted(np.arange(1, len(self.centroids)))
        return np.split(self.exemplars, starts)

    def similarity(self, embedding: Floats) -> Floats:
        """For each agent, blend the cosines to its centroid and to its nearest exemplar."""
        # `@` would make BLAS start threads, which take longer to wake than to finish.
        central = np.vecdot(self.centroids, embedding)
        nearest = central.copy()
        for agent in (central + self.class_bias).argsort()[-int(self.shortlist) :].tolist():
            nearest[agent] = np.vecdot(self._by_agent[agent], embedding).max()
        similarity: Floats = central + self.exemplar_weights * (nearest - central) + self.class_bias
        if len(self.negatives):
            # A text that is nearer to an agent's negative than to the agent loses that difference.
            negative = similarity.copy()
            np.maximum.at(negative, self.negative_agents, np.vecdot(self.negatives, embedding))
            similarity = 2 * similarity - negative
        return similarity


def class_centroids(embeddings: Floats, agents: Integers, agent_count: int) -> Floats:
    """Return the mean of each agent's embeddings, at unit length. Every agent must have one."""
    means = np.zeros((agent_count, embeddings.shape[1]), embeddings.dtype)
    np.add.at(means, agents, embeddings)
    return l2_normalised(means)
