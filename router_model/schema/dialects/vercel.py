"""The Vercel AI SDK. Its UI messages have `parts`, which are read as Gemini's are."""

from router_model.schema.dialects.fields import Fields, picked


def request(body: Fields) -> Fields | None:
    """`useChat` posts the chat's id beside its messages."""
    if not ("messages" in body and "id" in body and "trigger" in body):
        return None
    context = picked(body, "model", "metadata")
    return {"messages": body["messages"], "context": context, "session_id": body["id"]}
