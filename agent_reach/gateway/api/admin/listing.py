"""The parameters and the paging that the admin routes' lists share."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import inf
from typing import Annotated, Any

import fastapi

from agent_reach.gateway.storage.base import Position, Query, StateStore, position_of
from agent_reach.gateway.storage.tables import JSON_COLUMNS, Table
from server_platform.errors import ApiError


@dataclass(frozen=True)
class Listing:
    query: Query
    limit: int

    def where(self, **equal: str | None) -> "Listing":
        present = {name: value for name, value in equal.items() if value is not None}
        return replace(self, query=replace(self.query, equal=present))

    def page(self, name: str, found: Sequence[tuple[Position, Any]]) -> dict[str, Any]:
        """`found` has one item more than the limit if there is a next page."""
        cursor = "{!r}:{}".format(*found[self.limit - 1][0]) if found[self.limit :] else None
        return {name: [item for _, item in found[: self.limit]], "next": cursor}

    async def read(self, name: str, store: StateStore, table: Table) -> dict[str, Any]:
        await store.flush()
        rows = await store.newest(table, self.limit + 1, self.query)
        for row in rows:
            row.update({key: json.loads(row[key]) for key in JSON_COLUMNS if row.get(key)})
        return self.page(name, [(position_of(row), row) for row in rows])


async def _listing(
    q: Annotated[str, fastapi.Query(max_length=256)] = "",
    before: float = inf,
    cursor: str | None = None,
    limit: Annotated[int, fastapi.Query(ge=1, le=1000)] = 100,
) -> Listing:
    bounds = [(inf, ""), (before, "")]  # NaN is never the least
    if cursor:
        at, _, row_id = cursor.partition(":")
        try:
            bounds.append((float(at), row_id))
        except ValueError:
            message = 'cursor: expected the "next" of an earlier page.'
            raise ApiError(422, "invalid_request", message) from None
    return Listing(Query(text=q, before=min(bounds)), limit)


ListingParameters = Annotated[Listing, fastapi.Depends(_listing)]
