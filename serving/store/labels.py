"""Labels that people or their language models give. The router's own decisions never get here."""

import json
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

from router_model.routing.corrections import Correction
from serving.store.database import Connection, Row, Store, placeholders
from serving.store.stored_request import StoredRequest

_REFERENCE = re.compile("l-([0-9]{1,18})")
_REPEAT_S = 30
_MAX_CONTEXTS = 30  # in which one request's labels are compared
_RANK = ("by_model", "by_caller", "imported")  # a label with none of these is a correction
_BY_ADMIN = "by_model = 0 AND by_caller = 0 AND imported = 0"
# A label clashes until an admin labels its request again, so that an undo brings the clash back.
CLASHES = (
    "(clash = 1 AND NOT EXISTS (SELECT 1 FROM labels AS later WHERE later.content = labels.content "
    f"AND later.shape || '' = labels.shape AND {_BY_ADMIN} AND later.id > labels.id))"
)


class Draw(IntEnum):
    """How a request came to be labelled."""

    CHOSEN = 0
    SAMPLE = 1  # at random, from all decisions
    DISAGREEMENT = 2  # at random, from those on which the incumbent disagreed


@dataclass(frozen=True)
class Label:
    agent: str
    by_model: bool = False
    sampled: int = Draw.CHOSEN
    imported: bool = False
    dispute: float = 0.0  # of a model's label: the router's lead for another answer
    at: float | None = None  # of an imported label, where its row says
    given_by: str | None = None  # the name of the key
    by_caller: bool = False  # that key may only route
    known_agent: bool = True
    save_id: str | None = None  # of one answer in the console
    attempt: int = 0  # to save that answer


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
    """Return the label's id. Feedback that one key sends twice at once is one label."""
    flags = {name: int(getattr(label, name)) for name in (*_RANK, "sampled", "attempt")}
    names = {"agent": label.agent, "given_by": label.given_by, "save_id": label.save_id}
    columns = flags | names | stored._asdict() | {"decision_id": reference}
    now = time.time()
    latest = connection.execute(
        "SELECT * FROM labels WHERE content = ? AND by_model = ? AND by_caller = ? "
        "AND imported = ? ORDER BY id DESC LIMIT 1",
        (stored.content, *map(flags.get, _RANK)),
    ).fetchone()
    is_same = latest and all(latest[name] == value for name, value in columns.items())
    if is_same and (reference or label.imported) and now - latest["at"] < _REPEAT_S:
        return int(latest["id"])
    at, clash = (label.at or 0) if label.imported else now, _clashes(connection, stored, label)
    values = [at, label.dispute, int(clash), *columns.values()]
    cursor = connection.execute(
        f"INSERT INTO labels (at, dispute, clash, {','.join(columns)}) "
        f"VALUES ({placeholders(values)}) RETURNING id",
        values,
    )
    return int(cursor.fetchall()[0][0])


def _clashes(connection: Connection, stored: StoredRequest, label: Label) -> bool:
    """Tell whether an admin should look at the label, in Review."""
    if label.by_caller and not label.known_agent:
        return True
    if label.by_model or label.imported:
        return False
    others = standing(connection, stored)
    if label.by_caller:
        return any(one["agent"] != label.agent for one in others)
    given = {one["context"]: one["agent"] for one in others if not any(one[name] for name in _RANK)}
    # An admin who gives a label again has seen the others, and keeps them all.
    if not stored.context or given.pop(stored.context, None) == label.agent:
        return False
    return any(context and agent != label.agent for context, agent in given.items())


def standing(connection: Connection, stored: StoredRequest) -> list[Row]:
    """Return the labels of this request in each context that the model cannot tell from its own."""
    query = "SELECT * FROM labels WHERE content = ? AND stands = 1 AND shape || '' = ?"
    order = "ORDER BY by_model, by_caller, id DESC LIMIT ?"
    found = connection.execute(f"{query} {order}", (stored.content, stored.shape, _MAX_CONTEXTS))
    return list(found.fetchall())


def corrections(store: Store) -> list[Correction]:
    """Return the labels that admins gave here, oldest first."""
    with store.reading() as connection:
        query = "SELECT content, context, agent FROM labels WHERE stands = 1"
        rows = connection.execute(f"{query} AND {_BY_ADMIN} ORDER BY id").fetchall()
    return [Correction(key, context and json.loads(context), agent) for key, context, agent in rows]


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
