"""The figures of one trained case, on its test or validation rows."""

import random
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import mean

from benchmarks.cases import CASES, bundle_of, lines_of, rows_of
from router_model import Router
from router_model.bundle.reader import read_bundle
from training.evaluate.metrics import metrics_of
from training.evaluate.outcomes import Outcome, outcomes_of


def measure(
    name: str, data: Path, model: Path, split: str, promises: Sequence[dict] = ()
) -> dict[str, float]:
    bundle = read_bundle(model)
    file = data / CASES[name].folder / f"{split}.jsonl"
    lines = lines_of(file)
    outcomes = list(outcomes_of(bundle, rows_of(file)))
    figures = metrics_of(outcomes) | dict(_promised(outcomes, promises))
    if "switch" in lines[0]:
        pairs = zip(outcomes, lines, strict=True)
        figures["switch_accuracy"] = mean(at.right for at, line in pairs if line["switch"])
    if name == "massive_zh_2000":
        english = outcomes_of(bundle, rows_of(data / "massive_en" / file.name))
        figures["english_accuracy"] = mean(at.right for at in english)
    if name == "toole" and split == "test":
        figures |= _two_agents(Router(bundle), lines_of(file.with_name("test_two_agents.jsonl")))
    if name == "toole" and split == "validation":
        joined = _two_agents(Router(bundle), _joined(lines))
        figures["gain_on_joined_rows"] = joined["gain_from_splitting"]
    if name == "clinc150":
        router = Router(bundle)
        parts = (router.route(at.row.text, split=True).parts for at in outcomes)
        figures["wrongly_split"] = mean(len(found) > 1 for found in parts)
    if name == "clinc150_files":
        reduced = {agent.name for agent in bundle.agents if not agent.rows}
        rest = [at for at in outcomes if at.in_scope and at.label not in reduced]
        full = outcomes_of(read_bundle(bundle_of("clinc150")), [r.row for r in rest])
        figures["file_accuracy"] = mean(at.right for at in outcomes if at.label in reduced)
        figures["loss_on_rest"] = mean(at.right for at in full) - mean(at.right for at in rest)
    return {figure: float(value) for figure, value in figures.items() if value is not None}


def _promised(outcomes: Sequence[Outcome], promises: Sequence[dict]) -> Iterator[tuple[str, float]]:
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


def _joined(lines: list[dict]) -> list[dict]:
    """The set's two-agent rows are all test rows, so tuning has two validation rows in a line."""
    shuffled = random.Random(0).sample(lines, len(lines))
    return [
        {"text": f"{first['text']} {second['text']}", "agents": [first["agent"], second["agent"]]}
        for first, second in zip(shuffled[::2], shuffled[1::2], strict=False)
        if first["agent"] != second["agent"]
    ]
