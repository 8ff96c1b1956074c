"""The words by which a set of requests can be recognised."""

from itertools import pairwise

from router_model.text.normalisation import normalise, words

_MAX_CHARACTERS = 300
_MIN_LETTERS = 3


def extract_terms(text: str) -> set[str]:
    """Return words and Chinese character bigrams, spelt as the lexicon names them."""
    found = words(normalise(text[:_MAX_CHARACTERS]))
    single = [len(word) == 1 and not word.isascii() for word in found]
    pairs = zip(pairwise(found), pairwise(single), strict=True)
    whole = {word for word in found if len(word) >= _MIN_LETTERS and word.isalpha()}
    return whole | {" ".join(pair) for pair, both in pairs if all(both)}


def display_term(term: str) -> str:
    return term.replace(" ", "")
