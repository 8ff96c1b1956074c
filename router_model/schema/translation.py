"""Finding the dialect of a request, a message or a part. Each list is tried in its order."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

from router_model.schema.dialects import (
    a2a,
    anthropic,
    bedrock,
    envelope,
    gemini,
    langchain,
    openai_chat,
    openai_responses,
    opentelemetry,
    vercel,
)
from router_model.schema.dialects.fields import Fields, fields_of, picked, text_part

# These have `text` or `messages`, as a body of `/route` has, and that outranks any other field.
_CHATS = (vercel.request, bedrock.request, anthropic.request, openai_chat.request)
_OTHER_REQUESTS = (
    envelope.request,
    a2a.request,
    gemini.request,
    langchain.request,
    openai_responses.request,
    opentelemetry.request,
    openai_chat.request,
)
_MESSAGES = (
    a2a.message,
    gemini.message,
    openai_chat.message,
    langchain.message,
    openai_responses.message,
)
_PARTS = (openai_responses.part, opentelemetry.part, gemini.part, bedrock.part)

# Ours in any body. A mistake in one is an error, since to ignore it could widen the choice.
_CONSTRAINTS = ("agents", "exclude", "threshold", "current_agent")
# Ours too, unless the type shows that the vendor means something else.
_OPTIONS = {"session_id": str, "explain": bool, "split": bool}

_Found = TypeVar("_Found")


def translate_request(body: Fields) -> Fields:
    """Return the fields of `/route`. A body in no vendor's dialect is returned as it is."""
    text = body.get("text")
    is_chat = body.get("messages") is not None or not isinstance(text, Mapping | None)
    found = _first(_CHATS if is_chat else _OTHER_REQUESTS, body)
    if found is None:
        return body
    options = {
        name: source[name]
        for source in (found, body)
        for name, kind in _OPTIONS.items()
        if isinstance(source.get(name), kind)
    }
    # Beside `messages`, `top_k` is a sampling setting. No vendor has it beside `text`.
    if isinstance(text, str) and body.get("top_k"):
        options["top_k"] = body["top_k"]
    return {
        **picked(found, "text", "messages"),
        **picked(body, *_CONSTRAINTS),
        **options,
        "context": {**found["context"], **fields_of(body.get("context"))},
    }


def translate_message(value: Any) -> tuple[Any, Any] | None:
    """Return a message's role and its content, whose parts are still in their dialect."""
    return langchain.pair(value) or _first(_MESSAGES, fields_of(value))


def translate_part(value: Any) -> Any:
    """Return a text part, or only the type of any other part. What is no part is left as it is."""
    if not (fields := fields_of(value)) and not isinstance(value, Mapping):
        return value
    fields = _first(_PARTS, fields) or fields
    kind = fields.get("type") or ("other" if fields.get("text") is None else "text")
    return text_part(fields.get("text")) if kind == "text" else {"type": kind}


def _first(readers: Iterable[Callable[[Fields], _Found | None]], fields: Fields) -> _Found | None:
    for read in readers:
        if (found := read(fields)) is not None:
            return found
    return None
