"""Capability files: what each agent says that it does."""

import difflib
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from router_model.agents.other_formats import entries_of, in_own_terms, is_cut_short
from router_model.config.document import Node, document_from, documents_in, read_documents
from router_model.config.files import find_files
from router_model.errors import InputError
from router_model.text.normalisation import words

OUT_OF_SCOPE = "out_of_scope"
SUFFIXES = (".yaml", ".yml", ".json")

_LISTS = ("good_at", "not_good_at", "data_sources", "scenarios", "examples")
_KEYS = ("name", "description", "threshold", *_LISTS)
_SENTENCE_END = re.compile(r"(?<=[。！？；])|(?<=[.!?;])\s+")
_WORD_BREAK = re.compile(r"[_./-]+|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")


@dataclass(frozen=True)
class Capability:
    name: str
    description: str = ""
    good_at: tuple[str, ...] = ()
    not_good_at: tuple[str, ...] = ()
    data_sources: tuple[str, ...] = ()
    scenarios: tuple[str, ...] = ()
    examples: tuple[str, ...] = ()
    threshold: float | None = None

    @property
    def spoken_name(self) -> str:
        return _WORD_BREAK.sub(" ", self.name)

    @property
    def statements(self) -> list[str]:
        """What it says that it does, whole and sentence by sentence."""
        sentences = [s for s in _SENTENCE_END.split(self.description) if len(words(s)) > 2]
        lists = (*self.good_at, *self.scenarios, *self.data_sources)
        return [text for text in (self.description, *sentences, *lists) if text]


def is_out_of_scope(label: str) -> bool:
    """Whether this is the reserved label, however it was capitalised or spaced."""
    return re.sub(r"[\s-]", "_", label.lower()) == OUT_OF_SCOPE


def load_capabilities(
    path: str | Path, warn: Callable[[str], None] = lambda message: None
) -> list[Capability]:
    """Read one file, or every YAML and JSON file of a folder."""
    found: dict[str, tuple[Capability, str]] = {}
    files = {at: read_documents(at) for at in find_files(Path(path), SUFFIXES)}
    if is_cut_short([root for documents in files.values() for root in documents]):
        warn(f'{path}: the list of tools has a "nextCursor". Save its further pages as well.')
    for file, documents in files.items():
        entries = [entry for root in documents for entry in entries_of(root)]
        if not entries:
            raise InputError(f'{file}: describes no agent. Add a line such as "name: my_agent".')
        for entry in entries:
            capability = _parse(entry, warn)
            if capability.name in found:
                raise entry.error(
                    f'"{capability.name}" is also described at {found[capability.name][1]}. '
                    "Keep one of the two."
                )
            found[capability.name] = capability, entry.place
    return [capability for capability, _ in found.values()]


def capability_from(given: Any, source: str, name: str) -> Capability:
    """From a file's text or its fields. `name` serves where it has none."""
    roots = (
        documents_in(given, source) if isinstance(given, str) else [document_from(given, source)]
    )
    if len(roots) == 1 and not roots[0].fields("a capability file").keys() & {"name", "agents"}:
        fields = roots[0].fields("a capability file") | {"name": Node(name, source)}
        roots = [replace(roots[0], value=fields)]
    entries = [entry for root in roots for entry in entries_of(root)]
    if len(entries) != 1:
        raise InputError(f"{source}: expected one agent, and found {len(entries)}.")
    return _parse(entries[0], lambda message: None)


def _parse(entry: Node, warn: Callable[[str], None]) -> Capability:
    fields = in_own_terms(entry.fields("an agent"))
    if "name" not in fields:
        raise entry.error('this agent has no name. Add a line such as "name: my_agent".')
    name = fields["name"].text("name").strip()
    if is_out_of_scope(name):
        raise entry.error(f'"{name}" is reserved for requests that no agent takes. Rename it.')
    for key in fields.keys() - {*_KEYS, "confidence_threshold", "score_threshold"}:
        # Other tools keep their own keys in these files, so only a likely slip is reported.
        for meant in difflib.get_close_matches(key, _KEYS, n=1, cutoff=0.75):
            warn(f'{fields[key].place}: "{key}" is ignored. Did you mean "{meant}"?')
    return Capability(
        name=name,
        description=" ".join(_texts(fields, "description")),
        threshold=_threshold(fields["threshold"]) if "threshold" in fields else None,
        **{key: _texts(fields, key) for key in _LISTS},
    )


def _texts(fields: dict[str, Node], key: str) -> tuple[str, ...]:
    items = fields[key].items() if key in fields else []
    return tuple(
        item.text(f'each entry of "{key}" (quote one that holds ": ")').strip()
        for item in items
        if item.value not in (None, "")
    )


def _threshold(node: Node) -> float:
    text = node.text("threshold").strip()
    if not re.fullmatch(r"0?\.\d+|0|1(\.0*)?", text):
        raise node.error(f'threshold must be a number from 0 to 1, such as 0.9, not "{text}".')
    return float(text)
