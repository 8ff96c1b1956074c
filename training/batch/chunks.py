"""Rows in pieces that are worth sending to another process."""

from collections.abc import Iterator

from router_model import InputError
from training.data.rows import Row

_CHUNK = 250  # rows
_CHUNK_CHARACTERS = 1 << 20


def chunks_of(rows: Iterator[Row]) -> Iterator[list[Row]]:
    chunk: list[Row] = []
    characters = 0
    try:
        for row in rows:
            chunk.append(row)
            characters += sum(len(turn.text) for turn in row.turns)
            if len(chunk) == _CHUNK or characters > _CHUNK_CHARACTERS:
                yield chunk
                chunk, characters = [], 0
    except InputError:
        yield chunk
        raise
    if chunk:
        yield chunk
