"""What becomes of a random sample of traffic: each row calibrates, tests, or is trained on."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from router_model.agents.capabilities import OUT_OF_SCOPE
from training.calibrate.traffic import MIN_SAMPLE
from training.data.inputs import TrainingData
from training.data.rows import Row
from training.data.splits import FOLDS, MAX_SCORED, bucket_of, unseen
from training.progress import Progress

_SMALL_SAMPLE = 300  # rows. It may take half of the logs, and a larger one a fifth.


@dataclass(frozen=True)
class RandomSample:
    calibration: list[Row] = field(default_factory=list)
    test: list[Row] = field(default_factory=list)

    @property
    def out_of_scope_share(self) -> float:
        """By Laplace's rule, since a sample with no such row does not show that there are none."""
        outside = sum(row.agent == OUT_OF_SCOPE for row in self.calibration)
        return (outside + 1) / (len(self.calibration) + 2)


def set_aside(
    data: TrainingData, test: Sequence[Row], progress: Progress
) -> tuple[TrainingData, RandomSample]:
    """Return the data that is left to train on, and the sample. `test` is the user's own."""
    drawn = [row for row in data.rows if row.random_sample and not row.by_model]
    if not drawn:
        return data, RandomSample()
    aside = _spared(data, unseen(drawn, test))
    if len(aside) < MIN_SAMPLE:
        progress.info(
            f"The random sample needs {MIN_SAMPLE} rows that training can do without, and has "
            f"{len(aside)}. Until then its rows are trained on."
        )
        return data, RandomSample()
    # By hash, so that a row of the test half stays there from one retraining to the next.
    halves = [[row for row in aside if bucket_of(row) % 2 == half] for half in (0, 1)]
    sample = RandomSample(aside)
    if not test:
        sample = RandomSample(halves[0], unseen(halves[1], halves[0]))
        if min(len(sample.calibration), len(sample.test)) < MIN_SAMPLE:
            sample = RandomSample(aside)
    tested = f", and {len(sample.test):,} are the test set" if sample.test else ""
    progress.info(
        f"Of the random sample's {len(drawn):,} rows, {len(sample.calibration):,} calibrate the "
        f"confidence{tested}. They are not trained on."
    )
    kept_out = {row.key for row in (*aside, *test)}
    rows = [row for row in data.rows if not (row.random_sample and row.key in kept_out)]
    return replace(data, rows=rows), sample


def _spared(data: TrainingData, drawn: Sequence[Row]) -> list[Row]:
    """Return the drawn rows that training can do without, and that are unlike all it keeps."""
    total = len(data.rows)
    limit = min(max(min(total // 2, _SMALL_SAMPLE), total // FOLDS), MAX_SCORED)
    first = sorted(drawn, key=bucket_of)[:limit]
    # An agent that only these rows name would get no class.
    left = Counter(row.agent for row in data.rows) - Counter(row.agent for row in first)
    known = {*left, *(capability.name for capability in data.capabilities), OUT_OF_SCOPE}
    spare = [row for row in first if row.agent in known]
    chosen = set(map(id, spare))
    return unseen(spare, [row for row in data.rows if id(row) not in chosen])
