"""The Agent-Reach gateway's envelope."""

from collections.abc import Mapping

from router_model.schema.dialects.fields import Fields, fields_of
from router_model.text.normalisation import well_formed


def request(body: Fields) -> Fields | None:
    if not isinstance(task := body.get("task"), Mapping):
        return None
    given = task.get("input")
    content = {"text": given} if isinstance(given, str) else fields_of(given)
    context = fields_of(task.get("context"))
    session_id = context.get("session_id")
    # Rules may test structured input, but the conversation need not travel twice.
    structured = {key: value for key, value in content.items() if key not in ("text", "messages")}
    return {
        "text": content.get("text") or "",  # a task with no words is for the rules to decide
        "messages": content.get("messages"),
        "context": {**context, "task": {**task, "input": structured}},
        "session_id": str(session_id) if isinstance(session_id, int | float) else session_id,
    }


def target_of(body: Fields) -> str | None:
    """Return the agent that the client asks for."""
    target = fields_of(body.get("route")).get("target_agent")
    return well_formed(target) if isinstance(target, str) and target else None
