"""The words that the tagger knows."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from router_model.text.units import units_of

_MIN_USES = 3  # of a team's own word; a rarer one is left to stand for unknown words
_MAX_OWN = 10_000


@dataclass(frozen=True)
class WordTable:
    names: Sequence[str]  # by row. The first stands for unknown words.
    neighbours: Sequence[Sequence[int]]  # of each pretrained row: those nearest in meaning

    @cached_property
    def rows(self) -> dict[str, int]:
        return {name: row for row, name in enumerate(self.names)}

    def with_words_of(self, texts: Iterable[str]) -> "WordTable":
        """Add a team's jargon, or its language if that is neither English nor Chinese."""
        names = (unit.name for text in texts for unit in units_of(text))
        counts = Counter(name for name in names if name not in self.rows).most_common(_MAX_OWN)
        own = [name for name, count in counts if count >= _MIN_USES]
        return WordTable([*self.names, *own], self.neighbours)
