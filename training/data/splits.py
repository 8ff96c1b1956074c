"""Which rows a model is kept from, so that it can be measured on them."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

from router_model.bundle.contents import Bundle
from router_model.schema.identity import fingerprint, request_key
from router_model.text.normalisation import digest
from training.data.checks import FEW_ROWS
from training.data.duplicates import Identity, identities
from training.data.rows import Row

FOLDS = 5
ENOUGH_HELD_OUT = 150  # rows; with fewer in one fold, more folds take their turn
ENOUGH_BY_PEOPLE = 30  # labels; with fewer, a model's labels are scored too
MAX_SCORED = 5000  # rows; more would cost time and change no figure


@dataclass(frozen=True)
class Split:
    training: list[Row]
    scored: list[Row]  # held out, and unlike every training row


def bucket_of(row: Row) -> int:
    """Hash the row's session, or else its text, so that it keeps its side as the logs grow."""
    return int(digest(row.session_id) if row.session_id else request_key(row.turns[-1:]), 16)


def unseen(rows: Sequence[Row], others: Sequence[Row]) -> list[Row]:
    seen = {row.key for row in others}
    return [row for row in rows if row.key not in seen]


def not_trained_on(rows: Sequence[Row], bundle: Bundle) -> list[Row]:
    seen = set(bundle.fingerprints.tolist())
    return [row for row in rows if fingerprint(row.turns) not in seen]


def cross_fit(rows: Sequence[Row]) -> list[Split]:
    """Return the first fold, and as many more as it takes to have enough rows to calibrate on."""
    found = identities(rows)
    folds = assign_folds(rows, found)
    judges = [not row.by_model for row in rows]
    if sum(row.is_fair_judge for row in rows) < ENOUGH_BY_PEOPLE:
        judges = [True] * len(rows)
    elif FOLDS * sum(judges) <= len(rows):
        # People labelled no more than a fold's worth, so one model can be scored on all of it.
        theirs = {identity.cluster for identity in compress(found, judges)}
        folds = [0 if identity.cluster in theirs else FOLDS for identity in found]
    splits: list[Split] = []
    for fold in range(FOLDS):
        if sum(len(earlier.scored) for earlier in splits) >= ENOUGH_HELD_OUT:
            break
        if (split := _split(rows, found, [own == fold for own in folds], judges)).scored:
            splits.append(split)
    return splits


def assign_folds(rows: Sequence[Row], found: Sequence[Identity]) -> list[int]:
    """A session stays whole, and any other row goes with the first of its duplicates.

    So rows that are appended to the logs move none of the earlier ones.
    """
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
    return folds


def _split(
    rows: Sequence[Row], found: Sequence[Identity], in_fold: list[bool], judges: list[bool]
) -> Split:
    counts = Counter(row.agent for row in rows)
    wanted = Counter(row.agent for row in compress(rows, in_fold))
    trained = [
        not inside or counts[row.agent] < max(FEW_ROWS, 2 * wanted[row.agent])
        for row, inside in zip(rows, in_fold, strict=True)
    ]
    seen = {identity.cluster for identity in compress(found, trained)}
    # A request that is logged a thousand times is still one piece of evidence.
    distinct: dict[object, Row] = {}
    for row, identity in compress(zip(rows, found, strict=True), judges):
        if identity.cluster not in seen:
            key = identity.request, row.agent, row.current_agent, row.context_values
            distinct.setdefault(key, row)
    scored = sorted(distinct.values(), key=bucket_of)[:MAX_SCORED]
    return Split(list(compress(rows, trained)), scored)
