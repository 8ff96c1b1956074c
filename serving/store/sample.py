"""Random draws of decisions for people to label, and the precision that their answers measure.

An id is a random number, so decisions are drawn in the order of their ids. But traffic goes on
between two sittings, and brings low ids that the first sitting could not draw. So the earlier
traffic had a higher chance, and to pool all answers would favour it. The answers up to one id,
below which nearly every decision is labelled, are a simple random sample of all.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from prometheus_client import Metric
from prometheus_client.core import GaugeMetricFamily

from router_model.agents.capabilities import OUT_OF_SCOPE
from router_model.bundle.contents import Bundle
from router_model.intervals import wilson
from serving.store.database import Connection, Row, not_in
from serving.store.labels import Draw

_ENOUGH_LIVE = 100  # decisions. Fewer are someone trying the service, and imported logs say more.
_MAX_UNANSWERED = 100  # decisions in a fair sample, besides one for each that is labelled

# The label that stands for the request of a decision that was drawn, so that a correction counts.
_ANSWER = """(
  SELECT label.agent FROM labels AS draw JOIN labels AS label ON label.content = draw.content
    AND coalesce(label.context, '') = coalesce(draw.context, '') AND label.stands = 1
  WHERE draw.decision_id = decisions.decision_id AND draw.sampled > 0 AND draw.sampled <= {} LIMIT 1
) AS answer"""
ANSWER_IN_ANY_DRAW = _ANSWER.format(Draw.DISAGREEMENT.value)


class Population(NamedTuple):
    """The decisions that one sample is drawn from, as an SQL condition and its values."""

    condition: str
    values: tuple[str, ...]


IMPORTED = Population("decisions.imported = 1 AND decisions.shape IS NOT NULL", ())


def live(version: str) -> Population:
    condition = "decisions.imported = 0 AND model_version = ? AND decisions.shape IS NOT NULL"
    return Population(condition, (version,))


def draw(
    connection: Connection, version: str, limit: int, skipped: Sequence[str] = ()
) -> list[Row]:
    """Return the next decisions of the sample, but none of the `skipped` shapes."""
    own = live(version)
    (count,) = connection.execute(
        f"SELECT count(*) FROM (SELECT 1 FROM decisions WHERE {own.condition} LIMIT ?) AS live",
        (version, _ENOUGH_LIVE),
    ).fetchone()
    drawn: list[Row] = []
    for condition, values in (own, IMPORTED) if count == _ENOUGH_LIVE else (IMPORTED, own):
        drawn += connection.execute(
            f"SELECT * FROM decisions WHERE {condition} AND NOT EXISTS "
            "(SELECT 1 FROM labels WHERE sampled = 1 AND decision_id = decisions.decision_id) "
            f"AND {not_in('shape', skipped)} ORDER BY decision_id LIMIT ?",
            (*values, *skipped, limit - len(drawn)),
        ).fetchall()
    return drawn


def fair_sample(connection: Connection, population: Population) -> tuple[list[Row], float]:
    """Return a simple random sample of the decisions up to the latest answer, and that time.

    A decision that was passed over has no `answer`.
    """
    condition, values = population
    count, last_id, as_of = connection.execute(  # CROSS keeps SQLite from reading every decision
        "SELECT count(*), max(labels.decision_id), max(labels.at) FROM labels CROSS JOIN decisions "
        "WHERE decisions.decision_id = labels.decision_id AND sampled = 1 "
        f"AND labels.imported = 0 AND {condition}",
        values,
    ).fetchone()
    if not count:
        return [], 0.0
    rows = connection.execute(
        f"SELECT decision_id, source, agent, {_ANSWER.format(Draw.SAMPLE.value)} FROM decisions "
        f"WHERE {condition} AND decision_id <= ? AND at + 0 <= ? ORDER BY decision_id LIMIT ?",
        (*values, last_id, as_of, 2 * count + _MAX_UNANSWERED),
    ).fetchall()
    return fair_part(rows), as_of


def fair_part(rows: Sequence[Row]) -> list[Row]:
    """Cut rows that are in the order of the draw where chance and gaps leave the least doubt."""
    answered = [place for place, row in enumerate(rows, 1) if row["answer"] is not None]
    doubts = ((count**-0.5 + 1 - count / end, end) for count, end in enumerate(answered, 1))
    return list(rows[: min(doubts, default=(0, 0))[1]])


def overdrawn(connection: Connection) -> set[str]:
    """Return the ids of the sample's decisions that lie outside its fair part."""
    drawn = connection.execute(
        "SELECT decision_id, decisions.imported, model_version FROM labels JOIN decisions "
        "USING (decision_id) WHERE sampled = 1 AND labels.imported = 0"
    ).fetchall()
    populations = {IMPORTED if imported else live(version) for _, imported, version in drawn}
    fair = (row for one in populations for row in fair_sample(connection, one)[0])
    return {row[0] for row in drawn} - {row[0] for row in fair}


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
