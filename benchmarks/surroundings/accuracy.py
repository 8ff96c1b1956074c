"""How often a request that is routed right alone is still right in each kind of surrounding."""

from statistics import mean

from benchmarks.surroundings.requests import KINDS, KINDS_APART, Sample, surround
from router_model import Decision, Router
from training.evaluate.metrics import calibration_error, reliability


def surrounded_figures(router: Router, sample: Sample, rows: int) -> dict[str, float]:
    """Shares count the rows that are right when bare. Calibration counts every row."""
    figures, pooled = {}, []
    for kind in KINDS | KINDS_APART:
        counted = []
        for example, body in surround(sample, kind, rows):
            decision = router.route(body)
            if kind in KINDS:
                firsts = [one.agent for one in decision.candidates[:1]]
                pooled.append((decision.confidence, firsts == [example.agent]))
            if _by_model(router.route(example.text)) == example.agent:
                counted.append((_by_model(decision), example.agent))
        figures[f"{kind}_right"] = mean(found == agent for found, agent in counted)
        figures[f"{kind}_wrong"] = mean(found not in (agent, None) for found, agent in counted)
    for figure in ("right", "wrong"):
        figures[f"mean_{figure}"] = mean(figures[f"{kind}_{figure}"] for kind in KINDS)
    return figures | {"calibration_error": calibration_error(reliability(pooled))}


def _by_model(decision: Decision) -> str | None:
    return decision.agent if decision.source == "model" else None
