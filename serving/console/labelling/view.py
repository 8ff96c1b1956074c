"""The store as the router in service reads it, for the length of one query."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from router_model.agents.capabilities import OUT_OF_SCOPE
from router_model.agents.labels import Labels
from router_model.bundle.contents import Bundle
from serving.store.database import Connection, Row, placeholders
from serving.store.labels import Count, count_by_agent

_VALUES_PER_QUERY = 500


@dataclass(frozen=True)
class View:
    """Requests go by their shape here, which those that differ only in numbers share."""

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
        """Count labels by the name that they were given, which may be an old one."""
        return count_by_agent(self.connection)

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

    def waiting(self, table: str) -> tuple[str, list[str]]:
        """Return the SQL, and its values, for a row whose request waits for a person's label."""
        settled, values = self.settled("given")
        label = f"SELECT 1 FROM labels AS given WHERE given.shape = {table}.shape AND {settled}"
        sql = f"NOT EXISTS ({label}) AND {_not_in(f'{table}.shape', self.skipped)}"
        return sql, [*values, *self.skipped]

    def rows(self, query: str, *values: Any) -> list[Row]:
        return list(self.connection.execute(query, values).fetchall())

    def rows_for(self, query: str, keys: Sequence[Any]) -> Iterator[Row]:
        """Run a query that has `IN ({})`, for any number of keys."""
        for start in range(0, len(keys), _VALUES_PER_QUERY):
            some = keys[start : start + _VALUES_PER_QUERY]
            yield from self.rows(query.format(placeholders(some)), *some)


def _not_in(column: str, values: Sequence[str]) -> str:
    return f"{column} NOT IN ({placeholders(values)})" if values else "1 = 1"
