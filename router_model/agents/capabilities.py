"""Capability files: what each agent says that it does."""

import difflib
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, Field, PlainSerializer, ValidateAs

from router_model.agents.labels import find_conflict
from router_model.agents.other_formats import entries_of, is_truncated, with_native_keys
from router_model.config.document import Node, document_from, documents_in, read_documents
from router_model.config.files import find_files
from router_model.config.validation import ONE_OR_MANY, Name, expecting, validate
from router_model.errors import InputError

OUT_OF_SCOPE = "out_of_scope"
SUFFIXES = (".yaml", ".yml", ".json")

_NO_NAME = 'this agent has no name. Add a line such as "name: my_agent".'


def is_out_of_scope(label: str) -> bool:
    """Tell whether this is the reserved label, however it was capitalised or spaced."""
    return re.sub(r"[\s-]", "_", label.lower()) == OUT_OF_SCOPE


def _unreserved(name: str) -> str:
    if is_out_of_scope(name):
        raise ValueError(f'"{name}" is reserved for requests that no agent takes. Rename it.')
    return name


def _stripped(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, texts)))


def _names(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(_unreserved, _stripped(texts))))


_Names = Annotated[tuple[str, ...], ONE_OR_MANY, AfterValidator(_names)]
_Texts = Annotated[tuple[str, ...], ONE_OR_MANY, AfterValidator(_stripped)]
_Paragraph = Annotated[str, ValidateAs(_Texts, " ".join), PlainSerializer(str)]
_Threshold = Annotated[float, Field(ge=0, le=1), expecting("a number from 0 to 1, such as 0.9")]


@dataclass(frozen=True)
class Capability:
    """One agent's file. The annotations are its schema."""

    name: Annotated[Name, AfterValidator(_unreserved)]
    description: _Paragraph = ""
    good_at: _Texts = ()
    not_good_at: _Texts = ()
    data_sources: _Texts = ()
    scenarios: _Texts = ()
    examples: _Texts = ()
    threshold: _Threshold | None = None
    aliases: _Names = ()  # labels that mean this agent: old names, merged agents, finer intents
    replaces: _Names = ()  # agents that were split, and whose rows need new labels
    enabled: Annotated[bool, expecting("true or false")] = True


def load_capabilities(
    path: str | Path, warn: Callable[[str], None] = lambda message: None
) -> list[Capability]:
    """Read one file, or every YAML and JSON file of a folder."""
    found: dict[str, tuple[Capability, str]] = {}
    files = {file: read_documents(file) for file in find_files(Path(path), SUFFIXES)}
    if is_truncated([root for documents in files.values() for root in documents]):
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
    capabilities = [capability for capability, _ in found.values()]
    if conflict := find_conflict(capabilities):
        raise InputError(f"{found[conflict[0]][1]}: {conflict[1]}")
    return capabilities


def capability_from(given: Any, source: str, name: str) -> Capability:
    """Read a file's text or its fields. `name` serves where the file has none."""
    is_text = isinstance(given, str)
    roots = documents_in(given, source) if is_text else [document_from(given, source)]
    if len(roots) == 1 and not roots[0].fields("a capability file").keys() & {"name", "agents"}:
        fields = roots[0].fields("a capability file") | {"name": Node(name, source)}
        roots = [replace(roots[0], value=fields)]
    entries = [entry for root in roots for entry in entries_of(root)]
    if len(entries) != 1:
        raise InputError(f"{source}: expected one agent, and found {len(entries)}.")
    return _parse(entries[0], lambda message: None)


def _parse(entry: Node, warn: Callable[[str], None]) -> Capability:
    fields, known = with_native_keys(entry.fields("an agent")), Capability.__annotations__
    capability = validate(Capability, replace(entry, value=fields), {"missing": _NO_NAME})
    for key in fields.keys() - {*known, "confidence_threshold", "score_threshold"}:
        # Other tools keep their own keys in these files, so only a likely typo is reported.
        for meant in difflib.get_close_matches(key, known, n=1, cutoff=0.75):
            warn(f'{fields[key].place}: "{key}" is ignored. Did you mean "{meant}"?')
    return capability
