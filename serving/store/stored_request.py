"""The part of a request that is stored."""

import json
import re
from typing import Any, NamedTuple

from router_model import RouteRequest
from router_model.schema.identity import (
    STORED_CHARACTERS,
    STORED_TURNS,
    clipped,
    near_duplicate_key,
    request_key,
)
from router_model.schema.request import Turn
from router_model.text.masking import mask
from router_model.text.normalisation import digest, well_formed
from serving.store.database import Row

_MAX_SESSION_ID = 256
_JSON_SCALAR = re.compile(r'"(?:[^"\\]|\\.)*"|-?\d[\d.eE+-]*')


class StoredRequest(NamedTuple):
    """Columns that `decisions` and `labels` share."""

    session_id: str | None
    text: str
    earlier: str | None
    context: str | None
    shape: str | None

    @classmethod
    def from_row(cls, row: Row) -> "StoredRequest":
        return cls(*(row[name] for name in cls._fields))

    def turns(self) -> list[Turn]:
        return [*(Turn(*turn) for turn in json.loads(self.earlier or "[]")), Turn(self.text)]

    def content(self) -> str:
        return request_key(self.turns())

    def as_body(self) -> dict[str, Any]:
        """Return the request as a log's row holds it."""
        messages = [
            {"role": "user" if turn.by_user else "assistant", "content": turn.text}
            for turn in self.turns()
        ]
        return {"messages": messages} if self.earlier else {"text": self.text}


def to_stored(request: RouteRequest, *, masked: bool) -> StoredRequest:
    """System prompts and tool results are not stored, since they never decide."""
    turns, session_id = request.turns()[-STORED_TURNS:], request.session_id
    texts = [clipped(mask(clipped(turn.text)) if masked else turn.text) for turn in turns]
    earlier = [(text, turn.by_user) for text, turn in zip(texts, turns, strict=True)][:-1]
    return StoredRequest(
        session_id=stored_session_id(session_id, masked=masked) if session_id else None,
        text=texts[-1] if texts else "",
        earlier=json.dumps(earlier, ensure_ascii=False) if earlier else None,
        context=_context(request.context, masked) if request.context else None,
        shape=near_duplicate_key(map(Turn, texts)) if texts else None,
    )


def stored_session_id(session_id: str, *, masked: bool) -> str:
    """An id that is itself private, such as an e-mail address, is stored as its digest."""
    if len(session_id) > _MAX_SESSION_ID or (masked and mask(session_id) != session_id):
        return digest(session_id)
    return well_formed(session_id)


def _context(context: dict[str, Any], masked: bool) -> str | None:
    try:
        text = json.dumps(context, ensure_ascii=False, allow_nan=False, default=str)
    except (ValueError, RecursionError):
        return None
    if len(text) > STORED_CHARACTERS:
        return None
    return well_formed(_JSON_SCALAR.sub(_masked_scalar, text) if masked else text)


def _masked_scalar(match: re.Match[str]) -> str:
    value = str(json.loads(match[0]))
    masked = mask(value)
    return match[0] if masked == value else json.dumps(masked, ensure_ascii=False)
