"""The random sample of requests that people label, and the precision that it measures."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from prometheus_client import Metric
from prometheus_client.core import GaugeMetricFamily

from router_model.agents.capabilities import OUT_OF_SCOPE
from router_model.bundle.contents import Bundle
from router_model.intervals import wilson
from serving.store.database import Connection, Row, placeholders

_ENOUGH_LIVE = 100  # decisions. Fewer are someone trying the service, and imported logs say more.


def draw(
    connection: Connection, version: str, limit: int, skipped: Sequence[str] = ()
) -> list[Row]:
    """Return the next decisions of the sample. An id is random, so their order is the draw."""
    live = "imported = 0 AND model_version = ?", [version]
    imported: tuple[str, list[str]] = "imported = 1", []
    (count,) = connection.execute(
        f"SELECT count(*) FROM (SELECT 1 FROM decisions WHERE {live[0]} LIMIT ?) AS live",
        (version, _ENOUGH_LIVE),
    ).fetchone()
    drawn: list[Row] = []
    ignored = [*skipped, ""]
    for condition, values in (live, imported) if count == _ENOUGH_LIVE else (imported, live):
        drawn += connection.execute(
            f"SELECT * FROM decisions WHERE {condition} AND text <> '' AND NOT EXISTS "
            "(SELECT 1 FROM labels WHERE sampled = 1 AND decision_id = decisions.decision_id) "
            f"AND shape NOT IN ({placeholders(ignored)}) ORDER BY decision_id LIMIT ?",
            (*values, *ignored, limit - len(drawn)),
        ).fetchall()
    return drawn


@dataclass(frozen=True)
class Sample:
    rows: int  # labelled so far, from any traffic
    out_of_scope: int
    routed: int  # live requests among them that the model in service decided
    right: int
    goal: float | None

    @property
    def precision(self) -> tuple[float, float, float] | None:
        """Return the precision, and the ends of its 95% interval."""
        if not self.routed:
            return None
        return self.right / self.routed, *wilson(self.right / self.routed, self.routed)

    @property
    def verdict(self) -> str | None:
        if self.goal is None or self.precision is None:
            return None
        precision, low, high = self.precision
        if precision < self.goal:
            return "under" if high < self.goal else "maybe_under"
        return "met" if low >= self.goal else "maybe_met"

    def collect(self) -> Iterator[Metric]:
        """Be a collector for Prometheus."""
        precision, low, high = self.precision or (None, None, None)
        under = None if self.verdict is None else self.verdict == "under"
        for name, about, value in (
            ("sampled_decisions", "The model's decisions that the sample has judged.", self.routed),
            ("precision", "The share of those that were right.", precision),
            ("precision_low", "The lower end of its 95% interval.", low),
            ("precision_high", "The upper end of its 95% interval.", high),
            ("precision_target", "The bundle's target.", self.goal),
            ("precision_under_target", "1 if the whole interval is under the target.", under),
        ):
            if value is not None:
                yield GaugeMetricFamily(f"reach_{name}", about, float(value))


def measure(connection: Connection, bundle: Bundle) -> Sample:
    """A drawn request is judged by the label that stands, so a correction counts."""
    groups = connection.execute(
        "SELECT (SELECT agent FROM labels WHERE content = draw.content AND stands = 1), "
        "decisions.agent, count(*) "
        "FROM (SELECT DISTINCT decision_id, content FROM labels WHERE sampled = 1) AS draw "
        "LEFT JOIN decisions ON decisions.decision_id = draw.decision_id "
        "AND decisions.imported = 0 AND source = 'model' AND model_version = ? GROUP BY 1, 2",
        (bundle.manifest.model_version,),
    )
    names = bundle.policy.labels
    rows = out_of_scope = routed = right = 0
    for label, chosen, count in groups:
        rows += count
        out_of_scope += count * (label == OUT_OF_SCOPE)
        # A split agent's name does not say which of its parts was right.
        if chosen is not None and not (names.successors(label) or names.successors(chosen)):
            routed += count
            right += count * (names.current(label) == names.current(chosen))
    return Sample(rows, out_of_scope, routed, right, bundle.goal.precision)
