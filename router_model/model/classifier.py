"""The classifier: one text in, evidence about every agent out."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

from router_model.model.arrays import Floats, Integers
from router_model.model.calibration import Calibration, Evidence
from router_model.model.encoder import Encoder, is_one_token
from router_model.model.fast_path import MAX_CHARACTERS, FastPath
from router_model.model.head import Head
from router_model.model.lexicon import Lexicon
from router_model.model.pastes import views
from router_model.model.spelling import Speller
from router_model.text.normalisation import normalise
from router_model.text.scripts import NO_LETTERS, legibility, scripts_of


class _Words(NamedTuple):
    """What both the fast path and the encoder start from."""

    text: str
    ids: Integers
    scripts: list[str]
    wording: Floats
    novelty: float


@dataclass(frozen=True)
class Model:
    encoder: Encoder
    head: Head
    lexicon: Lexicon
    calibration: Calibration
    vocabulary: Sequence[str]  # what typos are mended to
    scripts: Collection[str]  # those that it can read
    fast_path: FastPath | None = None
    student: Encoder | None = None  # gives a guess at each agent's closeness

    @cached_property
    def _speller(self) -> Speller:
        return Speller(self.vocabulary, partial(is_one_token, self.encoder.tokenizer))

    def read(self, message: str) -> Evidence:
        """The evidence in a message. In a long one, in the stretch that is most like a request."""
        seen = [(self.read_whole(text), weight) for text, weight in views(message)]
        if len(seen) == 1:
            return seen[0][0]
        return max(seen, key=lambda view: view[1] * self.calibration.chances(view[0]).max())[0]

    def read_whole(self, text: str) -> Evidence:
        return self._evidence(self._words_in(text))

    def chances(self, message: str) -> Floats:
        if self.fast_path is None or len(message) > MAX_CHARACTERS:
            return self.calibration.chances(self.read(message))
        words = self._words_in(message)
        if (easy := self._easy(words)) is not None:
            return easy
        chances = self.calibration.chances(self._evidence(words))
        return self.fast_path.tempered(chances, self.calibration)

    def is_easy(self, message: str) -> bool:
        return len(message) <= MAX_CHARACTERS and self._easy(self._words_in(message)) is not None

    def barring(self, agents: Collection[int]) -> "Model":
        """With these agents kept off the fast path too."""
        if not (path := self.fast_path):
            return self
        return replace(self, fast_path=replace(path, barred=tuple(sorted({*path.barred, *agents}))))

    def _easy(self, words: _Words) -> Floats | None:
        text, ids, scripts, wording, novelty = words
        if not (self.fast_path and all(script in self.scripts for script in set(scripts))):
            return None
        ask_student = partial(self.student.run, ids) if self.student else None
        return self.fast_path.chances(text, ask_student, wording, novelty, self.calibration)

    def _words_in(self, text: str) -> _Words:
        text = self._speller.mend(normalise(text))
        wording, novelty = self.lexicon.read(text, len(self.head.centres))
        return _Words(text, self.encoder.ids_of(text), scripts_of(text), wording, novelty)

    def _evidence(self, words: _Words) -> Evidence:
        embedding = self.encoder.run(words.ids)
        return Evidence(
            text=words.text,
            embedding=embedding,
            closeness=self.head.closeness(embedding),
            wording=words.wording,
            follow_up=float(self.head.follow_up @ embedding),
            legibility=legibility(words.scripts, self.scripts),
            has_letters=words.scripts != [NO_LETTERS],
            novelty=words.novelty,
        )
