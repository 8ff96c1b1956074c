"""The part of a request that is stored."""

import json
import re
from typing import Any, NamedTuple

from router_model import RouteRequest
from router_model.schema.identity import (
    EARLIER_CHARACTERS,
    clipped,
    in_context,
    near_duplicate_key,
    request_key,
    stored_turns,
)
from router_model.schema.request import Turn
from router_model.text.masking import mask
from router_model.text.normalisation import digest, well_formed
from serving.store.database import Row

_MAX_SESSION_ID = 256
_JSON_SCALAR = re.compile(r'"(?:[^"\\]|\\.)*"|-?\d[\d.eE+-]*')


class StoredRequest(NamedTuple):
    """Columns that `decisions` and `labels` share.

    `earlier` lists the turns before the last as `[text, by_user]`. The current agent stands in for
    such turns, and comes first as `[name, null]`. A release that knows of no current agent takes
    that for an assistant's turn, and computes the same key.
    """

    session_id: str | None
    text: str
    earlier: str | None
    context: str | None
    shape: str | None

    @classmethod
    def from_row(cls, row: Row) -> "StoredRequest":
        return cls(*(row[name] for name in cls._fields))

    def turns(self) -> list[Turn]:
        earlier = (Turn(text, by_user) for text, by_user in self._entries() if by_user is not None)
        return [*earlier, Turn(self.text)]

    def current_agent(self) -> str | None:
        return next((name for name, by_user in self._entries() if by_user is None), None)

    def _entries(self) -> list[tuple[str, bool | None]]:
        return list(map(tuple, json.loads(self.earlier or "[]")))

    def content(self) -> str:
        return request_key(in_context(self.turns(), self.current_agent()))

    def as_body(self) -> dict[str, Any]:
        """Return the request as a log's row holds it."""
        messages = [
            {"role": "user" if turn.by_user else "assistant", "content": turn.text}
            for turn in self.turns()
        ]
        body: dict[str, Any] = {"messages": messages} if len(messages) > 1 else {"text": self.text}
        return body | ({"current_agent": name} if (name := self.current_agent()) else {})

    def as_request(self, top_k: int) -> RouteRequest:
        return RouteRequest.parse(self.as_body() | {"top_k": top_k})


def to_stored(request: RouteRequest, *, masked: bool) -> StoredRequest:
    """System prompts and tool results are not stored, since they never decide."""
    turns, session_id = stored_turns(request.turns(), masked=masked), request.session_id
    texts = [turn.text for turn in turns]
    earlier: list[tuple[str, bool | None]] = [
        (text, turn.by_user) for text, turn in zip(texts[:-1], turns[:-1], strict=True)
    ]
    shape = near_duplicate_key(map(Turn, texts)) if texts else None
    if request.current_agent and shape:
        name = clipped(request.current_agent, masked=masked)
        earlier.insert(0, (name, None))
        shape = digest(f"{name}\n{shape}")  # names that differ in a number are different agents
    return StoredRequest(
        session_id=stored_session_id(session_id, masked=masked) if session_id else None,
        text=texts[-1] if texts else "",
        earlier=json.dumps(earlier, ensure_ascii=False) if earlier else None,
        context=_context(request.context, masked) if request.context else None,
        shape=shape,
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
    if len(text) > EARLIER_CHARACTERS:
        return None
    return well_formed(_JSON_SCALAR.sub(_masked_scalar, text) if masked else text)


def _masked_scalar(match: re.Match[str]) -> str:
    value = str(json.loads(match[0]))
    masked = mask(value)
    return match[0] if masked == value else json.dumps(masked, ensure_ascii=False)
