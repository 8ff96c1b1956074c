"""A linear model on words and pieces of words.

It knows a team's own product names and jargon, which mean little to a pretrained encoder.
"""

import math
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from zlib import crc32

import numpy as np

from router_model.model.arrays import Floats, Integers
from router_model.text.normalisation import words

_PIECE = 4  # letters
_MAX_REMEMBERED = 20  # letters. Longer words seldom return, and would fill the memory.


def features(text: str) -> list[int]:
    """Return hashes of the words, pairs of words and pieces of words in a normalised text."""
    found = words(text)
    keys = set(map(crc32, map(str.encode, map(" ".join, pairwise(found)))))
    for word in found:
        keys.update((_remembered_keys if len(word) <= _MAX_REMEMBERED else _keys_of)(word))
    return sorted(keys)


def _keys_of(word: str) -> tuple[int, ...]:
    edged = f"<{word}>" if len(word) >= _PIECE else ""
    pieces = (f"#{edged[start : start + _PIECE]}" for start in range(len(edged) - _PIECE + 1))
    return tuple(crc32(name.encode()) for name in (word, *pieces))


_remembered_keys = lru_cache(1 << 13)(_keys_of)


@dataclass(frozen=True)
class Lexicon:
    """A row for each feature, holding only the few agents that it says most about."""

    keys: Integers  # sorted
    idf: Floats
    agents: Integers
    weights: Floats

    def knows(self, name: str) -> bool:
        """Tell whether training met this word, or this pair of words with a space between them."""
        key = self.keys.dtype.type(crc32(name.encode()))
        return bool(self.keys.take(self.keys.searchsorted(key), mode="clip") == key)

    def score(self, text: str, agent_count: int) -> tuple[Floats, float]:
        """Return each agent's lexical score, and the share of features that are out of vocabulary.

        The scores are all zero for a text with no known word, so it has no say in another language.
        """
        wanted = np.array(features(text), dtype=self.keys.dtype)
        rows = self.keys.searchsorted(wanted)
        rows = rows[self.keys.take(rows, mode="clip") == wanted]
        if not len(rows):
            return np.zeros(agent_count), 1.0
        idf = self.idf.take(rows)
        # An unknown feature counts toward the length: one known word among ten is weak scores.
        length = math.sqrt(float(idf @ idf) * len(wanted) / len(rows))
        weighted = self.weights.take(rows, 0) * (idf / length)[:, None]
        scores = np.bincount(self.agents.take(rows, 0).ravel(), weighted.ravel(), agent_count)
        return scores.astype(float, copy=False), 1 - len(rows) / len(wanted)
