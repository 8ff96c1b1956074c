"""Files that list examples under each intent: Rasa's NLU data, and semantic-router's routes."""

import re
from collections.abc import Iterator
from pathlib import Path

from router_model.config.document import Node, read_documents
from training.data.readers.records import ReadOptions, Record

# [words](entity), [words]{"entity": ...} and [words][{"entity": ...}, ...]
_ENTITY = re.compile(r"\[([^\[\]]+)\](?:\([^()]*\)|\{[^{}]*\}|\[\s*\{[^\[\]]*\])")


def yaml_records(path: Path, options: ReadOptions) -> Iterator[Record]:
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
    agent, examples = fields["intent"].text("intent"), fields["examples"]
    if isinstance(examples.value, str):
        lines = (line.strip() for line in examples.value.splitlines())
        texts = [line.removeprefix("-") for line in lines if line and not line.startswith("#")]
    else:
        nodes = (item.descendant(["text"]) for item in examples.items())
        texts = [node.text("an example") for node in nodes]
    for number, text in enumerate(texts, 1):
        values = {"text": _ENTITY.sub(r"\1", text).strip(), "agent": agent}
        yield Record(f"{examples.place}, example {number}", values)


def from_route(record: Record) -> list[Record] | None:
    utterances = record.values.get("utterances")
    if not (isinstance(utterances, list) and "name" in record.values):
        return None
    return [
        Record(f"{record.place}, example {number}", {"text": text, "agent": record.values["name"]})
        for number, text in enumerate(utterances, 1)
    ]
