"""Finding the request in a long message, most of which is something pasted."""

import re
from collections.abc import Iterator
from itertools import islice

_VIEW = 800  # characters, more than the encoder reads
_ASK = 240  # characters; a longer line is searched for its first or last sentence
_MAX_BLOCKS = 4
_SEARCHED = 1 << 18  # characters at each end
_WHOLE_WEIGHT = 0.6

_SENTENCE_END = re.compile(r"(?<=[。？！：])|(?<=[.?!:])\s+")
_LONE_LINE = re.compile(rf"\n[ \t\r]*\n([^\n]{{2,{_ASK}}})(?=\n[ \t\r]*\n)")
_NOT_PROSE = re.compile(r"[\d_=/\\|<>{}\[\]()*#$@;:`~^+-]")
_DIGITS = re.compile(r"\d+")


def views(text: str) -> list[tuple[str, float]]:
    """The stretches of a message that may be its request, each with a weight up to 1.

    People put the ask before a paste, after it, or on a line of its own between two.
    """
    text = text.strip()
    if len(text) <= (_ASK if "\n" in text else 2 * _ASK):
        return [(text, 1.0)]
    head, tail = text[:_SEARCHED], text[-_SEARCHED:]
    shapes = _DIGITS.sub("0", f"{text[: 8 * _VIEW]}\n{text[8 * _VIEW :][-8 * _VIEW :]}")
    found = {text[:_VIEW]: _WHOLE_WEIGHT * _prose_likeness(text[:_VIEW])}
    for line in _likely_asks(head, tail):
        # A line that recurs, its numbers aside, is part of the paste.
        recurs = shapes.count(_DIGITS.sub("0", line)) > 1
        found.setdefault(line, _prose_likeness(line) * (0.2 if recurs else 1.0))
    return list(found.items())


def _likely_asks(head: str, tail: str) -> Iterator[str]:
    opening = [line for line in head[: 2 * _VIEW].splitlines() if _has_words(line)]
    closing = [line for line in tail[-2 * _VIEW :].splitlines() if _has_words(line)]
    if opening:
        yield _end_of(opening[0], 0)
        if len(opening[0]) < 20:  # a greeting, with the ask below it
            yield from (_end_of(line, 0) for line in opening[1:2])
    if closing:
        yield _end_of(closing[-1], -1)
        if len(closing[-1]) < 20:  # a word of thanks, with the ask above it
            yield from (_end_of(line, -1) for line in closing[-2:-1])
    lone = (match[1].strip() for part in {head: 0, tail: 0} for match in _LONE_LINE.finditer(part))
    yield from islice((line for line in lone if _prose_likeness(line) > 0.5), _MAX_BLOCKS)


def _end_of(line: str, end: int) -> str:
    """Return the line, or if it is long, its first (0) or last (-1) sentence."""
    if len(line) > _ASK:
        line = [sentence for sentence in _SENTENCE_END.split(line) if _has_words(sentence)][end]
    return (line[:_ASK] if end == 0 else line[-_ASK:]).strip()


def _has_words(text: str) -> bool:
    return any(map(str.isalpha, text))


def _prose_likeness(text: str) -> float:
    """Logs, code and tables are dense with digits and symbols, and requests are not."""
    share = len(_NOT_PROSE.findall(text)) / max(len(text), 1)
    return min(1.0, max(0.05, 1.4 - 4 * share)) if _has_words(text) else 0.0
