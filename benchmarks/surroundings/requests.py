"""A set's rows, put inside each kind of surrounding. The same arguments give the same requests."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path
from string import Template

from benchmarks.cases import lines_of
from benchmarks.surroundings.templates import Body, Wordings, body_of, load_wordings

OUT_OF_SCOPE = "out_of_scope"
KINDS = {
    "tags_beside": "a client's tags beside the ask",
    "inside_tag": "the ask inside a client's tag",
    "client_note": "a client's note as the last user turn",
    "passages": "retrieved passages",
    "mail": "a mail's signature and trail",
    "link_or_mention": "a link, file name, @mention or /command",
    "small_talk": "small talk around the ask",
    "retraction": "a retraction or negation of another request",
    "answer": "the answer to the assistant's question",
    "new_subject": "a new subject in place of an answer",
    "forwarded": "a forwarded or quoted ask",
}
KINDS_APART = {"fillers": "dictated fillers", "typos": "typos", "long_paste": "a long paste"}

_SETS = {  # folder and language
    "clinc150": ("clinc150", "en"),
    "massive_zh_2000": ("massive_zh", "zh"),
    "massive_en": ("massive_en", "en"),
}
_PASTE_LINES = 300
_FEW_WORDS = {"en": (2, 4), "zh": (3, 6)}  # Chinese is cut by characters
_SPACE = {"en": " ", "zh": ""}


@dataclass(frozen=True)
class Example:
    text: str
    agent: str


@dataclass(frozen=True)
class Sample:
    """The rows of one set and split, with the wordings that belong to that split."""

    examples: list[Example]
    wordings: Wordings


def load_sample(data: Path, name: str, split: str) -> Sample:
    folder, language = _SETS[name]
    lines = lines_of(data / folder / f"{split}.jsonl")
    examples = [Example(line["text"], line["agent"]) for line in lines]
    return Sample(examples, load_wordings(language, split))


def surrounded_requests(
    data: Path, name: str, split: str, rows: int
) -> Iterator[tuple[str, Body, str]]:
    """(kind, body for `Router.route`, agent), for so many rows of each kind."""
    sample = load_sample(data, name, split)
    for kind in KINDS | KINDS_APART:
        for example, body in surround(sample, kind, rows):
            yield kind, body, example.agent


def surround(sample: Sample, kind: str, rows: int) -> Iterator[tuple[Example, Body]]:
    """Each kind draws its own rows, out-of-scope ones too, and uses its wordings in turn."""
    chance = random.Random(kind)
    examples = chance.sample(sample.examples, len(sample.examples))
    if kind == "typos":  # A row with no place for a typo would count as right for nothing.
        typed = ((row, _mistyped(row.text, sample.wordings, chance)) for row in examples)
        yield from islice(((row, {"text": text}) for row, text in typed if text != row.text), rows)
        return
    for example, wording in zip(examples[:rows], cycle(sample.wordings.kinds[kind])):
        slots = _slots(example, sample, chance)
        if kind == "long_paste":
            slots["paste"] = _paste(sample.wordings, slots, chance)
        yield example, body_of(wording, slots)


def _slots(example: Example, sample: Sample, chance: random.Random) -> dict[str, str]:
    language = sample.wordings.language
    space = _SPACE[language]
    others = [row.text for row in sample.examples if row.agent not in (example.agent, OUT_OF_SCOPE)]
    prose = [one.text for one in sample.wordings.passages if example.agent not in one.about]
    # A cut must leave some of its row behind, or it would be a whole request.
    length = chance.randint(*_FEW_WORDS[language])
    drawn = (_words(text, space) for text in chance.choices(others, k=100))
    few = next(words for words in drawn if len(words) > length)[-length:]
    ask = _words(example.text, space)
    return {
        "ask": example.text,
        "first_half": space.join(ask[: len(ask) // 2]),
        "second_half": space.join(ask[len(ask) // 2 :]),
        "words": space.join(few),
        "slug": space.join(few).replace(" ", "-"),
        "stem": space.join(few).replace(" ", "_"),
        "number": _number(chance),
        **dict(zip(("other", "other2"), chance.sample(others, 2), strict=True)),
        **dict(zip(("passage", "passage2", "passage3"), chance.sample(prose, 3), strict=True)),
    }


def _words(text: str, space: str) -> list[str]:
    return text.split() if space else list(text)


def _number(chance: random.Random) -> str:
    return str(chance.randrange(1000, 10_000))


def _paste(wordings: Wordings, slots: dict[str, str], chance: random.Random) -> str:
    lines = chance.choices(wordings.paste_lines, k=_PASTE_LINES)
    return "\n".join(Template(line).substitute(slots, number=_number(chance)) for line in lines)


def _mistyped(text: str, wordings: Wordings, chance: random.Random) -> str:
    """Two homophones in Chinese, or slips in two longer words in English, where there are two."""
    space = _SPACE[wordings.language]
    words = _words(text, space)
    homophones = {pair[0]: pair[1] for pair in wordings.homophones.split()}
    places = [index for index, word in enumerate(words) if word in homophones or len(word) > 3]
    for index in chance.sample(places, min(2, len(places))):
        words[index] = homophones.get(words[index]) or _slipped(words[index], chance)
    return space.join(words)


def _slipped(word: str, chance: random.Random) -> str:
    """With one inner letter dropped, doubled, or swapped with the next."""
    index = chance.randrange(1, len(word) - 1)
    letter, following = word[index : index + 2]
    slip = chance.choice([following, letter + letter + following, following + letter])
    return word[:index] + slip + word[index + 2 :]
