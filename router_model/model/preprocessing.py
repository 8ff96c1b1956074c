"""From a message to the texts that are scored, alike in training and in routing."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import PurePosixPath
from string import ascii_lowercase
from zlib import crc32

from router_model.schema.request import Turn
from router_model.text.normalisation import normalise, word_spans
from router_model.text.skimming import without_client_elements

CORRECTABLE = re.compile(r"(?<![a-z0-9_\u00c0-\u024f])[a-z]{4,20}(?![a-z0-9_\u00c0-\u024f])")

_SHINGLE = 12  # words
_MAX_CORRECTED = 300  # characters. In a longer text one typo decides nothing.
_MAX_IN_A_ROW = 6  # messages
_EARLIER_TURNS = 4
_TURN_CHARACTERS = 500


def in_a_row(turns: Sequence[Turn]) -> Turn:
    """Join the last message to those that the person sent before it, with no answer between."""
    run = list(takewhile(lambda turn: turn.by_user, turns[: -1 - _MAX_IN_A_ROW : -1]))[::-1]
    if len(run) < 2:
        return turns[-1]
    names = tuple(name for turn in run for name in turn.attachments)
    return Turn("\n".join(turn.text for turn in run), attachments=names)


def attachment_words(turn: Turn) -> str:
    stems = (PurePosixPath(name[-200:]).stem for name in turn.attachments[:5])
    return re.sub(r"[_.-]+", " ", "\n".join(stems))


def shingles(text: str) -> Iterator[tuple[int, int, int]]:
    """Yield the hash, the start and the end of each run of a dozen words."""
    spans = word_spans(text)
    for (start, _), (_, end) in zip(spans, spans[_SHINGLE - 1 :], strict=False):
        yield crc32(text[start:end].encode()), start, end


def without_boilerplate(text: str, boilerplate: Collection[int]) -> str:
    """`text` is normalised. One that is nothing but boilerplate stays."""
    kept, read_to = [], 0
    for key, start, end in shingles(text) if boilerplate else ():
        if key in boilerplate:
            kept.append(text[read_to:start])
            read_to = end
    rest = " ".join([*filter(None, kept), text[read_to:]]).lstrip(" .,:。")
    return rest if read_to and word_spans(rest) else text


def conversation_blocks(turns: Sequence[Turn]) -> tuple[str, str, str]:
    """Return the last turn, the assistant's before it, and a few earlier ones, newest first."""
    recent = turns[-2 - _EARLIER_TURNS :][::-1]
    texts = [normalise(without_client_elements(one.text)[:_TURN_CHARACTERS]) for one in recent]
    if len(recent) < 2 or recent[1].by_user:
        texts.insert(1, "")
    return texts[0], texts[1], " ".join(texts[2:])


@dataclass(frozen=True)
class Speller:
    """A typo breaks a word into pieces that the encoder reads as something else altogether."""

    ranks: dict[str, int]  # of the words that typos are corrected to, the commonest first
    is_real: Callable[[str], bool]

    def correct(self, text: str) -> str:
        return text if len(text) > _MAX_CORRECTED else CORRECTABLE.sub(self._correct_word, text)

    def _correct_word(self, match: re.Match[str]) -> str:
        word = match[0]
        if word in self.ranks or self.is_real(word):
            return word
        known = self.ranks.keys() & _edits(word)
        return min(known, key=self.ranks.__getitem__) if known else word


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
