"""Finding the ask: which words of a message are what the person wants done."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import groupby, pairwise
from typing import NamedTuple
from zlib import crc32

import numpy as np

from router_model.model.arrays import Floats, Integers
from router_model.model.encoder import Graph
from router_model.text.skimming import Span
from router_model.text.units import GAP, LINE, PARAGRAPH, REFERENCES, Unit, lead_in, units_of

_CUT_COST = 4.0  # in logits, of beginning or ending the ask inside a clause
_MAY_JOIN = -3.0  # a low logit, since the classifier checks each cut that the tagger proposes
# Two requests may also follow each other with no joining word. These are the least logits there.
_PAUSES = {",": _MAY_JOIN} | dict.fromkeys([*".?!;。", LINE, PARAGRAPH], -2.0)
# These three bound the work on one message, since the classifier reads each candidate.
MAX_CANDIDATES = 5
_MAX_CUTS = 5
_MAX_SHORTFALL = 4.5  # of a candidate's log-probability, from the likeliest's


class Piece(NamedTuple):
    """A stretch of an ask that may be a request of its own."""

    start: int
    end: int
    cut: float  # the log-odds that the words before it join two requests


# Only a request with `split` needs its pieces, so they are found when asked for.
Pieces = Callable[[], Sequence[Piece]]


class Ask(NamedTuple):
    """Words of a message that may be its request."""

    text: str
    spans: Sequence[Span]
    pieces: Pieces = tuple  # only where it is one stretch
    shortfall: float = 0.0  # of the tagger's log-probability, from that of its likeliest ask
    is_whole: bool = True  # whether no word of the message is left out


class Tagged(NamedTuple):
    candidates: Sequence[Ask]  # the likeliest first. Empty if a client wrote the whole message.
    no_ask: float = 0.0  # the probability that the message asks for nothing
    continues: float = 0.0  # the log-odds that it only answers or follows up the turn before


class _Clause(NamedTuple):
    first: int  # unit
    last: int
    logit: float


def key_of(name: str) -> int:
    return crc32(name.encode())


@dataclass(frozen=True)
class Tagger:
    """A small recurrent network over word vectors. It costs a fraction of the encoder."""

    graph: Graph
    keys: Integers  # sorted. Row 0 of the graph's table is for unknown words, and then these.

    def tag(self, message: str, question: str | None = None) -> Tagged:
        """`question` is the assistant's turn before it: empty if unknown, None in a first turn."""
        units = units_of(message)
        places = [place for place, unit in enumerate(units) if unit.is_word]
        # No ask spans a gap, since the classifier would then read megabytes.
        unbroken = [*[unit.name for unit in units], GAP].index(GAP)
        if not places:
            whole = [(units[0].start, units[unbroken - 1].end)] if units else []
            return Tagged([Ask(message[start:end], whole) for start, end in whole])
        before = lead_in(question)
        in_ask, joins, continues = self._logits(before + units)[len(before) :].T.tolist()
        clauses = list(_clauses(units, places, in_ask))
        candidates = []
        for chosen, shortfall in _likeliest_choices([clause.logit for clause in clauses]):
            runs = _runs(units, clauses, chosen)
            is_whole = all(chosen) and len(runs) == 1
            if is_whole and "<" not in message and unbroken == len(units):
                runs = [range(len(units))]  # a bare request keeps its marks
            spans = [(units[run[0]].start, units[run[-1]].end) for run in runs]
            pieces = partial(_between_joiners, units, runs[0], joins) if len(runs) == 1 else tuple
            text = "\n".join(message[start:end] for start, end in spans)
            candidates.append(Ask(text, spans, pieces, shortfall, is_whole))
        return Tagged(
            candidates,
            no_ask=math.prod((1 - math.tanh(clause.logit / 2)) / 2 for clause in clauses),
            continues=sum(continues[place] for place in places) / len(places),
        )

    def _logits(self, units: Sequence[Unit]) -> Floats:
        names = (name for unit in units for name in (unit.name, unit.within))
        rows = [self._rows.get(key_of(name), 0) for name in names]
        return self.graph.run(np.array([rows], np.int64))

    @cached_property
    def _rows(self) -> dict[int, int]:
        return {key: row for row, key in enumerate(self.keys.tolist(), 1)}


def _clauses(
    units: Sequence[Unit], places: Sequence[int], logits: Sequence[float]
) -> Iterator[_Clause]:
    """Yield runs of words between marks, cut also where the logits clearly change sides."""
    runs = [(place - n, units[place].name in REFERENCES) for n, place in enumerate(places)]
    before = 0  # words
    for _, run in groupby(runs):
        first, length = places[before], len(list(run))
        before += length
        for _, same_side in groupby(_best_path(logits[first : first + length])):
            end = first + len(list(same_side))
            yield _Clause(first, end - 1, sum(logits[first:end]) / (end - first))
            first = end


def _best_path(logits: Sequence[float]) -> list[bool]:
    """Return Viterbi's path over the two states, inside the ask and outside it."""
    if min(logits) > 0:
        return [True] * len(logits)
    leads = [logits[0]]  # of the best path that ends inside, over the best that ends outside
    for logit in logits[1:]:
        leads.append(max(-_CUT_COST, min(_CUT_COST, leads[-1])) + logit)
    path = [leads.pop() > 0]
    for lead in reversed(leads):
        path.append(lead > 0 if abs(lead) > _CUT_COST else path[-1])
    return path[::-1]


def _likeliest_choices(logits: Sequence[float]) -> list[tuple[list[bool], float]]:
    """Return choices of clauses that may be the ask, each with its shortfall.

    An ask mostly stands in one place. So these are the two likeliest stretches, the likeliest
    ones elsewhere, and all likely clauses together.
    """
    count = len(logits)
    if count == 1:
        return [([True], 0.0)]
    totals = np.append(0, np.cumsum(logits))
    sums = np.where(np.tri(count, dtype=bool).T, totals[1:] - totals[:-1, None], -np.inf)
    least = sums.max() - _MAX_SHORTFALL
    choices: list[tuple[float, list[bool]]] = []
    while len(choices) < MAX_CANDIDATES - 1 and sums.max() >= least:
        first, last = divmod(int(sums.argmax()), count)
        choices.append((float(sums[first, last]), [first <= one <= last for one in range(count)]))
        sums[first, last] = -np.inf
        if len(choices) > 1:
            sums[: last + 1, first:] = -np.inf  # all that overlap it
    likely = [logit > 0 for logit in logits]
    if any(likely) and likely != choices[0][1]:
        choices.insert(1, (choices[0][0], likely))
    return [(chosen, choices[0][0] - total) for total, chosen in choices]


def _runs(units: Sequence[Unit], clauses: Sequence[_Clause], chosen: Sequence[bool]) -> list[range]:
    """Return the units of neighbouring chosen clauses, with the marks between them."""
    runs: list[range] = []
    for index, clause in enumerate(clauses):
        if chosen[index]:
            goes_on = (
                index
                and chosen[index - 1]
                and all(unit.name != GAP for unit in units[runs[-1].stop : clause.first])
            )
            runs.append(range(runs.pop().start if goes_on else clause.first, clause.last + 1))
    return runs


def _between_joiners(units: Sequence[Unit], run: range, joins: Sequence[float]) -> list[Piece]:
    """Cut at joining words and at pauses, but only at the likeliest few."""

    def cut_at(place: int) -> float:
        return max(joins[place], _PAUSES.get(units[place].name, -math.inf))

    found: list[Piece] = []
    cut = -math.inf
    for is_joiner, group in groupby(run, lambda place: cut_at(place) >= _MAY_JOIN):
        if is_joiner:
            cut = max(cut, *map(cut_at, group))
        elif words := [units[place] for place in group if units[place].is_word]:
            found.append(Piece(words[0].start, words[-1].end, cut))
            cut = -math.inf
    kept = sorted(range(1, len(found)), key=lambda index: -found[index].cut)[:_MAX_CUTS]
    edges = pairwise([0, *sorted(kept), len(found)]) if found else ()
    return [found[first]._replace(end=found[following - 1].end) for first, following in edges]
