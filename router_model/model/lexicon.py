"""A linear model on words and pieces of words.

It knows a team's own product names and jargon, which mean little to a pretrained encoder, and it
reads far more of a long message than the encoder does.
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
# People name their subject early, so the first word counts as three, and the twelfth as two.
_EMPHASIS = 1 + 2 * 0.5 ** (np.arange(4000) / 12)


def occurrences(text: str) -> tuple[Integers, Integers]:
    """Hash a normalised text's words, pieces and pairs. Return each with its word's place."""
    found = words(text)[: len(_EMPHASIS)]
    keys = list(map(crc32, map(str.encode, map(" ".join, pairwise(found)))))
    places = list(range(1, len(found)))
    for place, word in enumerate(found):
        own = (_remembered_keys if len(word) <= _MAX_REMEMBERED else _keys_of)(word)
        keys += own
        places += [place] * len(own)
    return np.array(keys, np.uint32), np.array(places, np.intp)


def term_frequencies(text: str) -> tuple[Integers, Floats]:
    """Return the distinct keys in order, and their sublinear frequencies."""
    keys, places = occurrences(text)
    distinct, inverse = np.unique(keys, return_inverse=True)
    return distinct, np.bincount(inverse, _EMPHASIS[places], len(distinct)) ** 0.7


def features(text: str) -> list[int]:
    return sorted(set(occurrences(text)[0].tolist()))


def _keys_of(word: str) -> tuple[int, ...]:
    edged = f"<{word}>" if len(word) >= _PIECE else ""
    pieces = (f"#{edged[start : start + _PIECE]}" for start in range(len(edged) - _PIECE + 1))
    return tuple(crc32(name.encode()) for name in (word, *pieces))


_remembered_keys = lru_cache(1 << 14)(_keys_of)


@dataclass(frozen=True)
class Lexicon:
    """A row for each feature, holding only the few agents that it says most about."""

    keys: Integers  # sorted
    idf: Floats
    agents: Integers
    weights: Floats

    def knows(self, name: str) -> bool:
        """Tell whether training met this word, or this pair of words with a space between them."""
        return bool(self._find(np.array([crc32(name.encode())], np.uint32))[1][0])

    def score(self, text: str, agent_count: int) -> tuple[Floats, float]:
        """Return each agent's lexical score, and the share of features that are out of vocabulary.

        The scores are all zero for a text with no known word, as in another language.
        """
        keys, frequencies = term_frequencies(text)
        rows, known = self._find(keys)
        if not len(rows := rows[known]):
            return np.zeros(agent_count), 1.0
        values = self.idf.take(rows) * frequencies[known]
        # An unknown feature counts toward the length: one known word among ten is weak evidence.
        values /= math.sqrt(float(values @ values) * len(keys) / len(rows))
        weighted = self.weights.take(rows, 0) * values[:, None]
        scores = np.bincount(self.agents.take(rows, 0).ravel(), weighted.ravel(), agent_count)
        return scores.astype(float, copy=False), 1 - len(rows) / len(keys)

    def by_word(self, text: str, agent: int) -> Floats:
        """Return what each of the text's words adds to the agent's score, up to a factor."""
        keys, places = occurrences(text)
        rows, known = self._find(keys)
        weights = np.vecdot(self.weights[rows], self.agents[rows] == agent) * self.idf[rows]
        return np.bincount(places, weights * known) / math.sqrt(1 + len(keys))

    def _find(self, keys: Integers) -> tuple[Integers, Integers]:
        rows = np.minimum(self.keys.searchsorted(keys), len(self.keys) - 1)
        return rows, self.keys.take(rows) == keys
