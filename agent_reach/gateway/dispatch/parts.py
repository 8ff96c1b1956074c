"""A split request: the task that each part becomes, and the merge of their outputs."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from agent_reach.gateway.config.schema import Merge
from router_model import Message
from router_model.schema.request import turns_of

# Words, and marks that end a clause. A link, a file's name, a number or a quotation has others.
_CONNECTIVE = re.compile(r"(?:[^\W\d_]|[\s,;!?&+，。；！？、]|\.(?![A-Za-z]))*")
_MAX_CONNECTIVE_BYTES = 24  # a few words, in English or in Chinese
_FIELD = re.compile(r"\{(\w+)\}")


def part_messages(message: str, pieces: Sequence[str]) -> list[str]:
    """Returns the message for each piece: all of it, but for the other pieces.

    Words that only join two pieces, such as "and then", are left out too.
    """
    spans, end = [], 0
    for piece in pieces:
        if (start := message.find(piece, end)) < 0:
            return list(pieces)
        spans.append((start, end := start + len(piece)))
    gaps = (message[before[1] : after[0]] for before, after in pairwise(spans))
    between = ["" if _is_connective(gap) else gap for gap in gaps]
    rest = [message[: spans[0][0]], *between, message[end:]]
    return [
        "".join([*rest[:number], piece, *rest[number:]]).strip()
        for number, piece in enumerate(pieces, 1)
    ]


def _is_connective(gap: str) -> bool:
    words = gap.strip()
    return len(words.encode()) <= _MAX_CONNECTIVE_BYTES and bool(_CONNECTIVE.fullmatch(words))


def part_envelope(fields: dict[str, Any], text: str, task_id: str) -> dict[str, Any]:
    """Returns the envelope with this text in place of the user's last words."""
    task = fields["task"]
    task_input = task["input"]
    if not isinstance(task_input, dict):
        task_input = text
    elif (last := _last_with_words(task_input.get("messages"))) is not None:
        messages = list(task_input["messages"])
        messages[last] = _with_text(messages[last], text)
        task_input = task_input | {"messages": messages}
    else:
        task_input = task_input | {"text": text}
    return fields | {"task": task | {"id": task_id, "input": task_input}}


def _last_with_words(messages: Any) -> int | None:
    """Returns the index of the message that the router split."""
    try:
        parsed = list(map(Message.model_validate, messages or ()))
    except (ValueError, TypeError):  # the task was routed by its intent
        return None
    return next(
        (index for index in reversed(range(len(parsed))) if turns_of([parsed[index]])), None
    )


def _with_text(message: dict[str, Any], text: str) -> dict[str, Any]:
    """The message keeps its vendor's form, and its parts that are not text."""
    name = next(name for name in ("content", "parts", "data", "kwargs") if name in message)
    content = message[name]
    if isinstance(content, dict):  # LangChain nests a message's fields
        return message | {name: _with_text(content, text)}
    parts = (
        [part for part in content if isinstance(part, dict)] if isinstance(content, list) else []
    )
    attachments = [part for part in parts if part.get("text") is None]
    if name == "content" and not attachments:
        return message | {name: text}
    first = next((part for part in parts if part.get("text") is not None), {"type": "text"})
    return message | {name: [first | {"text": text}, *attachments]}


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
