"""The classifier: one text in, a probability for every agent out."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

from router_model.model.arrays import Floats, Integers
from router_model.model.calibration import Calibration, Scores
from router_model.model.encoder import Encoder, is_one_token
from router_model.model.fast_path import MAX_CHARACTERS, FastPath
from router_model.model.head import Head
from router_model.model.lexicon import Lexicon
from router_model.model.pastes import views
from router_model.model.spelling import Speller
from router_model.text.normalisation import normalise
from router_model.text.scripts import NO_LETTERS, script_coverage, scripts_of


class _Features(NamedTuple):
    """What both the fast path and the encoder start from."""

    text: str
    ids: Integers
    scripts: list[str]
    lexical: Floats
    oov_rate: float


@dataclass(frozen=True)
class Model:
    encoder: Encoder
    head: Head
    lexicon: Lexicon
    calibration: Calibration
    vocabulary: Sequence[str]  # what typos are corrected to
    scripts: Collection[str]  # those that it can read
    fast_path: FastPath | None = None
    student: Encoder | None = None  # predicts each agent's similarity

    @cached_property
    def _speller(self) -> Speller:
        return Speller(self.vocabulary, partial(is_one_token, self.encoder.tokenizer))

    def score(self, message: str) -> Scores:
        """Score a message, or the passage of a long one that is most like a request."""
        scored = [(self.score_text(text), weight) for text, weight in views(message)]
        if len(scored) > 1:
            scored.sort(key=lambda view: -view[1] * self.calibration.probabilities(view[0]).max())
        return scored[0][0]

    def score_text(self, text: str) -> Scores:
        return self._scores(self._features_of(text))

    def probabilities(self, message: str) -> Floats:
        if self.fast_path is None or len(message) > MAX_CHARACTERS:
            return self.calibration.probabilities(self.score(message))
        features = self._features_of(message)
        if (easy := self._easy(features)) is not None:
            return easy
        probabilities = self.calibration.probabilities(self._scores(features))
        return self.fast_path.capped(probabilities, self.calibration)

    def is_easy(self, message: str) -> bool:
        return len(message) <= MAX_CHARACTERS and self._easy(self._features_of(message)) is not None

    def excluding(self, agents: Collection[int]) -> "Model":
        """Return a model that keeps these agents off the fast path too."""
        if not (path := self.fast_path):
            return self
        excluded = tuple(sorted({*path.excluded, *agents}))
        return replace(self, fast_path=replace(path, excluded=excluded))

    def _easy(self, features: _Features) -> Floats | None:
        text, ids, scripts, lexical, oov_rate = features
        if not (self.fast_path and all(script in self.scripts for script in set(scripts))):
            return None
        ask_student = partial(self.student.run, ids) if self.student else None
        return self.fast_path.probabilities(text, ask_student, lexical, oov_rate, self.calibration)

    def _features_of(self, text: str) -> _Features:
        text = self._speller.correct(normalise(text))
        lexical, oov_rate = self.lexicon.score(text, len(self.head.centroids))
        return _Features(text, self.encoder.ids_of(text), scripts_of(text), lexical, oov_rate)

    def _scores(self, features: _Features) -> Scores:
        embedding = self.encoder.run(features.ids)
        return Scores(
            text=features.text,
            embedding=embedding,
            similarity=self.head.similarity(embedding),
            lexical=features.lexical,
            follow_up=float(self.head.follow_up @ embedding),
            script_coverage=script_coverage(features.scripts, self.scripts),
            has_letters=features.scripts != [NO_LETTERS],
            oov_rate=features.oov_rate,
        )
