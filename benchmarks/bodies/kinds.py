"""Bodies of one size that cost as much as they can, each in its own way."""

import json
from collections.abc import Iterator

from router_model.schema.json_body import MAX_VALUES
from router_model.schema.message import MAX_MESSAGES, MAX_PARTS

ENGLISH = "The figures for the north were late again, so the report has to wait until Friday. "
TEXTS = {
    "English": ENGLISH,
    "English with curly quotes": ENGLISH.replace("has to", "can’t"),
    "Russian": "Данные по северу снова опоздали, поэтому отчёт подождёт до пятницы. ",
    "Chinese": "北区的數據又晚了，所以報告要等到周五。",
    "Korean": "북부 자료가 또 늦어서， 보고서는 금요일까지 기다려야 합니다. ",
    "U+FDFA": "\ufdfa",
    "ligatures that stay under the limit on growth": "㌀あああああああ",
    "combining marks": "\u0301\u0316",
    "Chinese with combining marks": "北区的数据又晚了，所以e\u0301",
    "Japanese with combining marks": "か\u3099あいう",
    "half-width kana": "ｶﾞｷﾞ",
    "emoji": "😀!",
    "one-letter words": "a ",
    "empty lines": "a\n\n",
    "client tags": "<timestamp>9</timestamp>",
    "`<`": "<",
    "commas and quotes": '"a",',
}


def _encoded(value: object) -> bytes:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode()


def _text(piece: str, size: int) -> str:
    return piece * (size // (len(_encoded(piece)) - 2))


def _said(content: object) -> dict:
    return {"role": "user", "content": content}


def inputs(size: int) -> Iterator[tuple[str, dict]]:
    """Yield each kind's name, and a request whose JSON has about this size."""
    for name, piece in TEXTS.items():
        yield name, {"messages": [_said(_text(piece, size))]}
    turn = _text(ENGLISH, size // MAX_MESSAGES - 30)
    yield "the most messages", {"messages": [_said(turn)] * MAX_MESSAGES}
    yield "32 long turns", {"messages": [_said(_text("and then?\n\n", size // 32))] * 32}
    part = {"type": "text", "text": _text(ENGLISH, size // MAX_PARTS - 30)}
    yield "the most parts", {"messages": [_said([part] * MAX_PARTS)]}
    yield "too many parts", {"messages": [_said(["ab"] * (size // 5))]}
    values = ["a" * (size // MAX_VALUES - 3)] * (MAX_VALUES - 100)
    yield "the most values", {"messages": [_said("rain")], "context": {"values": values}}


def as_route(request: dict) -> bytes:
    return _encoded(request)


def as_task(request: dict) -> bytes:
    """The task's id is the 32 zeros, which each post replaces."""
    task = {"id": "0" * 32, "input": request}
    return _encoded({"protocol_version": "1.0", "task": task})
