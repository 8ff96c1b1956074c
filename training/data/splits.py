"""Which rows a model is kept from, so that it can be measured on them."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from router_model.bundle.contents import Bundle
from router_model.schema.identity import fingerprint, request_key
from router_model.text.normalisation import digest
from training.data.checks import FEW_ROWS
from training.data.duplicates import Identity, identities
from training.data.rows import Row

FOLDS = 5
ALWAYS_TRAINED = -1  # the fold of a row that its agent cannot spare
ENOUGH_HELD_OUT = 150  # rows; with fewer in one fold, more folds take their turn
MAX_SCORED = 5000  # rows; more would cost time and change no figure


@dataclass(frozen=True)
class Folds:
    """Both lists are in the order of the rows."""

    fold: list[int]  # from 0 to FOLDS - 1, or ALWAYS_TRAINED
    # Whether a model that was trained without the row's fold may be scored on it. It may not on a
    # repeat, on a row with a duplicate in another fold, or on a model's label beside people's.
    judges: list[bool]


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


def assign_folds(rows: Sequence[Row]) -> Folds:
    """Give each row a fold for cross-validation. Fold 0 is the held-out side.

    A session stays whole. Other rows go with the first row of their cluster of duplicates, so
    that rows which are appended to the logs move none of the earlier ones.
    """
    found = identities(rows)
    asked = defaultdict(set)
    for row, identity in zip(rows, found, strict=True):
        asked[row.session_id].add(identity.cluster)
    first: dict[tuple[str, ...], int] = {}
    folds = []
    for row, identity in zip(rows, found, strict=True):
        own = bucket_of(row) % FOLDS
        shared = first.setdefault(identity.cluster, own)
        # Sessions are not joined by what they share, or every "thanks" would make them one.
        folds.append(own if row.session_id and len(asked[row.session_id]) > 1 else shared)
    counts = Counter(row.agent for row in rows)
    wanted = Counter(zip((row.agent for row in rows), folds, strict=True))
    folds = [
        fold if counts[row.agent] >= max(FEW_ROWS, 2 * wanted[row.agent, fold]) else ALWAYS_TRAINED
        for row, fold in zip(rows, folds, strict=True)
    ]
    return Folds(folds, _judges(rows, found, folds))


def _judges(rows: Sequence[Row], found: Sequence[Identity], folds: Sequence[int]) -> list[bool]:
    sides = defaultdict(set)
    for identity, fold in zip(found, folds, strict=True):
        sides[identity.cluster].add(fold)
    by_people = not all(row.by_model for row in rows)
    # A request that is logged a thousand times is still one piece of evidence.
    seen, judges = set(), []
    for row, identity, fold in zip(rows, found, folds, strict=True):
        evidence = identity.request, row.agent, row.current_agent, row.context_values
        is_clean = fold != ALWAYS_TRAINED and len(sides[identity.cluster]) == 1
        judges.append(is_clean and not (by_people and row.by_model) and evidence not in seen)
        if judges[-1]:
            seen.add(evidence)
    return judges


def split(rows: Sequence[Row], fold: int | None, folds: Folds | None = None) -> Split:
    """Hold out a fold of the rows that people labelled, or with no fold, all of them."""
    folds = folds or assign_folds(rows)
    counts = Counter(row.agent for row in rows)
    wanted = Counter(row.agent for row in rows if not row.by_model)
    training, held_out, judges = [], [], []
    for row, own, judge in zip(rows, folds.fold, folds.judges, strict=True):
        can_spare = counts[row.agent] >= max(FEW_ROWS, 2 * wanted[row.agent])
        inside = not row.by_model and (can_spare if fold is None else own == fold)
        (held_out if inside else training).append(row)
        judges += [row] * (inside and judge)
    return Split(training, held_out, sorted(unseen(judges, training), key=bucket_of)[:MAX_SCORED])


def cross_fit(rows: Sequence[Row]) -> list[Split]:
    """Return the first fold, and as many more as it takes to have enough rows to calibrate on."""
    # Where people labelled no more than a fold's worth, one model can be scored on all of it.
    if FOLDS * sum(not row.by_model for row in rows) <= len(rows):
        return [whole] if (whole := split(rows, None)).scored else []
    splits: list[Split] = []
    folds = assign_folds(rows)
    for fold in range(FOLDS):
        if sum(len(earlier.scored) for earlier in splits) >= ENOUGH_HELD_OUT:
            break
        if (candidate := split(rows, fold, folds)).scored:
            splits.append(candidate)
    return splits
