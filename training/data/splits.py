"""Which rows a model is kept from, so that it can be measured on them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from router_model.bundle.contents import Bundle
from router_model.schema.identity import fingerprint, request_key
from router_model.text.normalisation import digest
from training.data.checks import FEW_ROWS
from training.data.rows import Row

FOLDS = 5
ENOUGH_HELD_OUT = 150  # rows; with fewer in one fold, more folds take their turn
MAX_SCORED = 5000  # rows; more would cost time and change no figure


@dataclass(frozen=True)
class Split:
    training: list[Row]
    held_out: list[Row]
    scored: list[Row]  # held out, and unlike every training row


def bucket_of(row: Row) -> int:
    """Hash the row's session, or else its text, so that it keeps its side as the logs grow."""
    return int(digest(row.session_id) if row.session_id else request_key(row.turns[-1:]), 16)


def unseen(rows: Sequence[Row], training: Sequence[Row]) -> list[Row]:
    seen = {row.key for row in training}
    return [row for row in rows if row.key not in seen]


def not_trained_on(rows: Sequence[Row], bundle: Bundle) -> list[Row]:
    seen = set(bundle.fingerprints.tolist())
    return [row for row in rows if fingerprint(row.turns) not in seen]


def split(rows: Sequence[Row], fold: int | None) -> Split:
    """Hold out a fold of the rows that people labelled, or with no fold, all of them."""
    counts = Counter(row.agent for row in rows)
    in_fold = [not row.by_model and fold in (None, bucket_of(row) % FOLDS) for row in rows]
    wanted = Counter(row.agent for row, inside in zip(rows, in_fold, strict=True) if inside)
    training: list[Row] = []
    held_out: list[Row] = []
    for row, inside in zip(rows, in_fold, strict=True):
        can_spare = counts[row.agent] >= max(FEW_ROWS, 2 * wanted[row.agent])
        (held_out if inside and can_spare else training).append(row)
    # A text that is logged a thousand times is still one piece of evidence.
    distinct = {(row.key, row.agent): row for row in unseen(held_out, training)}
    return Split(training, held_out, sorted(distinct.values(), key=bucket_of)[:MAX_SCORED])


def cross_fit(rows: Sequence[Row]) -> list[Split]:
    """Return the first fold, and as many more as it takes to have enough rows to calibrate on."""
    # Where people labelled no more than a fold's worth, one model can be scored on all of it.
    if FOLDS * sum(not row.by_model for row in rows) <= len(rows):
        return [whole] if (whole := split(rows, None)).scored else []
    splits: list[Split] = []
    for fold in range(FOLDS):
        if sum(len(earlier.scored) for earlier in splits) >= ENOUGH_HELD_OUT:
            break
        if (candidate := split(rows, fold)).scored:
            splits.append(candidate)
    return splits
