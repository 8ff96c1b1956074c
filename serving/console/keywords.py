"""The words by which a set of requests can be recognised."""

from itertools import pairwise

from router_model.text.normalisation import normalise, words

_READ = 300  # characters
_MIN_LETTERS = 3


def terms_of(text: str) -> set[str]:
    """Words, and in Chinese pairs of characters, spelt as the lexicon names them."""
    found = words(normalise(text[:_READ]))
    single = [len(word) == 1 and not word.isascii() for word in found]
    pairs = zip(pairwise(found), pairwise(single), strict=True)
    whole = {word for word in found if len(word) >= _MIN_LETTERS and word.isalpha()}
    return whole | {" ".join(pair) for pair, both in pairs if all(both)}


def readable(term: str) -> str:
    return term.replace(" ", "")
