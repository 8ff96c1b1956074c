"""A2A 0.3 and 1.0, over JSON-RPC or REST."""

from typing import Any

from router_model.schema.dialects.fields import Fields, fields_of, first_of, picked

_ROLES = {"ROLE_USER": "user", "ROLE_AGENT": "assistant", "agent": "assistant"}


def request(body: Fields) -> Fields | None:
    params = fields_of(body.get("params")) or body
    sent = fields_of(params.get("message"))
    # The REST binding of 0.3 calls the parts `content`.
    if isinstance(parts := first_of(sent, "parts", "content"), list):
        ids = {
            "taskId": first_of(sent, "taskId", "task_id"),
            "contextId": first_of(sent, "contextId", "context_id"),
        }
        return {
            "messages": [{"role": "user", "content": parts}],
            "context": {name: value for name, value in ids.items() if value}
            | picked(sent, "metadata"),
            "session_id": ids["contextId"],
        }
    if task_id := _task_of_call(body):
        return {"text": "", "context": {"taskId": task_id}}
    return None


def task_of(body: Fields) -> Any:
    """Return the id of the task that a call belongs to, if it is an A2A call and has one."""
    return fields_of((request(body) or {}).get("context")).get("taskId")


def _task_of_call(body: Fields) -> Any:
    """Such as `tasks/get` in 0.3, and `CancelTask` or `GetTaskPushNotificationConfig` in 1.0."""
    method = body.get("method")
    if not (isinstance(method, str) and (method.startswith("tasks/") or "Task" in method)):
        return None
    return first_of(fields_of(body.get("params")), "taskId", "task_id", "id")


def message(fields: Fields) -> tuple[Any, Any] | None:
    """A message of a task's history."""
    if not (isinstance(role := fields.get("role"), str) and role in _ROLES):
        return None
    parts = first_of(fields, "parts", "content")
    return (_ROLES[role], parts) if isinstance(parts, list) else None
