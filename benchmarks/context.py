"""Logs in which a field of the context matters, or does not. Each function takes a set's rows."""

import random
from dataclasses import replace

from training.data.rows import Row

_ROWS = 25  # of an intent, for each tenant or channel


def of_tenant(tenant: int, rows: list[Row]) -> list[Row]:
    """Each tenant has a third of the intents to itself, and a third under agents of its own."""
    intents = _intents(rows)
    own = {*intents[tenant::3], *intents[2::3]}
    return [
        _with(replace(row, agent=f"{row.agent}_{tenant}"), f"tenant-{tenant}")
        for row in _share_of(tenant, rows)
        if row.agent in own
    ]


def two_tenants(rows: list[Row]) -> list[Row]:
    return of_tenant(0, rows) + of_tenant(1, rows)


def two_channels(rows: list[Row]) -> list[Row]:
    """The first tenant's agents. In the second channel, thirty of them are swapped in pairs."""
    intents = _intents(rows)
    own, chosen = {*intents[::3], *intents[2::3]}, intents[2::3][:30]
    swapped = dict(zip(chosen, reversed(chosen), strict=True))
    web = [_with(row, "web") for row in _share_of(0, rows) if row.agent in own]
    phone = [_with(row, "phone") for row in _share_of(1, rows) if row.agent in own]
    return web + [replace(row, agent=swapped.get(row.agent, row.agent)) for row in phone]


def random_field(rows: list[Row]) -> list[Row]:
    rng = random.Random(len(rows))
    return [_with(row, f"value-{rng.randrange(5)}") for row in rows]


def _intents(rows: list[Row]) -> list[str]:
    intents = sorted({row.agent for row in rows} - {"out_of_scope"})
    return random.Random(0).sample(intents, len(intents))


def _share_of(side: int, rows: list[Row]) -> list[Row]:
    """The two sides have no row in common."""
    shuffled = random.Random(0).sample(rows, len(rows))
    by_intent = ([row for row in shuffled if row.agent == intent] for intent in _intents(rows))
    return [row for own in by_intent for row in own[side::2][:_ROWS]]


def _with(row: Row, value: str) -> Row:
    return replace(row, context={"field": value}).with_context(["field"])
