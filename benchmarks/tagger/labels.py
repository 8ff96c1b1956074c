"""Synthetic turns as batches of the tagger's inputs and targets."""

import random
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate, islice
from typing import NamedTuple

import torch
from torch import Tensor

from benchmarks.tagger.composer import Synthetic
from router_model.text.units import KINDS, lead_in, units_of

IGNORED = -1.0

_BATCH_UNITS = 768
_SORTED_RUN = 1024  # turns that are sorted by length together, so that batches need little padding
_VARIED = 0.18  # the mean share of a surrounding's words that are replaced
_VARIED_IN_ASK = 0.4  # times that share
_NO_TARGETS = (IGNORED,) * 4


class WordTable(NamedTuple):
    rows: dict[str, int]  # by name. The first stands for unknown words.
    neighbours: list[list[int]]  # of each row: those nearest in meaning


class _Labelled(NamedTuple):
    rows: list[tuple[int, int]]  # of the word table, for each unit and for what encloses it
    targets: list[tuple[float, ...]]  # in the order of the graph's logits


def batches_of(
    turns: Iterator[Synthetic], table: WordTable, rng: random.Random
) -> Iterator[tuple[Tensor, Tensor]]:
    while True:
        run = [_labelled(turn, table, rng) for turn in islice(turns, _SORTED_RUN)]
        batches: list[list[_Labelled]] = [[]]
        for one in sorted((one for one in run if one.rows), key=lambda one: len(one.rows)):
            if batches[-1] and len(one.rows) * (len(batches[-1]) + 1) > _BATCH_UNITS:
                batches.append([])
            batches[-1].append(one)
        rng.shuffle(batches)
        for batch in batches:
            gaps = [(one, len(batch[-1].rows) - len(one.rows)) for one in batch]
            rows = torch.tensor([one.rows + [(0, 0)] * gap for one, gap in gaps]).flatten(1)
            yield rows, torch.tensor([one.targets + [_NO_TARGETS] * gap for one, gap in gaps])


def _labelled(turn: Synthetic, table: WordTable, rng: random.Random) -> _Labelled:
    rows = []
    for unit in (before := lead_in(turn.question)):
        row = table.rows.get(unit.name, 0)
        is_varied = unit.name.isalpha() and rng.random() < _VARIED
        rows.append((_another_word(row, table, rng) if is_varied else row, table.rows[unit.within]))
    targets = [_NO_TARGETS] * len(before)
    ends = list(accumulate(len(fragment.text) for fragment in turn.fragments))
    continues = IGNORED if turn.continues is None else float(turn.continues)
    varied = rng.uniform(0, 2 * _VARIED)
    for unit in units_of(turn.text):
        role = turn.fragments[bisect_right(ends, unit.start)].role
        in_ask, row = role in ("ask", "joiner"), table.rows.get(unit.name, 0)
        joins = float(role == "joiner") if in_ask else IGNORED
        share = varied * (_VARIED_IN_ASK if in_ask else 1)
        if unit.is_word and rng.random() < share and unit.name not in KINDS:
            row = _another_word(row, table, rng)
        rows.append((row, table.rows.get(unit.within, 0)))
        of_word = (in_ask, joins, continues, role != "foreign")
        targets.append(of_word if unit.is_word else (IGNORED, joins, IGNORED, IGNORED))
    return _Labelled(rows, targets)


def _another_word(row: int, table: WordTable, rng: random.Random) -> int:
    """Real surroundings are worded in more ways than any list has, so no one word may be needed."""
    draw = rng.random()
    if draw < 0.7:
        return rng.choice(table.neighbours[row])
    return 0 if draw < 0.85 else rng.randrange(len(table.rows))
