"""Which labelled rows may judge a model, and why the others may not."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from router_model.bundle.contents import Bundle
from training.data.corrections import without_superseded
from training.data.rows import Row
from training.data.splits import not_trained_on
from training.data.survey import rows_phrase
from training.evaluate.terms import Terms

_REASONS = {
    "model_labelled": "labelled by a model, which cannot vouch for a router",
    "relabelled": "that later feedback has relabelled",
    "retired": "of retired agents",
    "trained_on": "that a model was trained or calibrated on",
    "split": "of agents that were split, which need new labels",
}


@dataclass(frozen=True)
class Selection:
    rows: list[Row]  # with today's labels
    left_out: dict[str, int]  # by reason

    def keeping(self, rows: list[Row], reason: str) -> "Selection":
        """Return a selection of only these rows, where the others are left out for `reason`."""
        dropped = len(self.rows) - len(rows)
        return Selection(rows, self.left_out | ({reason: dropped} if dropped else {}))

    def unseen_by(self, bundles: Sequence[Bundle]) -> "Selection":
        rows = self.rows
        for bundle in bundles:
            rows = not_trained_on(rows, bundle)
        return self.keeping(rows, "trained_on")

    @property
    def notes(self) -> list[str]:
        return [
            f"Left out {rows_phrase(count)} {_REASONS[reason]}."
            for reason, count in self.left_out.items()
        ]


def select(rows: Sequence[Row], newest: Bundle, terms: Terms) -> Selection:
    """Read the labels through today's names, and keep those that a person still stands by."""
    labels = terms.labels(newest)
    chosen = Selection([replace(row, agent=labels.current(row.agent)) for row in rows], {})
    chosen = chosen.keeping([row for row in chosen.rows if not row.by_model], "model_labelled")
    chosen = chosen.keeping(without_superseded(chosen.rows), "relabelled")
    retired = {labels.current(name) for name in terms.retired}
    in_service = [r for r in chosen.rows if not (r.agent in retired or labels.is_retired(r.agent))]
    return chosen.keeping(in_service, "retired")
