"""What is asked of every row, in a form that can be sent to another process."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from pydantic_core import to_json

from router_model import Router
from training.data.rows import Row


@dataclass(frozen=True)
class Order:
    model: Path
    rules: Path | None = None
    threshold: float | None = None
    top_k: int | None = None
    explain: bool = False
    split: bool = False

    def router(self) -> Router:
        return Router.load(self.model, rules=self.rules, threshold=self.threshold)

    def lines(self, router: Router, rows: Iterable[Row]) -> list[str]:
        """Each row's decision as JSON."""
        decisions = (
            router.route(
                row.request(),
                top_k=self.top_k,
                explain=self.explain or None,
                split=self.split or None,
                reveal_examples=True,
            )
            for row in rows
        )
        return [to_json(decision).decode() for decision in decisions]
