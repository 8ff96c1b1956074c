"""How often the router is right, and how well it knows it, bare and in surroundings."""

import time
from collections import defaultdict
from collections.abc import Iterable
from statistics import mean

from sklearn.metrics import roc_auc_score

from benchmarks.surroundings.requests import KINDS, KINDS_APART, OUT_OF_SCOPE, Sample, surround
from benchmarks.surroundings.templates import Body
from router_model import Decision, Router
from training.evaluate.metrics import calibration_error, reliability

Answer = tuple[Decision, str]  # with the row's agent


def bare_figures(router: Router, sample: Sample) -> dict[str, float]:
    """On every row of the split."""
    answers = [(router.route(example.text), example.agent) for example in sample.examples]
    in_scope = [agent != OUT_OF_SCOPE for _, agent in answers]
    figures = {
        "accuracy": mean(
            _first_is_right(*answer) for answer in answers if answer[1] != OUT_OF_SCOPE
        ),
        "bare_calibration_error": _calibration_error(answers),
    }
    if not all(in_scope):
        confidences = [decision.confidence for decision, _ in answers]
        figures["out_of_scope_auroc"] = float(roc_auc_score(in_scope, confidences))
    return figures


def surrounded_figures(router: Router, sample: Sample, rows: int) -> dict[str, float]:
    """Shares count the rows that are right when bare. Calibration counts every row."""
    figures: dict[str, float] = {}
    pooled: list[Answer] = []
    seconds: defaultdict[str, list[float]] = defaultdict(list)

    def timed(body: Body, group: str) -> Decision:
        start = time.process_time()
        decision = router.route(body)
        seconds[group].append(time.process_time() - start)
        return decision

    for kind in KINDS | KINDS_APART:
        counted = []
        for example, body in surround(sample, kind, rows):
            group = "conversation" if len(body.get("messages", ())) > 1 else "surrounded"
            answer = timed(body, group if kind in KINDS else kind), example.agent
            if kind in KINDS:
                pooled.append(answer)
            if _routed_right(timed({"text": example.text}, "bare"), example.agent):
                counted.append(answer)
        if counted:
            figures[f"{kind}_right"] = mean(_routed_right(*answer) for answer in counted)
            figures[f"{kind}_wrong"] = mean(_routed_wrong(*answer) for answer in counted)
    # A mean over fewer kinds would pass for the mean over all of them.
    if all(f"{kind}_right" in figures for kind in KINDS):
        figures["mean_right"] = mean(figures[f"{kind}_right"] for kind in KINDS)
        figures["worst_right"] = min(figures[f"{kind}_right"] for kind in KINDS)
        figures["mean_wrong"] = mean(figures[f"{kind}_wrong"] for kind in KINDS)
    figures |= {f"{group}_ms": 1000 * mean(taken) for group, taken in seconds.items()}
    return figures | {"surrounded_calibration_error": _calibration_error(pooled)}


def surrounded_calibration_error(router: Router, sample: Sample, rows: int) -> float:
    return _calibration_error(
        (router.route(body), example.agent)
        for kind in KINDS
        for example, body in surround(sample, kind, rows)
    )


def _routed_right(decision: Decision, agent: str) -> bool:
    return decision.source == "model" and decision.agent == agent


def _routed_wrong(decision: Decision, agent: str) -> bool:
    return decision.source == "model" and decision.agent != agent


def _first_is_right(decision: Decision, agent: str) -> bool:
    return bool(decision.candidates) and decision.candidates[0].agent == agent


def _calibration_error(answers: Iterable[Answer]) -> float:
    pairs = [(decision.confidence, _first_is_right(decision, agent)) for decision, agent in answers]
    return calibration_error(reliability(pairs))
