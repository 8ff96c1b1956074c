"""The store as the router in service reads it, for the length of one query."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from router_model.agents.capabilities import OUT_OF_SCOPE
from router_model.agents.labels import Labels
from router_model.bundle.contents import Bundle
from serving.store.database import Connection, Row, placeholders, rows_for
from serving.store.labels import Count, count_by_agent


@dataclass(frozen=True)
class View:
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
        return f"{sql} AND {_not_in(f'{labels}.agent', self.split)}", self.split

    def unlabelled(self, table: str) -> tuple[str, list[str]]:
        """Return the SQL, and its values, for a row whose request has no label by a person."""
        settled, values = self.settled("given")
        # With `|| ''` no planner takes the index of shapes, in which a template has many rows.
        same = f"given.content = {table}.content AND given.shape || '' = {table}.shape"
        return f"NOT EXISTS (SELECT 1 FROM labels AS given WHERE {same} AND {settled})", values

    def waiting(self, table: str) -> tuple[str, list[str]]:
        """The same, but for what was skipped. An embedding waits while any of its requests does."""
        if table == "embeddings":
            (unlabelled, own), (settled, values) = (
                self.unlabelled("requests"),
                self.settled("labels"),
            )
            sql = (
                f"(NOT EXISTS (SELECT 1 FROM labels WHERE shape = embeddings.shape AND {settled}) "
                "OR EXISTS (SELECT 1 FROM requests WHERE shape = embeddings.shape "
                f"AND {unlabelled}))"
            )
            values = [*values, *own]
        else:
            sql, values = self.unlabelled(table)
        return f"{sql} AND {_not_in(f'{table}.shape', self.skipped)}", [*values, *self.skipped]

    def rows(self, query: str, *values: Any) -> list[Row]:
        return list(self.connection.execute(query, values).fetchall())

    def rows_for(self, query: str, keys: Sequence[Any]) -> Iterator[Row]:
        return rows_for(self.connection, query, keys)


def _not_in(column: str, values: Sequence[str]) -> str:
    return f"{column} NOT IN ({placeholders(values)})" if values else "1 = 1"
