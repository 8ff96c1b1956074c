"""The words by which a set of requests can be recognised."""

from collections import Counter
from collections.abc import Iterable
from itertools import pairwise

from router_model.text.normalisation import normalise, words

_MAX_CHARACTERS = 300
_MIN_LETTERS = 3
_KEYWORDS = 4


def extract_terms(text: str) -> set[str]:
    """Return words and Chinese character bigrams, spelt as the lexicon names them."""
    found = words(normalise(text[:_MAX_CHARACTERS]))
    single = [len(word) == 1 and not word.isascii() for word in found]
    pairs = zip(pairwise(found), pairwise(single), strict=True)
    whole = {word for word in found if len(word) >= _MIN_LETTERS and word.isalpha()}
    return whole | {" ".join(pair) for pair, both in pairs if all(both)}


def display_term(term: str) -> str:
    return term.replace(" ", "")


def keywords(terms: Iterable[set[str]], overall: Counter[str]) -> list[str]:
    """Pick terms that are common in a group of requests, and rare outside it."""
    inside = Counter(term for found in terms for term in found)
    ranked = sorted(inside, key=lambda term: (-(inside[term] ** 2) / overall[term], term))
    return [display_term(term) for term in ranked[:_KEYWORDS] if inside[term] > 1]
