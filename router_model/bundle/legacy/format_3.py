"""The model of bundle formats 1 to 3, which has no tagger and finds an ask by heuristics."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

from pydantic import TypeAdapter

from router_model.bundle.legacy import format_1
from router_model.bundle.legacy.calibration import Calibration, TextScores
from router_model.bundle.legacy.conversation import conversation_probabilities
from router_model.bundle.legacy.fast_path import StudentFastPath
from router_model.bundle.legacy.format_2 import LexicalFastPath
from router_model.bundle.legacy.pastes import views
from router_model.bundle.legacy.splitting import split
from router_model.model.arrays import Floats
from router_model.model.classifier import MAX_EASY_CHARACTERS, Classifier, Prediction, Words
from router_model.schema.request import Turn
from router_model.text.scripts import NO_LETTERS, script_coverage
from router_model.text.skimming import without_client_elements

# The fields whose key in router.json, head.npz or lexicon.npz is not their name in the code.
_FIELD_NAMES = {
    "barred": "excluded",
    "centres": "centroids",
    "closeness_weight": "similarity_weight",
    "declined": "negatives",
    "declined_agents": "negative_agents",
    "example_agents": "exemplar_agents",
    "example_shares": "exemplar_weights",
    "examples": "exemplars",
    "expectation": "drift_baseline",
    "floor": "min_confidence",
    "head_starts": "class_bias",
    "loyalty": "stickiness",
    "rarity": "idf",
    "rivalry": "tie_rate",
    "slip": "label_noise",
    "wording_weight": "lexical_weight",
}


_Fields = dict[str, Any]


def upgraded(
    settings: _Fields, head: _Fields, lexicon: _Fields
) -> tuple[_Fields, _Fields, _Fields]:
    """Return what a bundle stores under today's names, with defaults for what it lacks."""
    settings = format_1.completed_settings(_renamed(settings))
    return settings, format_1.completed_head(_renamed(head)), _renamed(lexicon)


def _renamed(values: _Fields) -> _Fields:
    return {
        _FIELD_NAMES.get(key, key): _renamed(value) if isinstance(value, dict) else value
        for key, value in values.items()
    }


def model_of(settings: _Fields, parts: _Fields) -> "HeuristicModel":
    path = settings["fast_path"]
    kind = LexicalFastPath if path and "ceiling" in path else StudentFastPath
    return HeuristicModel(
        **parts,
        calibration=TypeAdapter(Calibration).validate_python(settings["calibration"]),
        fast_path=TypeAdapter(kind).validate_python(path) if path else None,
    )


@dataclass(frozen=True, kw_only=True)
class HeuristicModel(Classifier):
    calibration: Calibration
    fast_path: StudentFastPath | None = None

    def _predict(self, turns: Sequence[Turn], held: Floats | None) -> Prediction:
        message, calibration = turns[-1].text, self.calibration
        if len(turns) == 1 and held is None:
            return self._alone(message)
        score = cache(lambda text: self._best_view(text)[1])
        follows = calibration.follow_up_probability(score(message))
        if held is None:
            probabilities = conversation_probabilities(turns, score, calibration)
        else:
            probabilities = (1 - follows) * calibration.probabilities(score(message))
            probabilities += follows * held
        ask = without_client_elements(message)
        return Prediction(probabilities, ask, "conversation" if follows > 0.5 else "encoder")

    def _split(self, message: str, whole: Prediction) -> list[Prediction]:
        alone = cache(lambda piece: self._alone(piece).probabilities)
        pieces = split(message, alone)
        return [Prediction(alone(one), one, "encoder") for one in pieces if len(pieces) > 1]

    def _alone(self, message: str) -> Prediction:
        path, calibration = self.fast_path, self.calibration
        if path is None or len(message) > MAX_EASY_CHARACTERS:
            view, scores = self._best_view(message)
            probabilities = calibration.probabilities(scores)
            return Prediction(probabilities, without_client_elements(view), "encoder")
        words, ask = self.words_of(message), without_client_elements(message)
        if all(script in self.scripts for script in words.scripts):
            student = partial(self.student.run, words.ids) if self.student else None
            lexical = words.lexical, words.oov_rate
            if (easy := path.probabilities(words.text, student, *lexical, calibration)) is not None:
                return Prediction(easy, ask, "student")
        probabilities = calibration.probabilities(self._scores(words))
        return Prediction(path.capped(probabilities, calibration), ask, "encoder")

    def _best_view(self, message: str) -> tuple[str, TextScores]:
        scored = [
            (text, self._scores(self.words_of(text)), weight) for text, weight in views(message)
        ]
        scored.sort(key=lambda view: -view[2] * self.calibration.probabilities(view[1]).max())
        return scored[0][:2]

    def _scores(self, words: Words) -> TextScores:
        scores = self.encoded(words)
        return TextScores(
            text=words.text,
            similarity=scores.similarity,
            lexical=words.lexical,
            follow_up_lead=scores.follow_up_lead,
            script_coverage=script_coverage(words.scripts, self.scripts),
            has_letters=words.scripts != [NO_LETTERS],
        )
