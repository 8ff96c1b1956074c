"""A message as the tagger reads it: words, marks and line breaks, each with its place."""

import re
from functools import lru_cache
from typing import NamedTuple

from router_model.text.normalisation import UNSPACED, normalise
from router_model.text.skimming import skim

# The names of units that stand for a kind. No word can be spelled like them.
UNKNOWN, PLAIN, GAP, TURN = "<unknown>", "<plain>", "<gap>", "<turn>"
LINE, PARAGRAPH, _TAG, _TAG_END = "<line>", "<paragraph>", "<tag>", "</tag>"
REFERENCES = ("<link>", "<file>", "<mention>")
KINDS = (
    PLAIN,
    GAP,
    TURN,
    LINE,
    PARAGRAPH,
    _TAG,
    _TAG_END,
    *REFERENCES,
    "<number>",
    "<space>",
    "<close>",
)
_WORDS = {*REFERENCES, "<number>"}

_QUESTION_CHARACTERS = 200  # at the end of the assistant's turn, where it asks
_QUESTION_UNITS = 20
_LETTER = f"[^\\W\\d_{UNSPACED}]"
_IN_URL = "[!#-&*-;=?-Z_a-z~]"  # Other letters count only deep in a path: Chinese text may follow.
_FILE_TYPES = (
    "pdf|docx?|xlsx?|pptx?|csv|tsv|txt|md|png|jpe?g|gif|zip|json|ya?ml|log|py|sql|eml|mp[34]"
)
# Every repeat that can fail is bounded, so the time is linear in the text.
_UNIT = re.compile(
    rf"(?P<link>(?:https?://|www\.)[A-Za-z0-9.:@-]+(?:/{_IN_URL}+/[\w./%-]*)?{_IN_URL}*)"
    rf"|(?P<file>(?<![\w./\\-])[\w./\\~-]{{1,80}}\.(?:{_FILE_TYPES})(?![A-Za-z]))"
    r"|(?P<mention>(?<![A-Za-z0-9])<?@[\w.-]{1,40}(?=[\s,:>，：]|$)>?|(?<!\S)/[\w-]{1,40}(?!\S))"
    r"|<(?P<tag>[^\W\d][\w:.-]{0,40})(?:\s[^<>\n]{0,200})?(?<!/)>"
    r"|(?P<cdata><!\[CDATA\[|\]\]>)"  # which only quotes an element's text
    r"|(?P<close></[\w:.-]{1,41}>)"
    rf"|(?P<word>[{UNSPACED}]|{_LETTER}+(?:['’]{_LETTER}+)?)(?:[-&](?=\w))?"
    r"|(?P<number>\d+(?:[.,:/-]\d+)*)"
    r"|(?P<line>\n\s*)"
    rf"|(?P<space>(?<=[{UNSPACED}])[ \u3000]+(?=[{UNSPACED}]))"  # a pause, in these scripts
    r"|(?P<mark>[^\s_])(?P=mark)*"
)
_NAME_PART = re.compile(rf"[A-Z]?[a-z]+|[A-Z]+|[{UNSPACED}]")


class Unit(NamedTuple):
    name: str
    within: str  # the name of what encloses it
    start: int
    end: int
    is_word: bool  # whether it can be part of an ask by itself, as a mark or a tag cannot


def units_of(text: str) -> list[Unit]:
    """Return a message's units. Of a long one, only those of the stretches that `skim` keeps."""
    units: list[Unit] = []
    elements = [PLAIN]  # the last word in the name of each that is open
    read_to = 0
    for start, end in skim(text):
        if start > read_to and units:
            units.append(Unit(GAP, elements[-1], read_to, start, False))
        read_to = end
        for match in _UNIT.finditer(text, start, end):
            kind = match.lastgroup
            if kind == "word" or kind == "mark":
                name = name_of(match[kind][:40])
                units.append(Unit(name, elements[-1], *match.span(), kind == "word"))
                continue
            names = _names_of_structure(match)
            if kind == "tag":
                elements.append(names[-2])
            units += (Unit(one, elements[-1], *match.span(), one in _WORDS) for one in names)
            if kind == "close" and len(elements) > 1:
                elements.pop()
    return units


def _names_of_structure(match: re.Match[str]) -> list[str]:
    if match.lastgroup == "cdata":
        return []
    if match.lastgroup == "tag":  # Its name says much about what it holds, and attributes little.
        return [_TAG, *map(name_of, _NAME_PART.findall(match["tag"])), _TAG_END]
    if match.lastgroup == "line":
        return [PARAGRAPH if match[0].count("\n") > 1 else LINE]
    return [f"<{match.lastgroup}>"]


def lead_in(question: str | None) -> list[Unit]:
    """Return the units that precede a later turn's own: the end of the assistant's turn."""
    if question is None:
        return []
    units = units_of(question[-_QUESTION_CHARACTERS:].rstrip())[-_QUESTION_UNITS:]
    return [Unit(name, TURN, 0, 0, False) for name in (*(unit.name for unit in units), TURN)]


@lru_cache(maxsize=1 << 14)
def name_of(word: str) -> str:
    """Letter case is dropped: logs are often all lower case, and boilerplate is not."""
    name = normalise(word)
    return name.replace("'", "").replace("’", "") or name
