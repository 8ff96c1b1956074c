"""Which rows a model is kept from, so that it can be measured on them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from router_model.bundle.contents import Bundle
from router_model.model.arrays import Integers
from router_model.schema.request import Turn
from router_model.text.normalisation import digest, normalise
from training.data.checks import FEW_ROWS
from training.data.rows import Row, content_of

FOLDS = 5
ENOUGH_HELD_OUT = 150  # rows; with fewer in one fold, more folds take their turn
MAX_SCORED = 5000  # rows; more would cost time and change no figure


@dataclass(frozen=True)
class Split:
    training: list[Row]
    held_out: list[Row]
    scored: list[Row]  # held out, and unlike every training row


def bucket_of(row: Row) -> int:
    """Depends on the row alone, so it stays put as the logs grow. A session stays together."""
    return int(digest(row.session_id or normalise(row.text)), 16)


def unseen(rows: Sequence[Row], training: Sequence[Row]) -> list[Row]:
    seen = set(map(content_of, training))
    return [row for row in rows if content_of(row) not in seen]


def fingerprints(rows: Sequence[Row]) -> Integers:
    """What a bundle keeps of its training rows, so that it is never judged on them."""
    return np.array([int(digest("\n".join(content_of(row))), 16) >> 1 for row in rows], np.int64)


def unlearned(rows: Sequence[Row], bundle: Bundle) -> list[Row]:
    """A bundle of format 1 can only name the rows that it kept as examples."""
    learned = bundle.learned_rows
    if learned is None:
        learned = fingerprints([Row((Turn(at.text),), "") for at in bundle.examples if at.text])
    seen = np.isin(fingerprints(rows), learned)
    return [row for row, known in zip(rows, seen, strict=True) if not known]


def split(rows: Sequence[Row], fold: int) -> Split:
    counts = Counter(row.agent for row in rows)
    in_fold = [bucket_of(row) % FOLDS == fold for row in rows]
    wanted = Counter(row.agent for row, inside in zip(rows, in_fold, strict=True) if inside)
    training: list[Row] = []
    held_out: list[Row] = []
    for row, inside in zip(rows, in_fold, strict=True):
        can_spare = counts[row.agent] >= max(FEW_ROWS, 2 * wanted[row.agent])
        (held_out if inside and can_spare else training).append(row)
    # A text that is logged a thousand times is still one piece of evidence.
    distinct = {(content_of(row), row.agent): row for row in unseen(held_out, training)}
    return Split(training, held_out, sorted(distinct.values(), key=bucket_of)[:MAX_SCORED])


def cross_fit(rows: Sequence[Row]) -> list[Split]:
    """The first fold, and as many more as it takes to have enough rows to calibrate on."""
    splits: list[Split] = []
    for fold in range(FOLDS):
        if sum(len(earlier.scored) for earlier in splits) >= ENOUGH_HELD_OUT:
            break
        if (candidate := split(rows, fold)).scored:
            splits.append(candidate)
    return splits
