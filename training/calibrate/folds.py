"""A model together with rows that it was kept from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

from router_model.model.arrays import Floats
from router_model.model.calibration import Calibration, Evidence
from router_model.model.classifier import Model
from router_model.model.conversation import chances_after
from training.data.rows import Row


@dataclass(frozen=True)
class Case:
    """One held-out row. `read` remembers, so trying another calibration runs no encoder."""

    row: Row
    agent: int | None  # None: no agent should take it
    read: Callable[[str], Evidence]

    @property
    def evidence(self) -> Evidence:
        return self.read(self.row.text)

    def chances(self, calibration: Calibration) -> Floats:
        return chances_after(self.row.turns, self.read, calibration)


@dataclass(frozen=True)
class Trial:
    model: Model
    names: Sequence[str]
    rows: Sequence[Row]
    off_topic_texts: Sequence[str]

    @cached_property
    def cases(self) -> list[Case]:
        read = cache(self._read)
        index = {name: at for at, name in enumerate(self.names)}
        return [Case(row, index.get(row.agent), read) for row in self.rows]

    @cached_property
    def off_topic(self) -> list[Evidence]:
        return list(map(self._read, self.off_topic_texts))

    def _read(self, text: str) -> Evidence:
        evidence, student = self.model.read(text), self.model.student
        return replace(evidence, guess=student.embed(evidence.text)) if student else evidence
