"""YAML and JSON settings files, read as text with line numbers.

No scalar is ever typed, so names such as `001` and `no` stay as they were written.
"""

import difflib
import json
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from router_model.config.files import check_size, read_lines
from router_model.errors import InputError

MAX_BYTES = 8 << 20
MAX_DEPTH = 40
MAX_VALUES = 500_000  # counted with aliases expanded

_NEXT_VALUE = re.compile(r"\}\s*\n(?=\{)")
_CAUSES = {  # that are hard to see, or that the parser does not name
    r"^\s*```": "Remove the Markdown fence",
    r"^\s*(//|/\*)": 'Remove the comment, or start it with "#"',
    r"^ *\t": "Indent with spaces, and not tabs",
    r"^ *(- )?(\w+:|-)?[\xa0\u3000]": "Replace the no-break or full-width space with a plain one",
    r"^ *(- )?\w+：": 'Replace the full-width colon with ": "',
}


@dataclass(frozen=True)
class Node:
    """One value of a file, which knows where it stands."""

    value: "str | list[Node] | dict[str, Node] | None"
    place: str
    key: str = ""  # the one that it stands under, in the letter case in which it was written

    def error(self, message: str) -> InputError:
        return InputError(f"{self.place}: {message}")

    def text(self, what: str) -> str:
        if not isinstance(self.value, str) or not self.value.strip():
            raise self.error(f"{what} must be a piece of text, and not empty.")
        return self.value

    def items(self) -> "list[Node]":
        """Return a list's entries. A single value stands for a list of one."""
        if self.value is None:
            return []
        return self.value if isinstance(self.value, list) else [self]

    def fields(self, what: str) -> "dict[str, Node]":
        """Return a mapping's entries that have a value."""
        if not isinstance(self.value, dict):
            raise self.error(f'{what} must be made of "key: value" lines.')
        return {key: node for key, node in self.value.items() if node.value is not None}

    def plain(self, *, keep_empty: bool = True) -> Any:
        """Return the value as dicts, lists and strings."""
        if isinstance(self.value, list):
            return [item.plain(keep_empty=keep_empty) for item in self.value]
        if not isinstance(self.value, dict):
            return self.value
        children = self.value if keep_empty else self.fields("a value")
        return {key: child.plain(keep_empty=keep_empty) for key, child in children.items()}

    def descendant(self, steps: Iterable[int | str]) -> "Node":
        """Follow keys and list indices, and pass over a step that the file does not have."""
        node = self
        for step in steps:
            if isinstance(node.value, dict):
                node = node.value.get(str(step).lower(), node)
            elif isinstance(node.value, list) and isinstance(step, int):
                node = node.value[step]
        return node

    def only(self, known: Collection[str]) -> None:
        for key, node in self.value.items() if isinstance(self.value, dict) else ():
            if key not in known:
                raise node.error(f'unknown key "{key}". {suggestion(key, known)}')


def suggestion(word: str, known: Collection[str]) -> str:
    close = difflib.get_close_matches(word, list(known), n=1)
    *others, last = known
    hint = f'Did you mean "{close[0]}"? ' if close else ""
    return f"{hint}Use {', '.join(others)} or {last}." if others else f"Use {last}."


def read_documents(path: Path) -> list[Node]:
    """Return every document of the file that is not empty."""
    check_size(path, MAX_BYTES)
    text = "".join(read_lines(path))
    if path.suffix.lower() in (".json", ".jsonl"):
        text = text.replace("\t", " ")  # JSON may be indented with tabs, and YAML may not
        # Values one after another, as pages of an API's answer are saved, become documents.
        text = _NEXT_VALUE.sub(r"\g<0>--- ", text)
    return documents_in(text, str(path))


def documents_in(text: str, path: str) -> list[Node]:
    """`path` is what messages call the text."""
    try:
        roots = list(yaml.compose_all(text, Loader=yaml.SafeLoader))
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        problem = f"{path}, line {line}: not valid YAML or JSON ({error.problem})."
        raise InputError(f"{problem} {_advice(text, line)}") from error
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path}: not valid YAML or JSON, or nested too deeply.") from error
    budget = iter(range(MAX_VALUES))
    nodes = [_convert(root, path, 0, budget) for root in roots]
    return [node for node in nodes if node.value is not None]


def _advice(text: str, line: int) -> str:
    """The parser often notices a mistake only some lines after it."""
    for number, written in enumerate(text.splitlines()[:line], 1):
        for pattern, advice in _CAUSES.items():
            if re.match(pattern, written):
                return f"{advice} in line {number}."
    return "Check the indentation and quotes there."


def document_from(data: Any, source: str) -> Node:
    """Wrap settings that are already in memory as nodes."""
    return next(iter(documents_in(json.dumps(data), source)), Node(None, source))


def _convert(node: yaml.Node, source: str, depth: int, budget: Iterator[int]) -> Node:
    place = f"{source}, line {node.start_mark.line + 1}"
    if depth > MAX_DEPTH or next(budget, None) is None:
        raise InputError(
            f"{place}: past the limit of {MAX_DEPTH} levels or {MAX_VALUES:,} values. Simplify it."
        )
    if isinstance(node, yaml.SequenceNode):
        return Node([_convert(item, source, depth + 1, budget) for item in node.value], place)
    if isinstance(node, yaml.MappingNode):
        fields: dict[str, Node] = {}
        merged: dict[str, Node] = {}
        for key_node, value_node in node.value:
            key = _convert(key_node, source, depth + 1, budget)
            name = key.text("a key").strip().lower()
            value = _convert(value_node, source, depth + 1, budget)
            if name == "<<":
                for base in reversed(value.items()):
                    merged |= base.fields("a merged value")
            elif name in fields:
                raise key.error(f'"{name}" stands twice. Keep one, or give it a list.')
            else:
                fields[name] = Node(value.value, key.place, key.text("a key").strip())
        return Node(merged | fields, place)
    if node.tag.endswith(":null"):
        return Node(None, place)
    # JSON spells an emoji as two escapes, which YAML leaves unjoined.
    return Node(node.value.encode("utf-16", "surrogatepass").decode("utf-16", "replace"), place)
