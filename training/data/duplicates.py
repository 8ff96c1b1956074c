"""Which rows are one request: in different wrappers, with small edits, or from one template."""

import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from os.path import commonprefix
from statistics import median

import numpy as np

from router_model.text.normalisation import normalise, words
from training.data.rows import Row

_BLOCK = re.compile(r"<([a-z][\w:-]{0,40})(?:\s[^<>]{0,200})?>")
_SENTENCE_END = re.compile(r"[\n。]|[.!?;](?![a-z0-9])")
_NUMBER = re.compile(r"\b(?=[a-f-]{0,63}\d)[0-9a-f-]{8,64}\b|\d+", re.ASCII)  # or a hexadecimal id

_WRAPPER_TEXTS = 4  # that share a sentence or a preamble, before it counts as a wrapper
_PREAMBLE_BYTES = 100  # about 18 English words, or 33 Chinese characters
_TEMPLATE_TEXTS = 8  # fewer agree in half of their words by chance
_TEMPLATE_WORDS = 60  # a longer text's slots are small edits
_LONG_WORDS = 20  # in a shorter text, a small edit makes another request
_SKETCH = 32  # trigram hashes that stand for a long text
_SIMILAR = 0.6  # of them, in two near-duplicates


@dataclass(frozen=True, slots=True)
class Identity:
    request: tuple[str, ...]  # the person's turns without wrappers, marks and particular numbers
    cluster: tuple[str, ...]  # the same for near-duplicates, and for the rows of one template


@dataclass(frozen=True)
class _Template:
    texts: list[str]
    is_long: bool  # enough to be one, whatever the agent's other texts are like


def identities(rows: Sequence[Row]) -> list[Identity]:
    """Return one for each row, in time that is linear in the length of the logs."""
    agents = {turn.text: row.agent for row in rows for turn in row.turns if turn.by_user}
    bare = _unwrapped(agents)
    requests = {bare[text]: agent for text, agent in agents.items()}
    leaders = _near_duplicates(list(requests))
    templates = _templates(requests)
    found = []
    for row in rows:
        own = [turn.text for turn in row.turns if turn.by_user]
        # A client's note may come as a turn of its own.
        own = own[:1] + [text for text in own[1:] if _parts(text)[0]]
        request = tuple(bare[text] for text in own)
        led = (leaders.get(text, text) for text in request)
        found.append(Identity(request, tuple(templates.get(text, text) for text in led)))
    return found


def _parts(text: str) -> tuple[list[str], list[str]]:
    """Return the folded sentences outside <tag>…</tag> blocks, and the blocks."""
    text = _NUMBER.sub("0", "\n".join(map(normalise, text.splitlines())))
    outside, blocks, start, unclosed = [], [], 0, 0
    for tag in _BLOCK.finditer(text):
        if tag.start() < start or unclosed > 20:  # each one costs a search to the end
            continue
        if (end := text.find(f"</{tag[1]}>", tag.end())) < 0:
            unclosed += 1
            continue
        outside.append(text[start : tag.start()])
        blocks.append(text[tag.end() : end])
        start = end + len(f"</{tag[1]}>")
    sentences = _SENTENCE_END.split("\n".join([*outside, text[start:]]))
    return _spelt(sentences), _spelt(blocks)


def _spelt(texts: list[str]) -> list[str]:
    return [spelt for text in texts if (spelt := " ".join(words(text)))]


def _unwrapped(agents: Mapping[str, str]) -> dict[str, str]:
    """A wrapper is a tagged block, a preamble, or a sentence that many agents' texts share."""
    parts = {text: _parts(text) for text in agents}
    labels: dict[str, list[str]] = defaultdict(list)
    for text, (sentences, blocks) in parts.items():
        for part in {*sentences, *blocks}:
            labels[part].append(agents[text])
    shared = {
        part
        for part, found in labels.items()
        if len(found) >= _WRAPPER_TEXTS
        and " " in part  # a lone word, such as "No" or "Urgent", is the person's own
        and 3 * max(Counter(found).values()) < 2 * len(found)
    }
    bare = {}
    for text, (sentences, blocks) in parts.items():
        # Where the ask itself is in a block, it is the one that comes again under the same label.
        tagged = [block for block in blocks if block not in shared]
        own = [sentence for sentence in sentences if sentence not in shared]
        own = own or [block for block in tagged if len(labels[block]) > 1 and block.strip("0 ")]
        own = own or [block for block in tagged if block.strip("0 ")] or sentences or blocks
        bare[text] = " ".join(own) or text
    for _ in ("start", "end"):
        rest = _without_preambles(set(bare.values()))
        bare = {text: rest.get(own, own).strip()[::-1] for text, own in bare.items()}
    return bare


def _without_preambles(texts: set[str]) -> dict[str, str]:
    by_start = defaultdict(list)
    for text in texts:
        by_start[text[:_PREAMBLE_BYTES].encode(errors="replace")[:_PREAMBLE_BYTES]].append(text)
    rest: dict[str, str] = {}
    for alike in by_start.values():
        if len(alike) >= _WRAPPER_TEXTS:
            cut = commonprefix(alike).rfind(" ") + 1  # noqa: RUF071 (these are no paths)
            # A word or two after a long shared text is a slot in it, and no request.
            if median(text.count(" ", cut) for text in alike) >= 2:
                rest |= {text: text[cut:] for text in alike}
    return rest


def _near_duplicates(texts: Sequence[str]) -> dict[str, str]:
    """Map each long text to an earlier one that is like it, by bottom-k MinHash.

    A text is compared only with those that lead a cluster, so likeness does not chain.
    """
    leaders: dict[str, str] = {}
    index: dict[int, list[tuple[str, list[int]]]] = defaultdict(list)
    for text in texts:
        if text.count(" ") < _LONG_WORDS:
            continue
        codes = np.fromiter(map(zlib.crc32, text.encode(errors="replace").split()), np.uint32)
        trigrams = codes[:-2] * 0x9E3779B1 + codes[1:-1] * 0x85EBCA6B + codes[2:] * 0xC2B2AE35
        sketch = np.unique(trigrams)[:_SKETCH].tolist()
        own = set(sketch)
        for leader, other in (entry for key in sketch[:4] for entry in index[key][:4]):
            if len(own.intersection(other)) >= _SIMILAR * max(len(own), len(other)):
                leaders[text] = leader
                break
        else:
            for key in sketch[:4]:
                index[key].append((text, sketch))
    return leaders


def _templates(agents: Mapping[str, str]) -> dict[str, str]:
    """Map each text that fills a template to the first that does.

    A phrase that all agents' texts use, such as "show me the … for the …", is no template:
    there the slots are the request.
    """
    by_agent, overall = defaultdict(list), Counter[tuple[str, str]]()
    for text, agent in agents.items():
        if text.count(" ") < _TEMPLATE_WORDS:
            by_agent[agent].append(text)
            overall.update(set(pairwise(text.split())))
    first: dict[str, str] = {}
    for texts in by_agent.values():
        found = _templates_among(texts, overall)
        # People repeat short phrases too, but not in nearly all that they ask of an agent.
        is_generated = sum(len(template.texts) for template in found) >= 0.8 * len(texts)
        for template in found:
            if is_generated or template.is_long:
                first |= dict.fromkeys(template.texts, template.texts[0])
    return first


def _templates_among(texts: list[str], overall: Counter[tuple[str, str]]) -> list[_Template]:
    """A template is found by a pair of words that only its own texts have."""
    with_pair = defaultdict(list)
    for text in texts:
        for pair in dict.fromkeys(pairwise(text.split())):
            with_pair[pair].append(text)
    found: list[_Template] = []
    taken: set[str] = set()
    for pair, alike in sorted(with_pair.items(), key=lambda item: -len(item[1])):
        free = [text for text in alike if text not in taken]
        is_own = len(free) >= _TEMPLATE_TEXTS and len(alike) >= 0.4 * overall[pair]
        if is_own and (template := _template_of(free)):
            found.append(template)
            taken.update(template.texts)
    return found


def _template_of(texts: list[str]) -> _Template | None:
    sample = [text.split() for text in texts[:: len(texts) // _TEMPLATE_TEXTS]]
    common = set(sample[0]).intersection(*sample)
    fixed = min(([word for word in one if word in common] for one in sample), key=len)
    length = sum(1 if word.isascii() else 0.6 for word in fixed)  # a character is half a word
    if length < 2 or 3 * len(fixed) < median(map(len, sample)):
        return None
    # People who share some words put the others anywhere, and a program always in its slots.
    slots = [_slots(text.split(), fixed) for text in texts]
    usual, count = Counter(slots).most_common(1)[0]
    if usual is None or count < 0.8 * len(texts):
        return None
    fillings = [text for text, own in zip(texts, slots, strict=True) if own is not None]
    # A phrase that any words lead up to, as "the meaning of life", is more often a subject.
    return _Template(fillings, is_long=length >= 2 + len(usual) + 3 * (0 in usual))


def _slots(text: list[str], fixed: list[str]) -> frozenset[int] | None:
    """Return the places among the fixed words at which the text has others, if it has them all."""
    slots, place = set(), 0
    for word in text:
        if place < len(fixed) and word == fixed[place]:
            place += 1
        else:
            slots.add(place)
    return frozenset(slots) if place == len(fixed) else None
