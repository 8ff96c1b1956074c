"""Capability files: what each agent says that it does."""

import difflib
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import AfterValidator, Field, PlainSerializer, ValidateAs

from router_model.agents.labels import find_conflict
from router_model.agents.other_formats import (
    READ_KEYS,
    entries_of,
    is_foreign,
    is_tool,
    is_truncated,
    with_native_keys,
)
from router_model.config.document import (
    Node,
    document_from,
    documents_in,
    read_documents,
    suggestion,
)
from router_model.config.files import find_files
from router_model.config.validation import ONE_OR_MANY, Name, expecting, validate
from router_model.errors import InputError, Warn
from router_model.text.normalisation import normalise

OUT_OF_SCOPE = "out_of_scope"
SUFFIXES = (".yaml", ".yml", ".json")

_OTHERS_THRESHOLDS = ("confidence_threshold", "score_threshold")  # on a scale that is not ours
_NAMING_KEYS = {"name", "agents", "function"}
_NO_NAME = 'this agent has no name. Add a line such as "name: my_agent".'


def is_out_of_scope(label: str) -> bool:
    """Tell whether a label is the reserved one, or the Chinese console's name for it."""
    return _is_reserved(label) or normalise(label) == "超出范围"


def _is_reserved(name: str) -> bool:
    return re.sub(r"[\s-]", "_", name.lower()) == OUT_OF_SCOPE


def unreserved(name: str) -> str:
    """The Chinese name passes, since stored rules and files may have an agent of that name."""
    if _is_reserved(name):
        raise ValueError(f'"{name}" is reserved for requests that no agent takes. Name an agent.')
    return name


def _stripped(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, texts)))


def _names(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(unreserved, _stripped(texts))))


_Names = Annotated[tuple[str, ...], ONE_OR_MANY, AfterValidator(_names)]
_Texts = Annotated[tuple[str, ...], ONE_OR_MANY, AfterValidator(_stripped)]
_Paragraph = Annotated[str, ValidateAs(_Texts, " ".join), PlainSerializer(str)]
_Threshold = Annotated[float, Field(ge=0, le=1), expecting("a number from 0 to 1, such as 0.9")]


@dataclass(frozen=True)
class Capability:
    """One agent's file. The annotations are its schema."""

    name: Annotated[Name, AfterValidator(unreserved)]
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


def load_capabilities(path: str | Path, warn: Warn = lambda message: None) -> list[Capability]:
    """Read one file, or every YAML and JSON file of a folder."""
    files = {file: read_documents(file) for file in find_files(Path(path), SUFFIXES)}
    roots = [root for documents in files.values() for root in documents]
    if is_truncated(roots):
        warn(f'{path}: the list of tools has a "nextCursor". Save its further pages as well.')
    read: list[_Read] = []
    for file, documents in files.items():
        entries = [entry for root in documents for entry in entries_of(root)]
        if not entries:
            raise InputError(f'{file}: describes no agent. Add a line such as "name: my_agent".')
        read += (_Read(_parse(entry), entry, file) for entry in entries)
    _warn_of_unknown_keys(roots, warn)
    found: dict[str, _Read] = {}
    for one in _named_by_server(read, warn):
        if (first := found.setdefault(one.capability.name, one)) is not one:
            raise one.entry.error(
                f'"{one.capability.name}" is also described at {first.entry.place}. '
                "Keep one of the two."
            )
        for name in (*one.capability.aliases, *one.capability.replaces):
            if re.search("[,，、]", name):
                warn(f'{one.entry.place}: "{name}" is read as one name. List several as [a, b].')
    capabilities = [one.capability for one in found.values()]
    if conflict := find_conflict(capabilities):
        raise found[conflict[0]].entry.error(conflict[1])
    return capabilities


def capability_from(
    given: Any, source: str, name: str, warn: Warn = lambda message: None
) -> Capability:
    """Read a file's text or its fields. `name` serves where the file has none."""
    is_text = isinstance(given, str)
    roots = documents_in(given, source) if is_text else [document_from(given, source)]
    if len(roots) == 1 and not roots[0].fields("a capability file").keys() & _NAMING_KEYS:
        fields = roots[0].fields("a capability file") | {"name": Node(name, source)}
        roots = [replace(roots[0], value=fields)]
    entries = [entry for root in roots for entry in entries_of(root)]
    if len(entries) != 1:
        raise InputError(f"{source}: expected one agent, and found {len(entries)}.")
    capability = _parse(entries[0])
    _warn_of_unknown_keys(roots, warn)
    return capability


def _parse(entry: Node) -> Capability:
    fields = with_native_keys(entry.fields("an agent"))
    return validate(Capability, replace(entry, value=fields), {"missing": _NO_NAME})


class _Read(NamedTuple):
    capability: Capability
    entry: Node
    file: Path


def _named_by_server(read: list[_Read], warn: Warn) -> Iterator[_Read]:
    """Tools of one name get their server's before it: the file or folder in which they differ."""
    namesakes = defaultdict(list)
    for one in read:
        namesakes[one.capability.name].append(one)
    for name, group in namesakes.items():
        files = {one.file for one in group}
        if not 1 < len(files) == len(group) or not all(is_tool(one.entry) for one in group):
            yield from group
            continue
        common = os.path.commonpath(list(files))
        names = [f"{Path(one.file.relative_to(common).parts[0]).stem}.{name}" for one in group]
        warn(f'{common}: several servers have a tool "{name}". They are {", ".join(names)}.')
        for one, full in zip(group, names, strict=True):
            yield one._replace(capability=replace(one.capability, name=full))


def _warn_of_unknown_keys(roots: Sequence[Node], warn: Warn) -> None:
    """Warn once for each key, however many agents have it."""
    places = defaultdict(list)
    for root in roots:
        for key, node, hint in _unknown_keys(root):
            places[key, hint].append(node.place)
    for (key, hint), (first, *others) in places.items():
        also = f", here and in {len(others):,} more" if others else ""
        warn(f'{first}: "{key}" is ignored{also}. {hint}')


def _unknown_keys(root: Node) -> Iterator[tuple[str, Node, str]]:
    known = Capability.__annotations__
    if isinstance(root.value, dict) and "agents" in root.value:
        for key, node in root.fields("a capability file").items():
            if key in known:  # any other key there may be a place for YAML's anchors
                yield key, node, 'It belongs to one of the entries under "agents".'
    for entry in entries_of(root):
        foreign = is_foreign(entry)
        for key, node in entry.fields("an agent").items():
            if key in known or key in READ_KEYS or (foreign and key in _OTHERS_THRESHOLDS):
                continue
            # Other tools keep their own keys in their files, so there only a typo is reported.
            if not foreign or difflib.get_close_matches(key, list(known), n=1, cutoff=0.75):
                yield key, node, suggestion(key, known)
