"""Platt scaling of a model's probabilities, fitted to a random sample of real traffic."""

from dataclasses import dataclass

from router_model.model.arrays import Floats, logit, sigmoid

KEEPS_ORDER = 1e-6  # the least by which the first agent leads the second


@dataclass(frozen=True)
class Scaling:
    slope: float
    intercept: float

    def __call__(self, probability: float) -> float:
        return sigmoid(self.slope * logit(probability) + self.intercept)


@dataclass(frozen=True)
class TrafficCalibration:
    """The confidence's two factors are scaled apart, so that a fallback's reason is true too."""

    in_scope: Scaling  # of the probability that any agent fits
    first_agent: Scaling  # of the probability that it is then the first one
    out_of_scope_share: float
    fingerprints: tuple[int, ...]  # of the sample's rows, which can no longer judge the model

    @property
    def rows(self) -> int:
        return len(self.fingerprints)

    def applied(self, probabilities: Floats) -> Floats:
        """Keep the ranking. A request that the model cannot read at all stays at 0."""
        if not (total := float(probabilities.sum())):
            return probabilities
        first = int(probabilities.argmax())
        others = probabilities.copy()
        others[first] = 0
        others /= others.sum() or 1
        second = float(others.max())
        share = self.first_agent(float(probabilities[first]) / total)
        share = max(share, second / (1 + second) + KEEPS_ORDER)
        in_scope = self.in_scope(total)
        others *= in_scope * (1 - share)
        others[first] = in_scope * share
        return others
