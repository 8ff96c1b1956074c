"""A request as it comes when it is typed in haste, dictated, or wrapped in a few polite words."""

import random
import re
import string
from collections import defaultdict
from functools import cache

from pypinyin import lazy_pinyin

from router_model.text.normalisation import word_spans
from training import settings
from training.augment.languages import language_of, shipped_texts

_MIN_WORDS = 4  # in a shorter request, one changed word can change the meaning
_SHORT_WORD = 3  # letters; most such words are articles and prepositions
_CHOICE = re.compile(r"\{([^{}]*)\}")
_BEFORE = ("lead_in", "new_subject", "greeting", "retraction", "small_talk")


def phrase(name: str, language: str, rng: random.Random) -> str:
    """Draw from a shipped list, in which {a|b} is a choice."""
    template = rng.choice(shipped_texts(name, language))
    return _CHOICE.sub(lambda choice: rng.choice(choice[1].split("|")), template)


def with_noise(text: str, rng: random.Random) -> str:
    """Apply one change that leaves the meaning as it is."""
    language, spans = language_of(text), word_spans(text)
    draw, space = rng.random(), " " if language == "en" else ""
    if draw < 0.05:
        return f"{text} {phrase('closing', language, rng)}"
    if draw < 0.3:
        return phrase(rng.choice(_BEFORE), language, rng) + space + text
    if draw < 0.6 or len(spans) < _MIN_WORDS:
        for start in sorted({0, rng.choice(spans or [(0, 0)])[0]}, reverse=True):
            text = text[:start] + phrase("filler", language, rng) + space + text[start:]
        return text
    start, end = rng.choice(spans)
    return text[:start] + _slip(text[start:end], rng) + text[end:]


def with_words_dropped(text: str, rng: random.Random) -> str:
    """So that no one word decides. Chinese stays whole, since half a word means something else."""
    found = text.split()
    if len(found) < _MIN_WORDS or language_of(text) == "zh":
        return text
    return " ".join(word for word in found if rng.random() > settings.DROPPED_WORDS) or text


def cropped(text: str, rng: random.Random) -> str:
    """Return a stretch of a long text, which costs less and also teaches short requests."""
    fewest, most = settings.CROP
    if len(text) <= most or len(spans := word_spans(text)[: settings.MAX_TOKENS]) <= most:
        return text
    if rng.random() < settings.OPENING_SHARE:
        stretch = spans[: rng.randint(most // 2, most)]
    else:
        stretch = spans[rng.randint(0, len(spans) - fewest) :][: rng.randint(fewest, most)]
    return text[stretch[0][0] : stretch[-1][1]]


def gibberish(rng: random.Random, *, chinese: bool) -> str:
    alphabets = [string.ascii_lowercase, "bcdfghjklmnpqrstvwxz0123456789", "asdfghjkl", "?!.,~#*-"]
    if chinese:
        alphabets += ["".join(map(chr, range(0x4E00, 0x9FA6))), "啊呀哈呵嘿呜哇咦啦嘻"]
    alphabet = rng.choice(alphabets)
    if rng.random() < 0.3:
        return rng.choice(alphabet) * rng.randint(3, 9)
    lengths = [rng.randint(2, 7) for _ in range(rng.randint(1, 4))]
    return " ".join("".join(rng.choices(alphabet, k=length)) for length in lengths)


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
