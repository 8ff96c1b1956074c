"""The stored values of an earlier format, as today's model needs them."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from router_model.model.arrays import Integers
from router_model.model.confidence import FEATURES, Confidence, prior
from router_model.schema.identity import fingerprint
from router_model.schema.request import Turn

Fields = dict[str, Any]

# Keys of router.json, head.npz and lexicon.npz in formats 1 to 4, and their names today.
_RENAMED = {
    "centres": "centroids",
    "closeness_weight": "similarity_weight",
    "contested": "second_lexical",
    "declined": "negatives",
    "declined_agents": "negative_agents",
    "example_agents": "exemplar_agents",
    "example_shares": "exemplar_weights",
    "examples": "exemplars",
    "expectation": "drift_baseline",
    "head_starts": "class_bias",
    "rarity": "idf",
    "slip": "label_noise",
    "wording_weight": "lexical_weight",
}


def from_format_3(settings: Fields, head: Fields, lexicon: Fields) -> tuple[Fields, Fields, Fields]:
    """Convert formats 1 to 3, which have no tagger, and a confidence of a few numbers."""
    settings, head = _renamed(settings), _renamed(head)
    confidence = _confidence_of(settings["calibration"], len(settings["agents"]))
    settings = {"corrections": {}, "drift_baseline": None} | settings
    settings |= {"logged_scripts": settings["scripts"], "fast_path": None}
    halves = np.full(len(head["centroids"]), 0.5, np.float32)
    head = {"exemplar_weights": halves, "shortlist": 0} | head
    return settings | {"confidence": confidence}, head, _renamed(lexicon)


def from_format_4(settings: Fields) -> Fields:
    """Its fast path was a second network, which is left unused."""
    stored = _renamed(settings["confidence"]["weights"])
    favour = float(np.logaddexp(0, stored["turn"]["stickiness"]))
    confidence = prior().updated("conversation", log_probability=1.0, earlier=favour, no_agent=0.0)
    confidence = confidence.updated("encoder_ranking", **stored["ranking"])
    for model in ("encoder_scope", "encoder_agent", "turn"):
        confidence = confidence.updated(model, **stored[model])
    return settings | {"confidence": confidence, "fast_path": None}


def fingerprints_of(exemplar_texts: Iterable[str | None]) -> Integers:
    """Of its training rows, a bundle of format 1 knows only those that it kept as exemplars."""
    return np.array([fingerprint([Turn(text)]) for text in exemplar_texts if text], np.int64)


def _confidence_of(stored: Fields, agent_count: int) -> Confidence:
    """These formats had a logistic function of the similarity, times a smoothed softmax."""
    log_odds, noise = np.linspace(-2, 8, 21), stored["label_noise"]
    share = (1 - noise) / (1 + np.exp(-log_odds)) + noise / agent_count
    lead, bias = np.polyfit(np.arcsinh(log_odds), np.log(share / (1 - share)), 1).tolist()
    similarity, slope = stored["similarity_weight"], stored["scope_slope"]
    converted = {
        "encoder_ranking": {
            "similarity": similarity,
            "similarity_alone": similarity,
            "lexical": stored["lexical_weight"],
        },
        "encoder_scope": {"bias": -slope * stored["scope_midpoint"], "similarity": slope},
        "encoder_agent": {"bias": bias, "lead": lead},
    }
    confidence = prior()
    for model, weights in converted.items():
        confidence = confidence.updated(model, **dict.fromkeys(FEATURES[model], 0.0) | weights)
    return confidence


def _renamed(values: Fields) -> Fields:
    return {
        _RENAMED.get(key, key): _renamed(value) if isinstance(value, dict) else value
        for key, value in values.items()
    }
