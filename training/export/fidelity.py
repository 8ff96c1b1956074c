"""Holding an exported graph to the torch model that it came from."""

from dataclasses import dataclass

import numpy as np

from router_model.agents.examples import Examples
from router_model.model.agent_vectors import labels_of
from router_model.model.arrays import Floats
from router_model.model.encoder import Encoder
from training.fit.backbone import Backbone, embed_all

_ROWS = 1000
_MIN_COSINE = 0.95
_TOLERATED_LOSS = 0.005  # of accuracy


@dataclass(frozen=True)
class Fidelity:
    rows: int
    cosine: float  # mean, between the two embeddings of a text
    broken: int  # rows that only torch gets right
    fixed: int  # rows that only the graph gets right

    @property
    def holds(self) -> bool:
        """Close calls flip both ways, so a loss counts only beyond what chance would give."""
        by_chance = 2 * np.sqrt(self.broken + self.fixed)
        lost = self.broken - self.fixed
        return self.cosine >= _MIN_COSINE and lost <= max(_TOLERATED_LOSS * self.rows, by_chance)


def fidelity_of(
    encoder: Encoder, backbone: Backbone, centroids: Floats, examples: Examples
) -> Fidelity:
    sample = examples[:: 1 + len(examples) // _ROWS]
    labels = labels_of(sample)
    original = backbone.embed([example.text for example in sample])
    exported = np.array(embed_all(encoder, (example.text for example in sample)))
    before, after = ((one @ centroids.T).argmax(1) == labels for one in (original, exported))
    cosine = float((original * exported).sum(1).mean())
    return Fidelity(len(sample), cosine, int((before & ~after).sum()), int((after & ~before).sum()))
