"""Weights for an added agent, from a few examples and with no fine-tuning.

Fine-tuning draws a trained agent's requests together, and leaves an added agent's scattered. So the
added agent gets a ridge regression on its embeddings, scaled until an example that was left out
scores about as a trained agent's request does, and another on its words.
The constants were chosen on validation rows.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from router_model.model.arrays import Floats, Integers
from router_model.model.head import Head
from router_model.model.lexicon import Lexicon, features

MIN_EXAMPLES = 2  # so that one can be left out

_RIDGE = 0.5
_SHRINKAGE = 0.05  # a direction with this share of the trained exemplars' energy counts half
_TRAINED_SIMILARITY = 0.78
_MAX_GAIN = 2.5
_CLASS_BIAS = 0.2  # shrinks with the root of the number of examples, as in training
_LEXICAL_GAIN = 2.0
_AGENTS_PER_FEATURE = 16


class WordWeights(NamedTuple):
    """One agent's column of the lexicon."""

    keys: Integers
    weights: Floats


def whitening_of(trained: Head) -> Floats:
    """Return the matrix that turns a vector away from the trained agents' requests."""
    exemplars = trained.exemplars
    moments = exemplars.T @ exemplars / len(exemplars)
    return np.linalg.inv(moments / _SHRINKAGE + np.eye(len(moments))).astype(np.float32)


def fitted(head: Head, examples: Sequence[int], whitening: Floats) -> Head:
    """Fit a head of one agent. `examples` are the places of those exemplars that are requests."""
    texts = np.concatenate([head.exemplars, head.negatives])
    targets = (np.arange(len(texts)) < len(head.exemplars)).astype(np.float32)
    whitened = texts @ whitening
    kernel = whitened @ texts.T + _RIDGE * np.eye(len(texts))

    def direction(rows: Integers) -> Floats:
        vector = np.linalg.solve(kernel[np.ix_(rows, rows)], targets[rows]) @ whitened[rows]
        unit: Floats = vector / np.linalg.norm(vector)
        return unit

    rows = np.arange(len(texts))
    left_out = float(np.mean([texts[one] @ direction(np.delete(rows, one)) for one in examples]))
    bias = _CLASS_BIAS / math.sqrt(1 + len(examples))
    # Few examples, or unrelated ones, must not make an agent that takes everyone's requests.
    limit = min(_MAX_GAIN, math.sqrt(len(examples)))
    gain = np.clip((_TRAINED_SIMILARITY - bias) / max(left_out, 1e-6), 1, limit)
    return replace(
        head,
        centroids=(gain * direction(rows)).astype(np.float32)[None],
        class_bias=np.full(1, bias, np.float32),
        exemplar_weights=np.zeros(1, np.float32),
    )


def word_weights(texts: Sequence[str], lexicon: Lexicon) -> WordWeights:
    """`texts` are normalised."""
    found = [np.array(features(text), lexicon.keys.dtype) for text in texts]
    keys = np.unique(np.concatenate(found))
    tfidf = np.array([np.isin(keys, own) for own in found]) * _idf(keys, lexicon)
    tfidf /= np.linalg.norm(tfidf, axis=1, keepdims=True).clip(1e-9)
    dual = np.linalg.solve(tfidf @ tfidf.T + _RIDGE * np.eye(len(texts)), np.ones(len(texts)))
    return WordWeights(keys, _LEXICAL_GAIN * dual @ tfidf)


def with_columns(lexicon: Lexicon, columns: dict[int, WordWeights]) -> Lexicon:
    """Add these agents' weights. Each row keeps its strongest, as in training."""
    new_keys = np.concatenate([column.keys for column in columns.values()])
    keys, old_width = np.union1d(lexicon.keys, new_keys), lexicon.agents.shape[1]
    width = max(old_width, min(_AGENTS_PER_FEATURE, old_width + len(columns)))
    agents = np.zeros((len(keys), width), lexicon.agents.dtype)
    weights = np.zeros((len(keys), width), lexicon.weights.dtype)
    old_rows = keys.searchsorted(lexicon.keys)
    agents[old_rows, :old_width], weights[old_rows, :old_width] = lexicon.agents, lexicon.weights
    for agent, column in columns.items():
        rows = keys.searchsorted(column.keys)
        weakest = np.abs(weights[rows]).argmin(axis=1)
        stronger = np.abs(column.weights) > np.abs(weights[rows, weakest])
        cells = rows[stronger], weakest[stronger]
        agents[cells], weights[cells] = agent, column.weights[stronger]
    return Lexicon(keys, _idf(keys, lexicon), agents, weights)


def _idf(keys: Integers, lexicon: Lexicon) -> Floats:
    """A feature that training never met counts as its rarest does."""
    rows = lexicon.keys.searchsorted(keys).clip(max=len(lexicon.keys) - 1)
    idf: Floats = np.where(lexicon.keys[rows] == keys, lexicon.idf[rows], lexicon.idf.max())
    return idf
