"""A cross-validation fold: a model, its held-out rows, and those rows in surroundings."""

import random
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import numpy as np

from router_model.model.arrays import Floats, Integers
from router_model.model.confidence import Confidence
from router_model.model.model import Model
from router_model.schema.request import Turn
from training.augment.composer import Composer
from training.augment.languages import language_of
from training.augment.surroundings import KINDS, turns_of_kind
from training.data.rows import Row

_MAX_SURROUNDED = 1300  # for all folds together
_SURROUNDED_PER_ROW = 2
_OFF_TOPIC_EVERY = 10  # surrounded requests


@dataclass(frozen=True)
class Case:
    """A request that the model was not trained on."""

    turns: Sequence[Turn]
    agent: int | None  # None: no agent should take it

    @property
    def text(self) -> str:
        return self.turns[-1].text


@dataclass(frozen=True)
class HeldOut:
    """What a confidence is fitted on. The model's graphs remember their outputs."""

    model: Model
    logged: Sequence[Case]
    surrounded: Sequence[Case]
    off_topic: Sequence[str]

    def with_confidence(self, confidence: Confidence) -> "HeldOut":
        return replace(self, model=replace(self.model, confidence=confidence))

    def half(self, which: int) -> "HeldOut":
        return replace(self, logged=self.logged[which::2])

    def probabilities(self, case: Case) -> Floats:
        return self.model.predict(case.turns).probabilities


@dataclass(frozen=True)
class Fold:
    model: Model
    names: Sequence[str]
    rows: Sequence[Row]
    off_topic: Sequence[str]
    share: float = 1.0  # of all folds' rows

    @cached_property
    def held_out(self) -> HeldOut:
        index = {name: index for index, name in enumerate(self.names)}
        logged = [Case(row.turns, index.get(row.agent)) for row in self.rows]
        surrounded = list(self._surrounded(logged))
        return HeldOut(_remembering(self.model), logged, surrounded, self.off_topic)

    def _surrounded(self, logged: Sequence[Case]) -> Iterator[Case]:
        """The wordings are ones that the fold's tagger was not trained on."""
        bare = [case for case in logged if len(case.turns) == 1 and case.agent is not None]
        count = min(_SURROUNDED_PER_ROW * len(bare), round(_MAX_SURROUNDED * self.share))
        rng = random.Random(0)
        composer = Composer([case.text for case in bare], "held_out", rng)
        for number, kind in enumerate(rng.choices(list(KINDS), list(KINDS.values()), k=count)):
            case = rng.choice(bare)
            if self.off_topic and number % _OFF_TOPIC_EVERY == 0:
                case = Case([Turn(rng.choice(self.off_topic))], None)
            yield Case(turns_of_kind(kind, case.text, composer), case.agent)
        for case in bare[: count // 25]:
            yield Case([Turn(composer.phrase("no_request", language_of(case.text)))], None)


def _remembering(model: Model) -> Model:
    """Return the same model, with which trying other weights runs no graph twice."""

    def remembering(graph: Any) -> Any:
        run: Callable[[Integers], Floats] = graph.run
        outputs = cache(lambda key: run(np.array([key])))
        twin = copy(graph)
        twin.run = lambda ids: outputs(tuple(ids[0].tolist()))
        return twin

    tagger = copy(model.tagger)
    object.__setattr__(tagger, "tag", cache(model.tagger.tag))
    student = remembering(model.student) if model.student else None
    return replace(model, encoder=remembering(model.encoder), student=student, tagger=tagger)
