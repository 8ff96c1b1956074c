"""The model: it finds each turn's ask, scores it, and follows a conversation."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from router_model.model.arrays import Floats
from router_model.model.classifier import (
    MAX_EASY_CHARACTERS,
    Classifier,
    FastPath,
    Prediction,
    Scores,
    Words,
)
from router_model.model.confidence import (
    CandidateFeatures,
    Confidence,
    MessageFeatures,
    TurnFeatures,
    with_earlier,
)
from router_model.model.reading import Reading, TextReader
from router_model.model.tagger import Ask, Pieces, Tagged, Tagger
from router_model.schema.request import Turn
from router_model.text.scripts import NO_LETTERS, script_coverage

MAX_LOOK_BACK = 16  # user turns
MAX_PARTS = 5

_NEGLIGIBLE = 0.02  # A candidate or a turn that could move the answer less than this is not read.
_MAX_SPLIT_BYTES = 1000  # a longer ask is a document, and stays whole


class TurnReading(NamedTuple):
    """One turn, as the model read it."""

    tagged: Tagged
    ask: Ask  # the likeliest of the candidates
    reading: Reading  # of that one
    asks: float  # the probability that the turn asks for anything
    probabilities: Floats


def candidate_features(ask: Ask, reading: Reading) -> CandidateFeatures:
    follow_up = max(0.0, reading.scores.follow_up_lead)
    return CandidateFeatures(
        ask.shortfall,
        reading.confidence,
        reading.in_scope,
        follow_up,
        1 - reading.scores.words.oov_rate,
        float(ask.is_whole),
        float(len(ask.spans) > 1),
    )


def message_features(tagged: Tagged) -> MessageFeatures:
    return MessageFeatures(1.0, math.sqrt(tagged.no_ask), float(not tagged.candidates[0].is_whole))


def turn_features(message: TurnReading) -> TurnFeatures:
    tagged, reading = message.tagged, message.reading
    lead = reading.scores.follow_up_lead
    return TurnFeatures(
        1.0,
        math.asinh(tagged.continues),
        lead,
        tagged.no_ask,
        reading.in_scope,
        reading.scores.words.brevity,
        float(not message.ask.is_whole),
    )


@dataclass(frozen=True, kw_only=True)
class Model(Classifier):
    tagger: Tagger
    confidence: Confidence
    logged_scripts: Collection[str]
    trained_agents: int

    @cached_property
    def reader(self) -> TextReader:
        return self.reader_with(self.confidence)

    def reader_with(self, confidence: Confidence) -> TextReader:
        scripts = self.scripts, self.logged_scripts
        return TextReader(confidence, self.head.class_bias, *scripts, self.trained_agents)

    def _predict(self, turns: Sequence[Turn], held: Floats | None) -> Prediction:
        return self._after(turns, len(turns) - 1, held, influence=1.0, depth=0)

    def _split(self, message: str, whole: Prediction) -> list[Prediction]:
        """The tagger proposes cuts. One is kept where its two sides ask for different agents."""
        pieces = whole.pieces()
        if (
            len(pieces) < 2
            or len(message[pieces[0].start : pieces[-1].end].encode()) > _MAX_SPLIT_BYTES
        ):
            return []
        found: list[tuple[int, int, Reading]] = []
        for start, end, cut in pieces:
            reading = self.read_text(message[start:end])
            if found and (len(found) == MAX_PARTS or not _differ(found[-1][2], reading, cut)):
                start, _, earlier = found.pop()
                reading = max(earlier, reading, key=lambda one: one.confidence)
            found.append((start, end, reading))
        return [
            Prediction(reading.probabilities, message[start:end], "encoder")
            for start, end, reading in found
        ]

    def read_text(self, text: str, *, fast: bool = True) -> Reading:
        words = self.words_of(text)
        if fast and self.fast_path and (guess := self.by_student(words)):
            reading = self.reader.read(guess)
            if self._is_easy(reading, self.fast_path):
                return reading
        return self.reader.read(self.encoded(words))

    def _is_easy(self, reading: Reading, path: FastPath) -> bool:
        if reading.confidence >= path.min_confidence:
            return reading.first not in path.excluded
        # To say that no agent fits, the student must know them all well.
        knows_all = not path.excluded and len(reading.probabilities) == self.trained_agents
        return knows_all and reading.in_scope < path.max_in_scope

    def by_student(self, words: Words) -> Scores | None:
        is_readable = set(words.scripts).issubset(self.scripts)
        if not (self.student and is_readable) or len(words.text) > MAX_EASY_CHARACTERS:
            return None
        if not np.count_nonzero(similarity := self.student.run(words.ids)):
            return None  # a token that the student does not know
        if added := len(words.lexical) - len(similarity):
            similarity = np.pad(similarity, (0, added))
        return Scores(words, similarity)

    def read_message(self, tagged: Tagged, *, fast: bool = True) -> TurnReading:
        """Weigh the tagger's candidates by what the classifier makes of each."""
        asks = self.confidence.probability("message", message_features(tagged))
        if len(tagged.candidates) == 1:
            [ask] = tagged.candidates
            reading = self.read_text(ask.text, fast=fast)
            return TurnReading(tagged, ask, reading, asks, asks * reading.probabilities)
        shortfall_weight, *others = self.confidence.vectors["candidate"]
        headroom = sum(max(0.0, weight) for weight in others)
        readings: list[Reading] = []
        odds: list[float] = []
        for ask in tagged.candidates:
            if math.exp(shortfall_weight * ask.shortfall + headroom) < _NEGLIGIBLE * sum(odds):
                break
            readings.append(self.read_text(ask.text, fast=fast))
            features = candidate_features(ask, readings[-1])
            odds.append(math.exp(self.confidence.logit("candidate", features)))
        probabilities = np.dot(odds, [one.probabilities for one in readings]) * (asks / sum(odds))
        best = odds.index(max(odds))
        return TurnReading(tagged, tagged.candidates[best], readings[best], asks, probabilities)

    def stays(self, message: TurnReading) -> float:
        """Return the probability that a turn goes on with the subject of the turns before it."""
        scripts = message.reading.scores.words.scripts
        if scripts == [NO_LETTERS]:
            return 1.0  # a thumbs-up, or a number that the assistant asked for
        readable = script_coverage(scripts, self.scripts)
        return readable * self.confidence.probability("turn", turn_features(message))

    def _after(
        self, turns: Sequence[Turn], index: int, held: Floats | None, influence: float, depth: int
    ) -> Prediction:
        has_context = held is not None or index > 0
        tagged = self.tagger.tag(turns[index].text, question_before(turns, index, has_context))
        if not tagged.candidates:  # A client wrote the whole turn.
            earlier = self.before(turns, index, held, influence, depth)
            return earlier if has_context else replace(earlier, basis="encoder")
        message = self.read_message(tagged, fast=not has_context)
        own = message.probabilities
        ask = message.ask.text if message.asks > 0.5 else ""
        pieces = _pieces(message) if ask else tuple
        if has_context:
            stays = self.stays(message)
            influence *= stays + (1 - stays) * float(own.sum() - own.max())
            if influence >= _NEGLIGIBLE:
                earlier = self.before(turns, index, held, influence, depth)
                stickiness = self.confidence.weights["turn"]["stickiness"]
                mixed = with_earlier(own, earlier.probabilities, stays, stickiness)
                if stays > 0.5:
                    return Prediction(mixed, ask or earlier.ask, "conversation")
                own = mixed
        by_student = message.reading.scores.embedding is None
        return Prediction(own, ask, "student" if by_student else "encoder", pieces)

    def before(
        self,
        turns: Sequence[Turn],
        index: int,
        held: Floats | None = None,
        influence: float = 1.0,
        depth: int = 0,
    ) -> Prediction:
        """Predict who had the conversation before the turn at `index`."""
        found = Prediction(
            np.zeros(len(self.head.centroids)) if held is None else held, "", "conversation"
        )
        if held is not None or depth == MAX_LOOK_BACK:
            return found
        last_user = next((one for one in reversed(range(index)) if turns[one].by_user), None)
        if last_user is not None:
            found = self._after(turns, last_user, None, influence, depth + 1)
        probabilities = found.probabilities
        unexplained = 1 - float(probabilities.sum())
        if unexplained > 0.5 and index and not turns[index - 1].by_user:
            # The user has named no subject, so "yes, do that" takes up the assistant's offer.
            offer = self.read_text(turns[index - 1].text[-MAX_EASY_CHARACTERS:])
            probabilities = probabilities + unexplained * offer.probabilities
        return Prediction(probabilities, found.ask, "conversation")


def question_before(turns: Sequence[Turn], index: int, has_context: bool = True) -> str | None:
    """Return the assistant's turn before this one: empty if unknown, and None in a first turn."""
    if not has_context:
        return None
    return turns[index - 1].text if index and not turns[index - 1].by_user else ""


def _differ(left: Reading, right: Reading, cut: float) -> bool:
    """Weigh the tagger's odds of a cut by the odds that the two sides need two agents."""
    if left.first == right.first:
        return False
    overlap = float(np.sqrt(left.probabilities * right.probabilities).sum())  # Bhattacharyya's
    in_scope = min(left.in_scope, right.in_scope)
    two_agents = in_scope - overlap
    return in_scope > 0.5 and two_agents * math.exp(cut) > 1 - two_agents


def _pieces(message: TurnReading) -> Pieces:
    """Of several requests the classifier favours one, so the tagger's ask is cut if it holds it."""
    likeliest, (start, _) = message.tagged.candidates[0], message.ask.spans[0]
    holds_it = any(first <= start < last for first, last in likeliest.spans)
    return (likeliest if holds_it else message.ask).pieces
