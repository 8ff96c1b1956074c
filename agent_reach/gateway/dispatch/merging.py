"""A request with several parts: a task for each, and one output from theirs."""

import re
from collections.abc import Sequence
from typing import Any

from agent_reach.gateway.config.schema import Merge

_FIELD = re.compile(r"\{(\w+)\}")


def narrowed(fields: dict[str, Any], text: str, number: int) -> dict[str, Any]:
    """The envelope, with this piece in place of the user's last words."""
    task = fields["task"]
    given = task["input"]
    if not isinstance(given, dict):
        given = text
    elif messages := list(given.get("messages") or ()):
        last = max(
            at for at, one in enumerate(messages) if one["role"].lower() in ("user", "human")
        )
        content = messages[last].get("content")
        parts = content if isinstance(content, list) else ()
        attached = [part for part in parts if isinstance(part, dict) and "text" not in part]
        piece = [{"type": "text", "text": text}, *attached] if attached else text
        messages[last] = messages[last] | {"content": piece}
        given = given | {"messages": messages}
    else:
        given = given | {"text": text}
    return fields | {"task": task | {"id": f"{task['id'][:250]}.{number}", "input": given}}


def merged(parts: Sequence[dict[str, Any]], rules: Merge) -> dict[str, Any]:
    """Each part has its `text`, `agent`, `status`, `output` and `error`."""
    places = {agent: at for at, agent in enumerate(rules.order)}
    parts = sorted(parts, key=lambda part: places.get(part["agent"], len(places)))
    done = [part for part in parts if part["status"] == "succeeded"]
    values: dict[str, list[Any]] = {}
    lines = []
    for part in done:
        output = part["output"] if isinstance(part["output"], dict) else {"summary": part["output"]}
        lines.append(
            _filled(rules.template, {"agent": part["agent"], "text": part["text"]} | output)
        )
        for name, value in output.items() if "$ref" not in output else ():
            values.setdefault(name, []).append(value)
    fields = {name: _settled(found, rules) for name, found in values.items()}
    return fields | {"summary": "\n".join(filter(None, lines)), "parts": parts}


def _filled(template: str, values: dict[str, Any]) -> str:
    return _FIELD.sub(lambda name: str("" if (v := values.get(name[1])) is None else v), template)


def _settled(values: list[Any], rules: Merge) -> Any:
    if rules.conflicts == "list" and any(value != values[0] for value in values):
        return values
    return values[-1 if rules.conflicts == "last" else 0]
