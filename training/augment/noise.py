"""A request as it comes when it is typed in haste, dictated, or wrapped in a few polite words."""

import random
from collections import defaultdict
from functools import cache

from pypinyin import lazy_pinyin

from router_model.text.normalisation import word_spans
from training.augment.composer import Composer
from training.augment.languages import language_of, shipped_texts

_MIN_WORDS = 4  # in a shorter request, one changed word can change the meaning
_DROPPED = 0.15  # of the words
_SHORT_WORD = 3  # letters; most such words are articles and prepositions


def with_noise(text: str, composer: Composer, rng: random.Random) -> str:
    """Apply one change that leaves the meaning as it is."""
    language, spans = language_of(text), word_spans(text)
    draw = rng.random()
    if draw < 0.3:  # The tagger cuts most such words, but not all.
        return composer.framed(text)
    if draw < 0.6 or len(spans) < _MIN_WORDS:
        space = " " if language == "en" else ""
        for start in sorted({0, rng.choice(spans or [(0, 0)])[0]}, reverse=True):
            text = f"{text[:start]}{composer.phrase('filler', language)}{space}{text[start:]}"
        return text
    start, end = rng.choice(spans)
    return text[:start] + _slip(text[start:end], rng) + text[end:]


def with_words_dropped(text: str, rng: random.Random) -> str:
    """So that no one word decides. Chinese stays whole, since half a word means something else."""
    found = text.split()
    if len(found) < _MIN_WORDS or language_of(text) == "zh":
        return text
    return " ".join(word for word in found if rng.random() > _DROPPED) or text


def spliced(text: str, donor: str, rng: random.Random) -> str:
    """Put some words of `donor` in place of some of `text`. The result may mean anything."""
    own, given = (_word_starts(one) for one in (text, donor))
    start, end = sorted(rng.choices(own, k=2))
    first = rng.randrange(max(1, len(given) - 1))
    stretch = given[first : first + 1 + rng.randint(1, max(1, len(given) // 2))]
    space = "" if language_of(text) == language_of(donor) == "zh" else " "
    return space.join([text[:start], donor[stretch[0] : stretch[-1]], text[end:]])


def _word_starts(text: str) -> list[int]:
    return [*(start for start, _ in word_spans(text)), len(text)]


def _slip(word: str, rng: random.Random) -> str:
    if language_of(word) == "zh":
        return rng.choice(_by_sound().get(in_pinyin(word), word))
    if len(word) <= _SHORT_WORD:
        return ""
    place = rng.randrange(1, len(word) - 1)
    before, letter, following, after = word[:place], word[place], word[place + 1], word[place + 2 :]
    return before + rng.choice([following + letter, following, 2 * letter + following]) + after


def in_pinyin(text: str) -> str:
    return " ".join(lazy_pinyin(text))


@cache
def _by_sound() -> dict[str, list[str]]:
    """Group common characters by their pinyin, as an input method or dictation confuses them."""
    groups = defaultdict(list)
    for character in sorted(
        set("".join([*shipped_texts("off_topic", "zh"), *shipped_texts("follow_up", "zh")]))
    ):
        if language_of(character) == "zh":
            groups[in_pinyin(character)].append(character)
    return dict(groups)
