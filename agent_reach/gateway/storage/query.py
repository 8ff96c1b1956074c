"""A search of one table, the newest rows first, which every backend answers alike."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from math import inf

from agent_reach.gateway.storage.tables import Row, Table

Position = tuple[float, str]  # a row's time and id, since two rows can have one time

# JSON escapes quotes and backslashes, so they only separate words.
_WORD = re.compile(r'[^\s"\\\x00-\x1f]+')


@dataclass(frozen=True)
class Query:
    equal: Mapping[str, str] = field(default_factory=dict)  # by column
    text: str = ""  # each of its words must be in one of the table's searched columns
    before: Position = (inf, "")
    since: float = -inf

    @cached_property
    def words(self) -> list[bytes]:
        """Only ASCII letters match in either case, which is all that SQLite folds."""
        return [word.encode().lower() for word in _WORD.findall(self.text)]

    def matches(self, table: Table, row: Row) -> bool:
        return (
            self.since <= row["at"]
            and position_of(row) < self.before
            and self.equal.items() <= row.items()
            and self.is_within(*(row[name] for name in table.searched))
        )

    def is_within(self, *texts: str | bytes | None) -> bool:
        """Returns whether each word is in one of the texts."""
        if not self.words:
            return True
        encoded = (text.encode() if isinstance(text, str) else text for text in texts if text)
        joined = b" ".join(encoded).lower()
        return all(word in joined for word in self.words)


def position_of(row: Row) -> Position:
    return row["at"], row["id"]
