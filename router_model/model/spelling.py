"""Correcting typos toward the words that the model was trained on."""

import re
from collections.abc import Callable, Iterator, Sequence
from string import ascii_lowercase

CORRECTABLE = re.compile(r"(?<![a-z0-9_\u00c0-\u024f])[a-z]{4,20}(?![a-z0-9_\u00c0-\u024f])")


class Speller:
    """A typo breaks a word into pieces that the encoder reads as something else altogether."""

    def __init__(self, vocabulary: Sequence[str], is_real: Callable[[str], bool]) -> None:
        """`vocabulary` has the commonest words first."""
        self._rank = {word: rank for rank, word in enumerate(vocabulary)}
        self._is_real = is_real

    def correct(self, text: str) -> str:
        return CORRECTABLE.sub(self._correct_word, text)

    def _correct_word(self, match: re.Match[str]) -> str:
        word = match[0]
        if word in self._rank or self._is_real(word):
            return word
        known = self._rank.keys() & _edits(word)
        return min(known, key=self._rank.__getitem__) if known else word


def _edits(word: str) -> Iterator[str]:
    """What may have been meant. The shorter the word, the likelier a neighbour is another word."""
    for offset in range(1, len(word) + 1):  # a first letter is rarely the wrong one
        start, rest = word[:offset], word[offset:]
        yield start[:-1] + rest[:1] + start[-1] + rest[1:]
        if len(word) >= 5:
            yield start + rest[1:]
            yield from (start + letter + rest for letter in ascii_lowercase)
        if len(word) >= 6 and rest:
            yield from (start + letter + rest[1:] for letter in ascii_lowercase)
