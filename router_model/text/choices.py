"""The items that an assistant's turn lists, and the one that a reply names.

It knows numbers, ordinals and function words in English and Chinese, and no subject's words.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from router_model.text.normalisation import UNSPACED, normalise

_MAX_OFFER = 4000  # characters, at the end of the assistant's turn

_HAN_DIGITS = "一二三四五六七八九"
_CARDINALS = "one two three four five six seven eight nine ten"
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth"
_NUMBERS = {
    name: number
    for names in (_CARDINALS.split(), _ORDINALS.split(), f"{_HAN_DIGITS}十", "abcdefghij")
    for number, name in enumerate(names, 1)
}
_CIRCLED = {ord("①") + index: f" {index + 1}. " for index in range(20)} | {0x20E3: ". "}

_MARKER = re.compile(  # such as "1." "(2)" "三、" or "d)", but not "1.5" or "e.g."
    r"(?<![^\s:;,。(\[])"
    rf"(\d\d?(?=[.:]\D|[)、\]])|[{_HAN_DIGITS}](?=[)、])|[a-j](?=\)|[.、] ?\w\w))."
)
_BULLET = re.compile(r"^ ?(?:[-*+] |[•·●▪–] ?)(.+)", re.MULTILINE)
_SENTENCE = re.compile(r"[^.!?。:\n]+[.!?。:]*")
_WORDED = re.compile(r"[^\W\d]{2}")  # as an item's marker is not
_OR = re.compile(r",? \bor\b|,?(?:还是|或者?)")
_COMMA = re.compile(r"[,、]")

# "Which one?" asks for an item. "Which floor?" and "how many?" ask for something else.
_ASKS_FOR_ITEM = re.compile(
    r"\b(?:which(?= (?:one|of|do|would|is|are|can|shall|should|topic|service)\b|\W*$)|choose|pick"
    r"|select|options?|reply with|(?:what|how) (?:else|would|can|do))\b"
    r"|哪一?[个项种类条](?!\w)|哪方面|选|回复|(?:需要|想).{0,4}什么"
)
_ASKS_FOR_AMOUNT = re.compile(
    r"\bhow (?:many|much|long|often|old)\b|\bsteps?\b|(?<![这下])几|多[少久]|步骤|哪一?步"
)

_PLACE = re.compile(
    rf"(?P<last>\b(?:last|latter|final|bottom)\b|最?后[者面边一]|最[后下末]面?)"
    rf"|(?P<first>\b(?:former|top)\b|最?前[者面边一]|最上面?|头一?(?=个)|首(?=[个项]))"
    rf"|(?P<middle>\bmiddle\b|中间)"
    rf"|(?<!\ba )(?<!\bone )\b(?P<ordinal>{_ORDINALS.replace(' ', '|')})\b"
    rf"|(?<![a-z\d])(?P<digits>\d\d?)(?:st|nd|rd|th)?(?![a-z\d]|[.:/]\d)"
    rf"|(?P<han>(?<=第)[{_HAN_DIGITS}十]|[{_HAN_DIGITS}十](?![^\W号吧啊呀]))"
    # "One", "a" and "I" are mostly not places.
    r"|(?:^\W*|\b(?:option|choice|item|number|with|take|pick|choose) |选项? ?)"
    r"(?P<name>one|[b-h](?!\.\w)|[aij](?!\W+[a-z]))\b"
    rf"|\b(?P<cardinal>{_CARDINALS.replace(' ', '|').removeprefix('one|')})\b"
)
_CLAUSE = re.compile(r"(?:[^,;。!?.]|\.(?=\d))+")
_NEGATED = re.compile(r"\s*(?:not\b|不是|不要|不选|别)")
_WORD = re.compile(rf"[{UNSPACED}]|[^\W_{UNSPACED}]+")
_FUNCTION_WORDS = frozenset(
    _WORD.findall(
        "a an the this that these those i me my we us our you your it its s d ll m is are was be "
        "am do does did would will can could should let to of for with about on in at and then so "
        "just only also please pls plz thanks thank thx yes yeah yep ok okay sure well um uh oh "
        "hmm sorry no actually maybe probably definitely think guess mean meant said want need "
        "like prefer go take pick choose select try give sounds looks good fine right one option "
        "choice item number thing 的了吧啊呀呢嘛哦嗯呃哈啦我们你您这那哪个项种条类号第是就要想选择"
        "请帮给麻烦谢好行对可以应该说一下儿先来用办还方面事"
    )
)
_STEM = 5  # letters, so that "invoicing" meets "invoices"


class Offer(NamedTuple):
    items: list[str]
    lead_in: str | None  # the sentence before the list. None for a question's alternatives
    asks_for_item: bool
    asks_for_amount: bool  # a number in reply is then no item's


def offer_in(turn: str, count: int | None = None) -> Offer:
    """Find the turn's last list, or else the alternatives in its last question.

    `count` is the number of items, where the caller knows it.
    """
    lines = turn[-_MAX_OFFER:].translate(_CIRCLED).replace("**", "").splitlines()
    text = "\n".join(" " * 2 * line.startswith("  ") + normalise(line) for line in lines)
    spans = _numbered(text) or [item.span(1) for item in _BULLET.finditer(text)]
    if len(spans) < 2:
        return Offer(_alternatives(text, count), None, False, False)
    before = [one for one in _SENTENCE.findall(text, 0, spans[0][0]) if _WORDED.search(one)]
    lead_in, after = "".join(before[-1:]).strip(" :"), text[spans[-1][1] :].strip()
    asked = f"{lead_in} {after}"
    items = [text[start:end].strip(" ;,。([") for start, end in spans]
    return Offer(
        items, lead_in, *(bool(one.search(asked)) for one in (_ASKS_FOR_ITEM, _ASKS_FOR_AMOUNT))
    )


def _numbered(text: str) -> list[tuple[int, int]]:
    """An item ends with its line, or at the next number."""
    runs: list[list[re.Match[str]]] = [[]]
    for marker in _MARKER.finditer(text):
        if (number := _NUMBERS.get(marker[1]) or int(marker[1])) == len(runs[-1]) + 1:
            runs[-1].append(marker)
        elif number == 1 and marker[1].isdigit():
            runs.append([marker])
    markers = next((run for run in reversed(runs) if len(run) > 1), [])
    limits = [*(marker.start() for marker in markers[1:]), len(text)]
    return [
        (marker.end(), min(limit, f"{text}\n".index("\n", marker.end())))
        for marker, limit in zip(markers, limits, strict=False)
    ]


def _alternatives(text: str, count: int | None) -> list[str]:
    sentences = [one for one in _SENTENCE.findall(text) if _OR.search(one)]
    if not sentences or not (count or "?" in sentences[-1]):
        return []
    items = _OR.split(sentences[-1])
    if count and len(items) < count:  # "a, b or c"
        items = [*_COMMA.split(items[0])[len(items) - count - 1 :], *items[1:]]
    return [item.strip(" ?.") for item in items if item.strip(" ?.")]


def affirmed(reply: str) -> str:
    """Normalise a reply, and leave out "not this" where another clause says what is meant."""
    clauses = _CLAUSE.findall(normalise(reply))
    return ",".join([one for one in clauses if not _NEGATED.match(one)] or clauses).strip()


def place_in(reply: str, count: int) -> int | None:
    """Return the index of the one item that an `affirmed` reply names by its number or place.

    In "2 laptops" and "the first quarter" the number belongs to the next word, and names none.
    """
    places = set()
    for found in _PLACE.finditer(reply):
        kind = str(found.lastgroup)
        if content_words("".join(_WORD.findall(reply[found.end() :].partition(",")[0])[:1])):
            return None
        named = {"first": 1, "last": count, "middle": (count + 1) / 2}
        places.add(named.get(kind) or _NUMBERS.get(found[kind]) or int(found[kind]))
    if len(places) != 1 or (place := places.pop()) not in range(1, count + 1):
        return None
    if _NEGATED.match(reply):
        return 2 - int(place) if count == 2 else None
    return int(place) - 1


def words_beside_place(reply: str) -> list[str]:
    return content_words(_PLACE.sub(" ", reply))


def content_words(text: str) -> list[str]:
    return [word for word in _WORD.findall(text) if word not in _FUNCTION_WORDS]


def overlaps(reply: str, wordings: Sequence[str]) -> list[float]:
    """Return the share of the reply's words that each wording has, less that of any other."""
    asked = _stems(reply) or _stems(reply, keep_all=True)
    shares = [len(asked & _stems(one, keep_all=True)) / max(1, len(asked)) for one in wordings]
    is_clear = not _NEGATED.match(reply) and shares.count(max(shares)) == 1
    return [share if is_clear and share == max(shares) else 0.0 for share in shares]


def _stems(text: str, *, keep_all: bool = False) -> set[str]:
    words = _WORD.findall(text) if keep_all else content_words(text)
    return {re.sub("(?<=...)(?:ing|ed|e?s|e)$", "", word)[:_STEM] for word in words}
