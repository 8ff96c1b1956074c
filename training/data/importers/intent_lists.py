"""Lists of examples with their intents: Rasa, LUIS, Azure CLU and semantic-router."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from router_model.agents.capabilities import OUT_OF_SCOPE
from router_model.config.document import Node, read_documents
from router_model.errors import Warn
from training.data.importers.nested import at_path, objects
from training.data.readers.records import ReadOptions, Record

# [words](entity), [words]{"entity": ...} and [words][{"entity": ...}, ...]
_ENTITY = re.compile(r"\[([^\[\]]+)\](?:\([^()]*\)|\{[^{}]*\}|\[\s*\{[^\[\]]*\])")
_RASA_NO_INTENT = (OUT_OF_SCOPE, "nlu_fallback")
_AZURE_NO_INTENT = "None"


def yaml_records(path: Path, options: ReadOptions, warn: Warn) -> Iterator[Record]:
    """Yield nothing for YAML of another kind, such as the stories beside Rasa's NLU data."""
    for root in read_documents(path):
        sections = root.value if isinstance(root.value, dict) else {}
        for entry in sections["nlu"].items() if "nlu" in sections else ():
            yield from _intent(entry.fields("an entry of nlu"))
        for entry in sections["routes"].items() if "routes" in sections else ():
            yield Record(entry.place, entry.plain() if isinstance(entry.value, dict) else {})


def _intent(fields: dict[str, Node]) -> Iterator[Record]:
    if not {"intent", "examples"} <= fields.keys():  # a synonym, a regex or a lookup table
        return
    agent, examples = _rasa_label(fields["intent"].text("intent")), fields["examples"]
    if isinstance(examples.value, str):
        lines = (line.strip() for line in examples.value.splitlines())
        texts = [line.removeprefix("-") for line in lines if line and not line.startswith("#")]
    else:
        nodes = (item.descendant(["text"]) for item in examples.items())
        texts = [node.text("an example") for node in nodes]
    plain = (_ENTITY.sub(r"\1", text).strip() for text in texts)
    yield from _examples(examples.place, "Rasa intents", ((text, agent) for text in plain))


def _examples(place: str, source: str, pairs: Iterable[tuple[Any, Any]]) -> list[Record]:
    return [
        Record(f"{place}, example {number}", {"text": text, "agent": agent}, label_source=source)
        for number, (text, agent) in enumerate(pairs, 1)
    ]


def _rasa_label(intent: Any) -> Any:
    """What follows a slash only chooses the answer, as in `out_of_scope/other`."""
    return OUT_OF_SCOPE if str(intent).partition("/")[0] in _RASA_NO_INTENT else intent


def _azure_label(intent: Any) -> Any:
    return OUT_OF_SCOPE if intent == _AZURE_NO_INTENT else intent


# The key that marks a project's file, where its examples are, its name, and its labels.
_PROJECTS = (
    ("luis_schema_version", "utterances", "LUIS", _azure_label),
    ("projectfileversion", "assets.utterances", "Azure CLU", _azure_label),
    ("rasa_nlu_data", "rasa_nlu_data.common_examples", "Rasa", _rasa_label),
)


def from_project(record: Record) -> list[Record] | None:
    for mark, path, tool, label_of in _PROJECTS:
        if mark in record.values:
            examples = objects(at_path(record.values, path))
            pairs = ((one.get("text"), label_of(one.get("intent"))) for one in examples)
            return _examples(record.place, f"{tool} intents", pairs)
    return None


def from_utterance(record: Record) -> Record:
    """A file of LUIS or CLU utterances is a plain log, but for its name for no intent."""
    values = record.values
    if values.get("intent") == _AZURE_NO_INTENT and values.keys() & {"entities", "dataset"}:
        return replace(record, values=values | {"intent": OUT_OF_SCOPE})
    return record


def from_route(record: Record) -> list[Record] | None:
    utterances = record.values.get("utterances")
    if not (isinstance(utterances, list) and "name" in record.values):
        return None
    pairs = ((text, record.values["name"]) for text in utterances)
    return _examples(record.place, "semantic-router routes", pairs)
