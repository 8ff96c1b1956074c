"""The precision of live traffic, as the random sample measures it."""

from collections.abc import Iterator
from dataclasses import dataclass

from prometheus_client import Metric
from prometheus_client.core import GaugeMetricFamily

from router_model.agents.capabilities import OUT_OF_SCOPE
from router_model.bundle.contents import Bundle
from router_model.intervals import wilson
from serving.store.database import Connection
from serving.store.sample import fair_sample, live


@dataclass(frozen=True)
class LivePrecision:
    rows: int  # labelled live requests that had the same chance
    out_of_scope: int
    routed: int  # those among them that the model in service decided
    right: int
    goal: float | None
    unanswered: int = 0  # routed requests that were drawn and passed over
    as_of: float = 0.0  # it says nothing of later traffic

    @property
    def precision(self) -> tuple[float, float, float] | None:
        """Return the precision, and the ends of its 95% interval."""
        if not self.routed:
            return None
        # What was passed over may all be wrong, as hard requests often are, or all be right.
        drawn = self.routed + self.unanswered
        low, high = (
            wilson(right / drawn, drawn) for right in (self.right, self.right + self.unanswered)
        )
        return self.right / self.routed, low[0], high[1]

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


def measure(connection: Connection, bundle: Bundle) -> LivePrecision:
    drawn, as_of = fair_sample(connection, live(bundle.manifest.model_version))
    names = bundle.policy.labels
    answers = [row["answer"] for row in drawn if row["answer"]]
    routed = [(row["answer"], row["agent"]) for row in drawn if row["source"] == "model"]
    judged = [
        names.current(answer) == names.current(chosen)
        for answer, chosen in routed
        # A split agent's name does not say which of its parts was right.
        if answer and not (names.successors(answer) or names.successors(chosen))
    ]
    return LivePrecision(
        *(len(answers), answers.count(OUT_OF_SCOPE), len(judged), sum(judged)),
        goal=bundle.goal.precision,
        unanswered=sum(answer is None for answer, _ in routed),
        as_of=as_of,
    )
