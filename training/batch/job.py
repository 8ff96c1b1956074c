"""A batch job's options and its chunks of rows, which can be sent to another process."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from router_model import InputError, Router
from training.data.rows import Row

_CHUNK = 250  # rows
_CHUNK_CHARACTERS = 1 << 20


@dataclass(frozen=True)
class BatchJob:
    model: Path
    rules: Path | None = None
    threshold: float | None = None
    top_k: int | None = None
    explain: bool = False
    split: bool = False

    def router(self) -> Router:
        return Router.load(self.model, rules=self.rules, threshold=self.threshold)

    def lines(self, router: Router, rows: Iterable[Row]) -> list[str]:
        """Return each row's decision as JSON, after the row's `id` if it has one."""
        options: dict[str, Any] = {"explain": self.explain or None, "split": self.split or None}
        options |= {"top_k": self.top_k, "reveal_examples": True}
        lines = []
        for row in rows:
            decision = router.route(row.with_context(router.context_fields).request(), **options)
            named = {} if row.id is None else {"id": row.id}
            lines.append(to_json(named | vars(decision)).decode())
        return lines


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
