"""Labels that people or their language models give. The router's own decisions never get here."""

import re
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from serving.store.database import Connection, Store, placeholders
from serving.store.stored_request import StoredRequest

_REFERENCE = re.compile("l-([0-9]{1,18})")
_REPEAT_S = 30


@dataclass(frozen=True)
class Label:
    agent: str
    by_model: bool = False
    sampled: bool = False  # its request was drawn at random
    imported: bool = False
    dispute: float = 0.0  # of a model's label: the router's lead for another answer
    at: float | None = None  # of an imported label, where its row says


class Count(NamedTuple):
    by_person: int = 0
    by_model: int = 0

    @property
    def total(self) -> int:
        return self.by_person + self.by_model

    def plus(self, other: "Count") -> "Count":
        return Count(self.by_person + other.by_person, self.by_model + other.by_model)


def reference_to(label_id: int) -> str:
    """A label names its request as a decision's id does, also when no decision holds it."""
    return f"l-{label_id}"


def names_a_label(reference: str) -> bool:
    return _REFERENCE.fullmatch(reference) is not None


def find_request(connection: Connection, reference: str) -> StoredRequest | None:
    """`reference` is a decision's id, or what `reference_to` gave."""
    if match := _REFERENCE.fullmatch(reference):
        found = connection.execute("SELECT * FROM labels WHERE id = ?", (int(match[1]),))
    else:
        found = connection.execute("SELECT * FROM decisions WHERE decision_id = ?", (reference,))
    return StoredRequest.from_row(row) if (row := found.fetchone()) else None


def add(
    connection: Connection, stored: StoredRequest, label: Label, reference: str | None = None
) -> int:
    """Return the label's id. A stored request that is saved twice at once has one label to undo."""
    columns = {
        "agent": label.agent,
        "content": stored.content(),
        "decision_id": reference,
        "by_model": int(label.by_model),
        "sampled": int(label.sampled),
        "imported": int(label.imported),
        **stored._asdict(),
    }
    now = time.time()
    latest = connection.execute(
        "SELECT * FROM labels WHERE content = ? AND by_model = ? AND imported = ? "
        "ORDER BY id DESC LIMIT 1",
        (columns["content"], columns["by_model"], columns["imported"]),
    ).fetchone()
    is_same = latest and all(latest[name] == value for name, value in columns.items())
    if is_same and (reference or label.imported) and now - latest["at"] < _REPEAT_S:
        return int(latest["id"])
    values = [(label.at or 0) if label.imported else now, label.dispute, *columns.values()]
    cursor = connection.execute(
        f"INSERT INTO labels (at, dispute, {','.join(columns)}) "
        f"VALUES ({placeholders(values)}) RETURNING id",
        values,
    )
    return int(cursor.fetchall()[0][0])


def count_by_agent(connection: Connection) -> dict[str, Count]:
    """Count the labels that stand, under the names that they were given."""
    rows = connection.execute(
        "SELECT agent, sum(stands * (1 - by_model)), sum(stands * by_model) FROM labels "
        "GROUP BY agent HAVING sum(stands) > 0 ORDER BY agent"
    )
    return {agent: Count(by_person, by_model) for agent, by_person, by_model in rows}


def undo(store: Store, label_ids: Sequence[int]) -> int:
    """Delete these labels, so that any earlier label of the same request applies again."""
    with store.writing() as connection:
        ids = [(label_id,) for label_id in label_ids]
        return int(connection.executemany("DELETE FROM labels WHERE id = ?", ids).rowcount)
