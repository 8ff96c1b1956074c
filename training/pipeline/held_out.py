"""What the folds' models predict of the rows that they were kept from."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from router_model.model.model import Model
from training.calibrate.folds import Fold
from training.data.rows import Row
from training.evaluate.evaluation import HeldOut


def held_out_of(shipped: Model, folds: Sequence[Fold], rows: Sequence[Row]) -> Iterator[HeldOut]:
    for fold in folds:
        model = replace(fold.held_out.model, confidence=shipped.confidence, traffic=shipped.traffic)
        kept_out = {row.key for row in fold.rows}
        training = [row for row in rows if row.key not in kept_out]
        yield HeldOut(training, fold.rows, [model.predict(row.turns) for row in fold.rows])
