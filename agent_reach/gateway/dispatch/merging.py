"""The merge of the outputs of a split request's parts."""

import re
from collections.abc import Sequence
from typing import Any

from agent_reach.gateway.config.schema import Merge

_FIELD = re.compile(r"\{(\w+)\}")


def merge_outputs(
    parts: Sequence[dict[str, Any]], rules: Merge, *, show_failures: bool
) -> dict[str, Any]:
    """Each part has its `text`, `agent`, `status`, `output` and `error`.

    `show_failures` is for a caller that sees only the summary.
    """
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
    if show_failures:
        lines += [_render(rules.failure_template, part) for part in parts if part["error"]]
    fields = {name: _resolve_conflict(found, rules) for name, found in values.items()}
    return fields | {"summary": "\n".join(filter(None, lines)), "parts": parts}


def _render(template: str, values: dict[str, Any]) -> str:
    return _FIELD.sub(lambda name: str("" if (v := values.get(name[1])) is None else v), template)


def _resolve_conflict(values: list[Any], rules: Merge) -> Any:
    if rules.conflicts == "list" and any(value != values[0] for value in values):
        return values
    return values[-1 if rules.conflicts == "last" else 0]
