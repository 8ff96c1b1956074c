"""Which languages a team writes, as far as training needs to know."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from spellchecker import SpellChecker
from tokenizers import Tokenizer

from router_model.text.normalisation import words
from router_model.text.scripts import NO_LETTERS, script_coverage, scripts_of

TEXTS = Path(__file__).with_name("texts")

_LANGUAGE_OF_SCRIPT = {"LATIN": "en", "CJK": "zh"}
_CHINESE = re.compile("[\u4e00-\u9fff]")
_IN_USE = 0.05  # of the texts


@cache
def shipped_texts(name: str, language: str) -> list[str]:
    """Return a list of model-written texts."""
    return texts_in(TEXTS / language / f"{name}.txt")


def texts_in(file: Path) -> list[str]:
    """A file has one text a line, with `\\n` for a break."""
    return [line.replace("\\n", "\n") for line in file.read_text(encoding="utf-8").splitlines()]


def language_of(text: str) -> str:
    """Return which of the two languages that come with the package suits this text."""
    return "zh" if _CHINESE.search(text) else "en"


def scripts_in_use(texts: Sequence[str]) -> list[str]:
    """Each text counts for the script of most of its words."""
    uses = Counter(Counter(scripts_of(text)).most_common(1)[0][0] for text in texts)
    return sorted(script for script, count in uses.items() if count >= _IN_USE * len(texts))


def languages_of(texts: Sequence[str]) -> list[str]:
    """Return whichever of English and Chinese the texts use, or English if they use neither."""
    used = scripts_in_use(texts)
    return [code for script, code in _LANGUAGE_OF_SCRIPT.items() if script in used] or ["en"]


def readable_languages(tokenizer: Tokenizer) -> list[str]:
    """Return English, and Chinese if the encoder has tokens for the shipped Chinese texts."""
    characters = set(_CHINESE.findall("".join(shipped_texts("off_topic", "zh"))))
    known = sum(tokenizer.token_to_id(character) is not None for character in characters)
    return ["en", "zh"] if known > 0.8 * len(characters) else ["en"]


def is_english(texts: Sequence[str]) -> bool:
    """A stray foreign row or name does not count, but one foreign row in a hundred does."""
    shares = (script_coverage(scripts_of(text), ("LATIN", NO_LETTERS)) for text in texts)
    if sum(share < 1 for share in shares) >= 0.01 * len(texts):
        return False
    dictionary = english_dictionary()
    sentences = [found for text in texts if len(found := _letter_words(text)) >= 4]
    foreign = sum(sum(word in dictionary for word in one) < 0.55 * len(one) for one in sentences)
    return foreign <= 0.1 * len(sentences)


@cache
def english_dictionary() -> SpellChecker:
    return SpellChecker(language="en")


def _letter_words(text: str) -> list[str]:
    return [word for word in words(text) if word.isalpha() and len(word) > 1]
