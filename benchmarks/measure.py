"""The figures of one trained case, on its test rows."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import mean

from benchmarks.cases import CASES, rows_of
from router_model import Router
from router_model.bundle.reader import read_bundle
from training.evaluate.metrics import metrics_of
from training.evaluate.outcomes import Outcome, outcomes_of


def measure(name: str, data: Path, out: Path) -> dict[str, float]:
    bundle = read_bundle(out / "model")
    test = data / CASES[name].folder / "test.jsonl"
    outcomes = list(outcomes_of(bundle, rows_of(test)))
    training = json.loads((out / "training.json").read_text())
    figures = metrics_of(outcomes) | dict(_promised(outcomes, training.pop("promises"))) | training
    lines = _lines(test)
    if "switch" in lines[0]:
        pairs = zip(outcomes, lines, strict=True)
        figures["switch_accuracy"] = mean(at.right for at, line in pairs if line["switch"])
    if name == "massive_zh_2000":
        english = outcomes_of(bundle, rows_of(data / "massive_en" / "test.jsonl"))
        figures["english_accuracy"] = mean(at.right for at in english)
    if name == "toole":
        figures |= _two_agents(Router(bundle), _lines(test.with_name("test_two_agents.jsonl")))
    if name == "clinc150":
        router = Router(bundle)
        parts = (router.route(at.row.text, split=True).parts for at in outcomes)
        figures["wrongly_split"] = mean(len(found) > 1 for found in parts)
    if name == "clinc150_files":
        reduced = {agent.name for agent in bundle.agents if not agent.rows}
        rest = [at for at in outcomes if at.in_scope and at.label not in reduced]
        full = outcomes_of(
            read_bundle(out.with_name("clinc150-0") / "model"), [r.row for r in rest]
        )
        figures["file_accuracy"] = mean(at.right for at in outcomes if at.label in reduced)
        figures["loss_on_rest"] = mean(at.right for at in full) - mean(at.right for at in rest)
    return {figure: float(value) for figure, value in figures.items() if value is not None}


def _promised(outcomes: Sequence[Outcome], promises: list[dict]) -> Iterator[tuple[str, float]]:
    for promise in promises:
        routed = [at.right for at in outcomes if at.decision.confidence >= promise["threshold"]]
        yield f"precision_at_{promise['target']}", mean(routed) if routed else None
        yield f"coverage_at_{promise['target']}", len(routed) / len(outcomes)


def both_agents_found(router: Router, lines: list[dict], *, split: bool) -> float:
    """Among three agents: the first choice of each part, then those for the whole request."""
    found = []
    for line in lines:
        decision = router.route(line["text"], split=split)
        choices = [part.candidates[0] for part in decision.parts or ()]
        agents = dict.fromkeys(at.agent for at in (*choices, *decision.candidates))
        found.append(set(line["agents"]) <= set(list(agents)[:3]))
    return mean(found)


def _two_agents(router: Router, lines: list[dict]) -> dict[str, float]:
    plain, split = (both_agents_found(router, lines, split=choice) for choice in (False, True))
    return {"both_plain": plain, "both_split": split, "gain_from_splitting": split - plain}


def _lines(file: Path) -> list[dict]:
    return [json.loads(line) for line in file.read_bytes().splitlines()]
