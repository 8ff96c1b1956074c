"""The split of a request into one task for each part, and the merge of their outputs."""

import re
from collections.abc import Sequence
from typing import Any

from agent_reach.gateway.config.schema import Merge

_FIELD = re.compile(r"\{(\w+)\}")


def part_envelope(fields: dict[str, Any], text: str, number: int) -> dict[str, Any]:
    """Returns the envelope with this part's text in place of the user's last message."""
    task = fields["task"]
    task_input = task["input"]
    if not isinstance(task_input, dict):
        task_input = text
    elif messages := list(task_input.get("messages") or ()):
        roles = (message["role"].lower() for message in messages)
        last = max(index for index, role in enumerate(roles) if role in ("user", "human"))
        content = messages[last].get("content")
        parts = content if isinstance(content, list) else ()
        attachments = [part for part in parts if isinstance(part, dict) and "text" not in part]
        piece = [{"type": "text", "text": text}, *attachments] if attachments else text
        messages[last] = messages[last] | {"content": piece}
        task_input = task_input | {"messages": messages}
    else:
        task_input = task_input | {"text": text}
    return fields | {"task": task | {"id": f"{task['id'][:250]}.{number}", "input": task_input}}


def merge_outputs(parts: Sequence[dict[str, Any]], rules: Merge) -> dict[str, Any]:
    """Each part has its `text`, `agent`, `status`, `output` and `error`."""
    ranks = {agent: rank for rank, agent in enumerate(rules.order)}
    parts = sorted(parts, key=lambda part: ranks.get(part["agent"], len(ranks)))
    done = [part for part in parts if part["status"] == "succeeded"]
    values: dict[str, list[Any]] = {}
    lines = []
    for part in done:
        output = part["output"] if isinstance(part["output"], dict) else {"summary": part["output"]}
        placeholders = {"agent": part["agent"], "text": part["text"]} | output
        lines.append(_render(rules.template, placeholders))
        for name, value in output.items() if "$ref" not in output else ():
            values.setdefault(name, []).append(value)
    fields = {name: _resolve_conflict(found, rules) for name, found in values.items()}
    return fields | {"summary": "\n".join(filter(None, lines)), "parts": parts}


def _render(template: str, values: dict[str, Any]) -> str:
    return _FIELD.sub(lambda name: str("" if (v := values.get(name[1])) is None else v), template)


def _resolve_conflict(values: list[Any], rules: Merge) -> Any:
    if rules.conflicts == "list" and any(value != values[0] for value in values):
        return values
    return values[-1 if rules.conflicts == "last" else 0]
