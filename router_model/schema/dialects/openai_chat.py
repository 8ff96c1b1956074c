"""OpenAI's Chat Completions and Completions, which most other servers imitate."""

from typing import Any

from router_model.schema.dialects.fields import Fields, picked

# Azure names the model in the path, so its requests are known by their other settings.
_SETTINGS = ("model", "max_tokens", "max_completion_tokens", "temperature", "top_p", "stream")


def request(body: Fields) -> Fields | None:
    if "model" in body and isinstance(body.get("prompt"), str) and "messages" not in body:
        return {"text": body["prompt"], "context": context(body)}
    if ("messages" in body or "text" in body) and any(name in body for name in _SETTINGS):
        return picked(body, "messages", "text") | {"context": context(body)}
    return None


def context(body: Fields) -> dict[str, Any]:
    return picked(body, "model", "user", "metadata")


def message(fields: Fields) -> tuple[Any, Any] | None:
    return (fields["role"], fields.get("content")) if "role" in fields else None
