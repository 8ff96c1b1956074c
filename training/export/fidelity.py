"""Holding an exported graph to the torch model that it came from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from router_model.model.arrays import Floats
from router_model.model.encoder import Encoder
from training.fit.backbone import Network
from training.fit.embedding import embed_all
from training.fit.examples import Lesson

_ROWS = 1000
_MIN_COSINE = 0.95
_TOLERATED_LOSS = 0.005  # of accuracy


@dataclass(frozen=True)
class Fidelity:
    rows: int
    cosine: float  # mean, between the two embeddings of a text
    spoiled: int  # rows that only torch gets right
    mended: int  # rows that only the graph gets right

    @property
    def holds(self) -> bool:
        """Close calls flip both ways, so a loss counts only beyond what chance would give."""
        by_chance = 2 * np.sqrt(self.spoiled + self.mended)
        lost = self.spoiled - self.mended
        return self.cosine >= _MIN_COSINE and lost <= max(_TOLERATED_LOSS * self.rows, by_chance)


def fidelity_of(
    encoder: Encoder, network: Network, centres: Floats, lessons: Sequence[Lesson]
) -> Fidelity:
    sample = lessons[:: 1 + len(lessons) // _ROWS]
    labels = np.array([lesson.agent for lesson in sample])
    original = network.embed([lesson.text for lesson in sample])
    exported = np.array(embed_all(encoder, (lesson.text for lesson in sample)))
    before, after = ((vectors @ centres.T).argmax(1) == labels for vectors in (original, exported))
    return Fidelity(
        rows=len(sample),
        cosine=float((original * exported).sum(1).mean()),
        spoiled=int((before & ~after).sum()),
        mended=int((after & ~before).sum()),
    )
