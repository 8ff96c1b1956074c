"""OpenAI's Responses API. Its `text` holds settings, and the conversation is in `input`."""

from typing import Any

from router_model.schema.dialects import openai_chat
from router_model.schema.dialects.fields import Fields, fields_of, picked, text_part

# The server holds the earlier turns, so only a rule on the id can find the conversation's agent.
_EARLIER = ("previous_response_id", "previous_interaction_id")


def request(body: Fields) -> Fields | None:
    given = body.get("input")
    if given is None and not (body.get("previous_response_id") or fields_of(body.get("prompt"))):
        return None
    conversation = body.get("conversation")
    return {
        "messages" if isinstance(given, list) else "text": "" if given is None else given,
        "context": openai_chat.context(body) | picked(body, *_EARLIER),
        "session_id": fields_of(conversation).get("id", conversation),
    }


def message(fields: Fields) -> tuple[Any, Any] | None:
    """Calls, their outputs and reasoning have a type and no role. A reference has only an id."""
    if fields.keys() == {"id"}:
        return "item_reference", None
    kind = fields.get("type")
    return (kind, None) if isinstance(kind, str) and kind != "message" else None


def part(fields: Fields) -> Fields | None:
    is_text = fields.get("type") in ("input_text", "output_text")
    return text_part(fields.get("text")) if is_text else None
