"""Held-out texts that stand alone, mixed with out-of-scope ones as traffic is expected to be."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from router_model.model.arrays import Floats
from router_model.model.classifier import Scores
from router_model.model.model import Model, question_before
from training.calibrate.folds import Case, HeldOut

_NEAR_MISS_SHARE = 0.5  # of the synthetic out-of-scope examples
_PRIOR_ROWS = 30  # logged out-of-scope rows that count as much as all the synthetic examples


class ScoredText(NamedTuple):
    model: Model
    by_encoder: Scores
    by_student: Scores | None
    agent: int | None
    weight: float = 1.0


def scored_texts(folds: Sequence[HeldOut], out_of_scope_share: float) -> list[ScoredText]:
    """Each in-scope row has the weight 1.

    Out-of-scope examples are of three kinds: logged rows, shipped off-topic texts, and near misses.
    A near miss is a row with its own agent masked: it reads like the team's, and no agent fits it.
    """
    rows = [text for fold in folds for case in fold.logged for text in _alone(fold.model, case)]
    inside = [text for text in rows if text.agent is not None]
    logged = [text for text in rows if text.agent is None]
    off_topic = [_scored(fold.model, text, None) for fold in folds for text in fold.off_topic]
    trust = len(logged) / (len(logged) + _PRIOR_ROWS)
    kinds = [
        (logged, trust),
        (list(map(_near_miss, inside)), (1 - trust) * _NEAR_MISS_SHARE),
        (off_topic, (1 - trust) * (1 - _NEAR_MISS_SHARE)),
    ]
    if not inside:
        return []
    outside = len(inside) * out_of_scope_share / (1 - out_of_scope_share)
    scale = outside / sum(share for texts, share in kinds if texts)
    weighted = (
        one._replace(weight=scale * share / len(texts)) for texts, share in kinds for one in texts
    )
    return [*inside, *weighted]


def _alone(model: Model, case: Case) -> Iterator[ScoredText]:
    """Yield the case's ask, unless it is the turns before it that name the agent."""
    last = len(case.turns) - 1
    tagged = model.tagger.tag(case.text, question_before(case.turns, last, last > 0))
    if tagged.candidates and not (last and model.stays(model.read_message(tagged)) > 0.1):
        yield _scored(model, tagged.candidates[0].text, case.agent)


def _scored(model: Model, text: str, agent: int | None) -> ScoredText:
    words = model.words_of(text)
    return ScoredText(model, model.encoded(words), model.by_student(words), agent)


def _near_miss(text: ScoredText) -> ScoredText:
    def masked(values: Floats) -> Floats:
        return np.where(np.arange(len(values)) == text.agent, values.min(), values)

    def without_agent(scores: Scores) -> Scores:
        words = scores.words._replace(lexical=masked(scores.words.lexical))
        return scores._replace(words=words, similarity=masked(scores.similarity))

    by_student = without_agent(text.by_student) if text.by_student else None
    return ScoredText(text.model, without_agent(text.by_encoder), by_student, None)
