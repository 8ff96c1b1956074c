"""The attributes of a span, by OpenTelemetry's conventions for generative AI."""

from router_model.schema.dialects.fields import Fields, text_part
from router_model.schema.json_body import decode_json


def request(body: Fields) -> Fields | None:
    if (messages := body.get("gen_ai.input.messages")) is None:
        return None
    model = body.get("gen_ai.request.model")
    return {
        # An attribute cannot be a list of objects in most exporters, so it is JSON in a string.
        "messages": decode_json(messages) if isinstance(messages, str) else messages,
        "context": {} if model is None else {"model": model},
        "session_id": body.get("gen_ai.conversation.id"),
    }


def part(fields: Fields) -> Fields | None:
    is_text = fields.get("type") == "text" and "text" not in fields
    return text_part(fields.get("content")) if is_text else None
