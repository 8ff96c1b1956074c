"""The classifier: one text in, evidence about every agent out."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

from router_model.arrays import Floats
from router_model.calibration import Calibration, Evidence
from router_model.encoder import Encoder, is_one_token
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
        text = self._speller.mend(normalise(text))
        embedding = self.encoder.embed(text)
        scripts = scripts_of(text)
        return Evidence(
            text=text,
            embedding=embedding,
            closeness=self.head.closeness(embedding),
            wording=self.lexicon.scores(text, len(self.head.centres)),
            follow_up=float(self.head.follow_up @ embedding),
            legibility=legibility(scripts, self.scripts),
            has_letters=scripts != [NO_LETTERS],
        )

    def chances(self, message: str) -> Floats:
        return self.calibration.chances(self.read(message))
