"""The part of a request that is stored."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from router_model import RouteRequest
from router_model.schema.identity import (
    EARLIER_CHARACTERS,
    clipped,
    in_context,
    near_duplicate_key,
    request_key,
    stored_turns,
    with_values,
)
from router_model.schema.request import Turn, context_values, messages_of
from router_model.text.masking import mask
from router_model.text.normalisation import digest, well_formed

_MAX_ID = 256  # characters
_JSON_SCALAR = re.compile(r'"(?:[^"\\]|\\.)*"|-?\d[\d.eE+-]*')


class StoredRequest(NamedTuple):
    """Columns that `decisions` and `labels` share.

    `earlier` lists the turns before the last as `[text, by_user]`. The current agent stands in for
    such turns, and comes first as `[name, null]`.
    """

    session_id: str | None
    user_id: str | None
    incumbent: str | None
    text: str
    earlier: str | None
    attachments: str | None
    context: str | None
    content: str  # the key of its words
    shape: str | None  # shared with near duplicates that have the same values of the model's fields

    @classmethod
    def from_row(cls, row: Any) -> "StoredRequest":
        return cls(*(row[name] for name in cls._fields))

    def turns(self) -> list[Turn]:
        spoken = [*(entry for entry in self._entries() if entry[1] is not None), (self.text, True)]
        files = json.loads(self.attachments) if self.attachments else [()] * len(spoken)
        return [
            Turn(text, bool(by_user), tuple(names))
            for (text, by_user), names in zip(spoken, files, strict=True)
        ]

    def current_agent(self) -> str | None:
        return next((name for name, by_user in self._entries() if by_user is None), None)

    def _entries(self) -> list[tuple[str, bool | None]]:
        return list(map(tuple, json.loads(self.earlier or "[]")))

    def as_body(self) -> dict[str, Any]:
        """Return the request as a log's row holds it."""
        turns = self.turns()
        is_plain = turns == [Turn(self.text)]
        rest = {
            "current_agent": self.current_agent(),
            "session_id": self.session_id,
            "user_id": self.user_id,
            "context": self.context and json.loads(self.context),
            "incumbent": self.incumbent,
        }
        words = {"text": self.text} if is_plain else {"messages": messages_of(turns)}
        return words | {name: value for name, value in rest.items() if value}

    def as_request(self, top_k: int) -> RouteRequest:
        return RouteRequest.parse(self.as_body() | {"top_k": top_k})


def to_stored(request: RouteRequest, *, masked: bool, fields: Sequence[str] = ()) -> StoredRequest:
    """`fields` are the model's. System prompts and tool results never decide, so are left out."""
    turns = stored_turns(request.turns(), masked=masked)
    earlier: list[tuple[str, bool | None]] = [(turn.text, turn.by_user) for turn in turns[:-1]]
    values, shape, name = context_values(request.context, fields), near_duplicate_key(turns), None
    if request.current_agent and turns:
        earlier.insert(0, (name := clipped(request.current_agent, masked=masked), None))
        shape = digest(f"{name}\n{shape}")  # names that differ in a number are different agents
    files = [turn.attachments for turn in turns]
    return StoredRequest(
        session_id=stored_id(request.session_id, masked=masked),
        user_id=stored_id(request.user_id, masked=masked),
        incumbent=request.incumbent and clipped(request.incumbent, _MAX_ID),
        text=turns[-1].text if turns else "",
        earlier=json.dumps(earlier, ensure_ascii=False) if earlier else None,
        attachments=json.dumps(files) if any(files) else None,
        # Of a context that is too long, the fields that the model reads are kept.
        context=_context(request.context, masked) or _context(dict(values), masked),
        content=request_key(in_context(turns, name)),
        shape=with_values(shape, values) if turns else None,
    )


def stored_id(given: str | None, *, masked: bool) -> str | None:
    """An id that is itself private, such as an e-mail address, is stored as its digest."""
    if given and (len(given) > _MAX_ID or (masked and mask(given) != given)):
        return digest(given)
    return well_formed(given) if given else None


def stored_forms(given: str) -> list[str]:
    """Return what an id is stored as, with masking or without."""
    return [well_formed(given), digest(given)]


def _context(context: dict[str, Any] | None, masked: bool) -> str | None:
    try:
        text = json.dumps(context, ensure_ascii=False, allow_nan=False, default=str)
    except (ValueError, RecursionError):
        return None
    if not context or len(text) > EARLIER_CHARACTERS:
        return None
    return well_formed(_JSON_SCALAR.sub(_masked_scalar, text) if masked else text)


def _masked_scalar(match: re.Match[str]) -> str:
    value = str(json.loads(match[0]))
    masked = mask(value)
    return match[0] if masked == value else json.dumps(masked, ensure_ascii=False)
