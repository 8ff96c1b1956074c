"""A cross-validation fold: a model, its held-out rows, and synthetic out-of-scope examples."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from router_model.model.arrays import Floats
from router_model.model.calibration import Calibration, Scores
from router_model.model.classifier import Model
from router_model.model.conversation import conversation_probabilities
from training.data.rows import Row

_NEAR_MISS_SHARE = 0.5
_PRIOR_ROWS = 30  # logged out-of-scope rows that count as much as all the synthetic examples


@dataclass(frozen=True)
class HeldOutRow:
    """One held-out row. `score` is cached, so trying another calibration runs no encoder."""

    row: Row
    agent: int | None  # None: no agent should take it
    score: Callable[[str], Scores]

    @property
    def scores(self) -> Scores:
        return self.score(self.row.text)

    def probabilities(self, calibration: Calibration) -> Floats:
        return conversation_probabilities(self.row.turns, self.score, calibration)


Cases = Sequence[HeldOutRow]


@dataclass(frozen=True)
class Fold:
    model: Model
    names: Sequence[str]
    rows: Sequence[Row]
    off_topic_texts: Sequence[str]

    @cached_property
    def cases(self) -> list[HeldOutRow]:
        score = cache(self._score)
        index = {name: index for index, name in enumerate(self.names)}
        return [HeldOutRow(row, index.get(row.agent), score) for row in self.rows]

    @cached_property
    def off_topic(self) -> list[Scores]:
        return list(map(self._score, self.off_topic_texts))

    def _score(self, text: str) -> Scores:
        scores, student = self.model.score(text), self.model.student
        return replace(scores, student=student.embed(scores.text)) if student else scores


def out_of_scope_sample(cases: Cases, off_topic: Sequence[Scores]) -> list[tuple[Scores, float]]:
    """Return the scores of real and synthetic out-of-scope examples, with weights that sum to 1.

    Three kinds: logged rows, shipped off-topic texts, and near misses. A near miss is a held-out
    row with its own agent masked: it reads like the team's requests, and no agent fits it.
    """
    logged = [case.scores for case in cases if case.agent is None]
    near_misses = [_masked(case.scores, case.agent) for case in cases if case.agent is not None]
    weight = len(logged) / (len(logged) + _PRIOR_ROWS)
    near, far = (1 - weight) * _NEAR_MISS_SHARE, (1 - weight) * (1 - _NEAR_MISS_SHARE)
    kinds = [(logged, weight), (near_misses, near), (off_topic, far)]
    total = sum(share for found, share in kinds if found)
    return [(one, share / total / len(found)) for found, share in kinds for one in found]


def _masked(scores: Scores, agent: int) -> Scores:
    def masked(values: Floats) -> Floats:
        return np.where(np.arange(len(values)) == agent, values.min(), values)

    student = None if scores.student is None else masked(scores.student)
    similarity, lexical = masked(scores.similarity), masked(scores.lexical)
    return replace(scores, similarity=similarity, lexical=lexical, student=student)
