"""The store as the router in service reads it, and its requests as the pages draw them."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from router_model.agents.capabilities import OUT_OF_SCOPE
from router_model.agents.labels import Labels
from router_model.bundle.contents import Bundle
from router_model.model.arrays import Floats
from router_model.schema.request import context_values
from serving.store.database import Connection, Row, not_in
from serving.store.labels import Count, count_by_agent, reference_to
from serving.store.stored_request import StoredRequest

Json = dict[str, Any]

_CHOICES = 3
_SHOWN_TURNS = 2  # before the last, until the reviewer asks for all


@dataclass(frozen=True)
class StoreView:
    """Near duplicates share a shape, and so one embedding. Each still needs a label of its own."""

    connection: Connection
    bundle: Bundle
    skipped: Sequence[str] = ()  # shapes that the reviewer does not want to see now

    @property
    def version(self) -> str:
        return self.bundle.manifest.model_version

    @property
    def names(self) -> Labels:
        return self.bundle.policy.labels

    @cached_property
    def given(self) -> dict[str, Count]:
        """Count labels by the name that they were given, which may be an old one.

        A name that only callers gave, and that no agent has, is left out.
        """
        invented = self.rows(
            "SELECT agent FROM labels WHERE clash = 1 AND by_caller = 1 GROUP BY agent "
            "HAVING NOT EXISTS (SELECT 1 FROM labels AS other WHERE other.agent = labels.agent "
            "AND other.by_caller = 0)"
        )
        unknown = {name for (name,) in invented} - {one.name for one in self.bundle.agents}
        given = count_by_agent(self.connection)
        return {name: count for name, count in given.items() if name not in unknown}

    @cached_property
    def counts(self) -> dict[str, Count]:
        """Count labels by today's names, for every answer that a reviewer may give."""
        names, served = self.names, (agent.name for agent in self.bundle.agents)
        agents = {*map(names.current, (*served, *self.given))} - {OUT_OF_SCOPE}
        counts = dict.fromkeys([*sorted(filter(names.is_available, agents)), OUT_OF_SCOPE], Count())
        for label, count in self.given.items():
            if (agent := names.current(label)) in counts:
                counts[agent] = counts[agent].plus(count)
        return counts

    @cached_property
    def split(self) -> list[str]:
        """List the labels whose agent was split, so that their requests need new ones."""
        return [label for label in self.given if self.names.successors(label)]

    def settled(self, labels: str) -> tuple[str, list[str]]:
        """Return the SQL, and its values, for a label that leaves a person nothing to do."""
        sql = f"{labels}.stands = 1 AND {labels}.by_model = 0"
        return f"{sql} AND {not_in(f'{labels}.agent', self.split)}", self.split

    def unlabelled(self, table: str) -> tuple[str, list[str]]:
        """Return the SQL, and its values, for a row whose request has no label by a person."""
        settled, values = self.settled("given")
        # With `|| ''` no planner takes the index of shapes, in which a template has many rows.
        same = f"given.content = {table}.content AND given.shape || '' = {table}.shape"
        return f"NOT EXISTS (SELECT 1 FROM labels AS given WHERE {same} AND {settled})", values

    def waiting(self, table: str) -> tuple[str, list[str]]:
        """The same, but for what was skipped. An embedding waits while any of its requests does."""
        if table == "embeddings":
            unlabelled, own = self.unlabelled("requests")
            settled, values = self.settled("labels")
            sql = (
                f"(NOT EXISTS (SELECT 1 FROM labels WHERE shape = embeddings.shape AND {settled}) "
                "OR EXISTS (SELECT 1 FROM requests WHERE shape = embeddings.shape "
                f"AND {unlabelled}))"
            )
            values = [*values, *own]
        else:
            sql, values = self.unlabelled(table)
        return f"{sql} AND {not_in(f'{table}.shape', self.skipped)}", [*values, *self.skipped]

    def rows(self, query: str, *values: Any) -> list[Row]:
        return list(self.connection.execute(query, values).fetchall())


def member(view: StoreView, row: Row, reference: str) -> Json:
    """`row` is a decision or a label."""
    stored = StoredRequest.from_row(row)
    *earlier, last = stored.turns()
    context = json.loads(stored.context or "{}")
    return {
        "decision_id": reference,
        "shape": stored.shape,
        "text": stored.text,
        "attachments": last.attachments,
        "earlier": list(map(vars, earlier[-_SHOWN_TURNS:])),
        "turns": len(earlier) + 1,
        "current_agent": stored.current_agent(),
        "fields": dict(context_values(context, view.bundle.context_fields)),
        "context": stored.context,
    }


def labelled_member(view: StoreView, label: Row) -> Json:
    given = {name: bool(label[name]) for name in ("by_model", "by_caller")}
    given |= {"label": label["agent"], "given_by": label["given_by"]}
    return member(view, label, reference_to(label["id"])) | given


def members_of(view: StoreView, shapes: Iterable[str], each: int = 1) -> dict[str, list[Json]]:
    """Return up to `each` requests of each shape that wait for a label. A shape may have none."""
    found = {}
    for shape in shapes:
        contents: list[str] = []
        for table, stands in (("requests", ""), ("labels", "AND stands = 1")):
            unlabelled, values = view.unlabelled(table)
            query = f"SELECT content FROM {table} WHERE shape = ? {stands} AND {unlabelled} LIMIT ?"
            contents = contents or [row[0] for row in view.rows(query, shape, *values, each)]
        if members := [one for key in set(contents) for one in request_member(view, shape, key)]:
            found[shape] = sorted(members, key=lambda one: one["text"])
    return found


def request_member(view: StoreView, shape: str, content: str) -> list[Json]:
    """Show a request as its label, or else as its newest decision. A deleted one is not shown."""
    found: Json = {}
    for row in view.rows(
        "SELECT decisions.*, requests.decisions AS seen FROM requests JOIN decisions ON id = "
        "(SELECT max(id) FROM decisions WHERE shape = ? AND content = ?) "
        "WHERE requests.shape = ? AND requests.content = ?",
        *(shape, content) * 2,
    ):
        went = None if row["imported"] else {"agent": row["agent"], "reason": row["reason"]}
        found = member(view, row, row["decision_id"]) | {"seen": row["seen"], "went": went}
    query = "SELECT * FROM labels WHERE content = ? AND shape || '' = ? AND stands = 1 LIMIT 1"
    for row in view.rows(query, content, shape):
        found |= labelled_member(view, row)
    return [found] if found else []


def card(kind: str, members: Sequence[Json], shares: Floats, labels: Sequence[str]) -> Json:
    """`shares` has one for each of `labels`, of which out_of_scope is the last."""
    best = (-shares[:-1]).argsort(kind="stable")[:_CHOICES]
    return {
        "kind": kind,
        "members": members,
        "proposal": labels[int(shares.argmax())] if shares.any() else labels[-1],
        "candidates": [{"agent": labels[one], "confidence": float(shares[one])} for one in best],
    }
