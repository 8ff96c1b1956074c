"""Amazon Bedrock's Converse API, whose parts are named by their only key."""

from router_model.schema.dialects.fields import Fields, fields_of, text_part

_SETTINGS = ("modelId", "inferenceConfig", "toolConfig", "guardrailConfig", "requestMetadata")
_CONTEXT = {"modelId": "model", "requestMetadata": "metadata"}


def request(body: Fields) -> Fields | None:
    if not ("messages" in body and any(name in body for name in _SETTINGS)):
        return None
    context = {ours: body[theirs] for theirs, ours in _CONTEXT.items() if theirs in body}
    return {"messages": body["messages"], "context": context}


def part(fields: Fields) -> Fields | None:
    """The words that a guardrail is to check are the user's, unless they are its source."""
    if "guardContent" not in fields:
        return None
    guarded = fields_of(fields_of(fields["guardContent"]).get("text"))
    is_source = guarded.get("qualifiers") == ["grounding_source"]
    return text_part(guarded.get("text")) if guarded and not is_source else None
