"""Which words of a message are the person's own, and which of those ask for something."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import groupby, pairwise
from typing import NamedTuple
from zlib import crc32

import numpy as np

from router_model.model.arrays import Floats, Integers, sigmoid
from router_model.model.encoder import Graph
from router_model.text.skimming import without_client_elements
from router_model.text.units import GAP, LINE, PARAGRAPH, REFERENCES, Unit, lead_in, units_of

_CUT_COST = 4.0  # in logits, of beginning or ending the ask inside a clause
_MAY_JOIN = -3.0  # a low logit, since the classifier checks each cut that the tagger proposes
# Two requests may also follow each other with no joining word. These are the least logits there.
_PAUSES = {",": _MAY_JOIN} | dict.fromkeys([*".?!;。", LINE, PARAGRAPH], -2.0)
_MAX_CUTS = 5
_FOREIGN = -2.0  # a low logit, since a story that is lost costs more than a quotation that is kept
_FEW_CLAUSES = 8  # A message with no more has its second likeliest ask read too.
_MAX_GAP = 3.0  # of an ask's log-probability, from the likeliest's
_MAX_ASK = 1000  # bytes. A longer ask is a document, which is neither read apart nor split.
_START, _END = 3000, 1000  # characters that are read of a longer message


class Piece(NamedTuple):
    """A stretch of an ask that may be a request of its own."""

    message: str
    start: int
    end: int
    cut: float  # the log-odds that the words before it join two requests


# Only a request with `split` needs its pieces, so they are found when asked for.
Pieces = Callable[[], Sequence[Piece]]


class View(NamedTuple):
    """Words of a message that the classifier reads by themselves."""

    text: str
    log_probability_gap: float = 0.0  # from the likeliest ask's


class Tagged(NamedTuple):
    # All that the person wrote, and then each likely ask. None if a client wrote the whole message.
    views: Sequence[View]
    pieces: Pieces = tuple
    is_cut: bool = False  # whether the likeliest ask leaves out a word of the message
    no_ask: float = 0.0  # the probability that the message asks for nothing
    continues: float = 0.0  # the log-odds that it only answers or follows up the turn before


class _Clause(NamedTuple):
    first: int  # unit
    last: int
    logit: float  # of being the ask


def key_of(name: str) -> int:
    return crc32(name.encode())


@dataclass(frozen=True)
class Tagger:
    """A small recurrent network over word vectors. It costs a fraction of the encoder."""

    graph: Graph
    keys: Integers  # sorted. Row 0 of the graph's table is for unknown words, and then these.

    def tag(self, message: str, question: str | None = None, attached: str = "") -> Tagged:
        """`question` is the assistant's turn before it: empty if unknown, None in a first turn.

        `attached` are the names of its files, which count as the person's own, and as no ask.
        """
        message = without_client_elements(message)
        units = units_of(message)
        places = [place for place, unit in enumerate(units) if unit.is_word]
        if not places:
            return Tagged([View(text)] if (text := attached or message[:_END]) else [])
        before = lead_in(question)
        logits = self._logits(before + units)[len(before) :]
        in_ask, joins, continues, *others = logits.T.tolist()
        is_own = others[0] if others else in_ask  # the tagger of format 4 knows only asks
        clauses = list(_clauses(units, places, in_ask))
        asks = _likeliest_asks([clause.logit for clause in clauses])
        own = [
            asked or sum(is_own[first : last + 1]) / (last + 1 - first) > _FOREIGN
            for (first, last, _), asked in zip(clauses, asks[0][0], strict=True)
        ]

        def text_of(runs: Sequence[range]) -> str:
            return "\n".join(message[units[run[0]].start : units[run[-1]].end] for run in runs)

        is_bare = all(own) and "<" not in message  # and so it keeps its marks
        whole = message if is_bare else text_of(_runs(units, clauses, own, over_gaps=True))
        if len(whole) > _START + _END:
            whole = f"{whole[:_START]}\n{whole[-_END:]}"
        views = [View(f"{whole}\n{attached}" if attached else whole)]
        for chosen, gap in asks:
            text = text_of(_runs(units, clauses, chosen))
            if (chosen != own or attached) and len(text.encode()) <= _MAX_ASK:
                views.append(View(text, gap))
        runs = _runs(units, clauses, asks[0][0])

        def pieces() -> Sequence[Piece]:
            if question is not None:  # The tagger has learned joining words in first turns.
                return self.tag(message).pieces()
            can_split = len(runs) == 1 and len(text_of(runs).encode()) <= _MAX_ASK
            return _between_joiners(message, units, runs[0], joins) if can_split else ()

        return Tagged(
            views,
            pieces,
            is_cut=not all(asks[0][0]),
            no_ask=math.prod(sigmoid(-clause.logit) for clause in clauses),
            continues=sum(continues[place] for place in places) / len(places),
        )

    def _logits(self, units: Sequence[Unit]) -> Floats:
        names = (name for unit in units for name in (unit.name, unit.within))
        return self.graph.run(np.fromiter(map(self._row_of, names), np.int64)[None])

    @cached_property
    def _row_of(self) -> Callable[[str], int]:
        rows = {key: row for row, key in enumerate(self.keys.tolist(), 1)}
        return lru_cache(1 << 14)(lambda name: rows.get(key_of(name), 0))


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


def _likeliest_asks(logits: Sequence[float]) -> list[tuple[list[bool], float]]:
    """Return the likeliest stretches of clauses that do not overlap, each with its gap."""
    count = len(logits)
    if count == 1:
        return [([True], 0.0)]
    totals = np.append(0, np.cumsum(logits))
    sums = np.where(np.tri(count, dtype=bool).T, totals[1:] - totals[:-1, None], -np.inf)
    best = sums.max()
    asks: list[tuple[list[bool], float]] = []
    most = 2 if count <= _FEW_CLAUSES else 1
    while len(asks) < most and (gap := float(best - sums.max())) <= _MAX_GAP:
        first, last = divmod(int(sums.argmax()), count)
        asks.append(([first <= one <= last for one in range(count)], gap))
        sums[: last + 1, first:] = -np.inf
    return asks


def _runs(
    units: Sequence[Unit],
    clauses: Sequence[_Clause],
    chosen: Sequence[bool],
    *,
    over_gaps: bool = False,
) -> list[range]:
    """Return the units of neighbouring chosen clauses, with the marks between them.

    A gap is what was skimmed over, and may be megabytes.
    """
    runs: list[range] = []
    for index, clause in enumerate(clauses):
        if chosen[index]:
            goes_on = bool(index) and chosen[index - 1]
            if goes_on and not over_gaps:
                goes_on = all(unit.name != GAP for unit in units[runs[-1].stop : clause.first])
            runs.append(range(runs.pop().start if goes_on else clause.first, clause.last + 1))
    return runs


def _between_joiners(
    message: str, units: Sequence[Unit], run: range, joins: Sequence[float]
) -> list[Piece]:
    """Cut at joining words and at pauses, but only at the likeliest few."""

    def cut_at(place: int) -> float:
        return max(joins[place], _PAUSES.get(units[place].name, -math.inf))

    def is_joiner(place: int) -> bool:
        """A doubtful word beside a sure joiner belongs to its request."""
        is_beside = units[place].is_word and max(joins[max(0, place - 1) : place + 2]) > 0
        return cut_at(place) >= (0 if is_beside else _MAY_JOIN)

    found: list[Piece] = []
    cut = -math.inf
    for joining, group in groupby(run, is_joiner):
        if joining:
            cut = max(cut, *map(cut_at, group))
        elif words := [units[place] for place in group if units[place].is_word]:
            found.append(Piece(message, words[0].start, words[-1].end, cut))
            cut = -math.inf
    kept = sorted(range(1, len(found)), key=lambda index: -found[index].cut)[:_MAX_CUTS]
    edges = pairwise([0, *sorted(kept), len(found)]) if found else ()
    return [found[first]._replace(end=found[following - 1].end) for first, following in edges]
