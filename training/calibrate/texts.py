"""Held-out texts that stand alone, mixed with out-of-scope ones as traffic is expected to be."""

import random
from collections.abc import Iterator, Sequence
from itertools import cycle, pairwise
from typing import NamedTuple

import numpy as np

from router_model.model.arrays import Floats
from router_model.model.classifier import Scores
from router_model.model.model import Model, question_before
from router_model.text.normalisation import normalise, words
from training.augment.languages import language_of
from training.calibrate.folds import Case, HeldOut
from training.calibrate.threshold import WeightedSample

_NEAR_MISS_SHARE = 0.5  # of the synthetic out-of-scope examples
_AMBIGUOUS_SHARE = 0.04  # beside the in-scope rows
_MAX_AMBIGUOUS = 200  # for each fold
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
        (list(map(_near_miss, inside, cycle(off_topic or inside))), (1 - trust) * _NEAR_MISS_SHARE),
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


def weighted_sample(folds: Sequence[HeldOut], share: float) -> WeightedSample:
    """`share` is the part of the traffic that is expected to be out of scope."""
    known = [(fold, case) for fold in folds for case in fold.logged if case.agent is not None]
    predicted = ((fold.probabilities(case), case.agent) for fold, case in known)
    rows = [(found.max(), found.argmax() == agent, 1.0) for found, agent in predicted]
    texts = scored_texts(folds, share)
    outside = [text for text in texts if text.agent is None and text.weight]
    scale = len(rows) / max(1, sum(text.agent is not None for text in texts))
    for text in outside:
        rows.append(
            (text.model.reader.read(text.by_encoder).confidence, False, scale * text.weight)
        )
    return WeightedSample(*np.array(rows, dtype=float).reshape(-1, 3).T)


def ambiguous_texts(folds: Sequence[HeldOut]) -> list[ScoredText]:
    """Make up terse texts that hold a keyword of two agents each, which logs seldom have.

    Such a text means the one agent, the other, or a third, and nothing in it says which.
    """
    rng = random.Random(0)
    texts: list[ScoredText] = []
    for fold in folds:
        model = fold.model
        known = [case for case in fold.logged if case.agent is not None and len(case.turns) == 1]
        count = min(len(known), _MAX_AMBIGUOUS)
        for _ in range(count):
            first, second = rng.choices(known, k=2)
            if first.agent == second.agent or language_of(first.text) != language_of(second.text):
                continue
            terms = [_keyword(model, first), _keyword(model, second)]
            terms += rng.choices(_terms(second.text), k=rng.randint(0, 1))
            text = ("" if language_of(first.text) == "zh" else " ").join(
                rng.sample(terms, len(terms))
            )
            weight = _AMBIGUOUS_SHARE * len(known) / count / 3
            scored = _scored(model, text, None)._replace(weight=weight)
            texts += (scored._replace(agent=agent) for agent in (first.agent, second.agent, -1))
    return texts


def _keyword(model: Model, case: Case) -> str:
    agents = len(model.head.centroids)
    return max(_terms(case.text), key=lambda term: model.lexicon.score(term, agents)[0][case.agent])


def _terms(text: str) -> list[str]:
    """Return a text's words. In Chinese, these are its pairs of characters."""
    found = words(normalise(text[:200]))
    return ([*map("".join, pairwise(found))] if language_of(text) == "zh" else found) or [text]


def _alone(model: Model, case: Case) -> Iterator[ScoredText]:
    """Yield the case's ask, unless it is the turns before it that name the agent."""
    last = len(case.turns) - 1
    tagged = model.tagger.tag(case.text, question_before(case.turns, last, last > 0))
    if tagged.candidates and not (last and model.stays(model.read_message(tagged)) > 0.1):
        yield _scored(model, tagged.candidates[0].text, case.agent)


def _scored(model: Model, text: str, agent: int | None) -> ScoredText:
    read = model.words_of(text)
    return ScoredText(model, model.encoded(read), model.by_student(read), agent)


def _near_miss(text: ScoredText, off_topic: ScoredText) -> ScoredText:
    """Without the agent's rows the lexicon would know fewer of its words, as of off-topic ones."""
    oov_rate = (text.by_encoder.words.oov_rate + off_topic.by_encoder.words.oov_rate) / 2

    def masked(values: Floats) -> Floats:
        return np.where(np.arange(len(values)) == text.agent, values.min(), values)

    def without_agent(scores: Scores) -> Scores:
        read = scores.words._replace(lexical=masked(scores.words.lexical), oov_rate=oov_rate)
        return scores._replace(words=read, similarity=masked(scores.similarity))

    by_student = without_agent(text.by_student) if text.by_student else None
    return ScoredText(text.model, without_agent(text.by_encoder), by_student, None)
