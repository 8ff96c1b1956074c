"""Anthropic's Messages API. Its messages have OpenAI's form, with tool results as parts."""

from router_model.schema.dialects import openai_chat
from router_model.schema.dialects.fields import Fields

# On Bedrock and Vertex AI the model is in the path, and `top_k` is still a sampling setting.
_SETTINGS = ("anthropic_version", "system", "stop_sequences", "thinking")


def request(body: Fields) -> Fields | None:
    if "messages" in body and any(name in body for name in _SETTINGS):
        return {"messages": body["messages"], "context": openai_chat.context(body)}
    return None
