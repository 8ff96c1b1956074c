"""The classifier: one text in, evidence about every agent out."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

from router_model.arrays import Floats
from router_model.calibration import Calibration, Evidence
from router_model.encoder import Encoder, is_one_token
from router_model.fast_path import MAX_CHARACTERS, FastPath
from router_model.head import Head
from router_model.lexicon import Lexicon
from router_model.pastes import views
from router_model.scripts import NO_LETTERS, legibility, scripts_of
from router_model.spelling import Speller
from router_model.text import normalise


@dataclass(frozen=True)
class Model:
    encoder: Encoder
    head: Head
    lexicon: Lexicon
    calibration: Calibration
    vocabulary: Sequence[str]  # what typos are mended to
    scripts: Collection[str]  # those that it can read
    fast_path: FastPath | None = None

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
        return self._evidence(*self._words_in(text))

    def chances(self, message: str) -> Floats:
        if self.fast_path is None or len(message) > MAX_CHARACTERS:
            return self.calibration.chances(self.read(message))
        words = self._words_in(message)
        if (easy := self._easy(*words)) is not None:
            return easy
        return self.calibration.chances(self._evidence(*words))

    def is_easy(self, message: str) -> bool:
        return len(message) <= MAX_CHARACTERS and self._easy(*self._words_in(message)) is not None

    def _easy(self, text: str, wording: Floats, novelty: float) -> Floats | None:
        chances = self.fast_path.chances(text, wording, novelty) if self.fast_path else None
        is_easy = chances is not None and all(at in self.scripts for at in scripts_of(text))
        return chances if is_easy else None

    def _words_in(self, text: str) -> tuple[str, Floats, float]:
        text = self._speller.mend(normalise(text))
        return text, *self.lexicon.read(text, len(self.head.centres))

    def _evidence(self, text: str, wording: Floats, novelty: float) -> Evidence:
        embedding = self.encoder.embed(text)
        scripts = scripts_of(text)
        return Evidence(
            text=text,
            embedding=embedding,
            closeness=self.head.closeness(embedding),
            wording=wording,
            follow_up=float(self.head.follow_up @ embedding),
            legibility=legibility(scripts, self.scripts),
            has_letters=scripts != [NO_LETTERS],
            novelty=novelty,
        )
