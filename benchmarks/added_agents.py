"""Agents that are added to a trained model, beside the same agents trained from the same files.

python -m benchmarks.added_agents --data DATA [--only NAME] [--split validation]
"""

import argparse
import random
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import mean

from benchmarks.cases import WORK, rows_of
from router_model import Router
from router_model.agents.capabilities import OUT_OF_SCOPE, Capability
from router_model.bundle.contents import Bundle
from router_model.bundle.reader import read_bundle
from router_model.routing.overlay import Overlay
from training.data.inputs import TrainingData
from training.data.rows import Row

EXAMPLES = 10
CALIBRATION_ROWS = 5  # for each agent that has logs


@dataclass(frozen=True)
class Case:
    source: str
    added: int  # agents that have only a file
    logged: int  # agents that have logs. The set's other agents take no part.
    rows: int  # at most, for each of those


CASES = {
    "clinc150": Case("train.jsonl", added=10, logged=60, rows=20),
    "massive_zh": Case("train_2000.jsonl", added=3, logged=15, rows=100),
}


def inputs_of(name: str, data: Path) -> TrainingData:
    case, chance = CASES[name], random.Random(0)
    by_agent = defaultdict(list)
    for row in rows_of(data / name / case.source):
        by_agent[row.agent].append(row)
    shuffled = {
        agent: chance.sample(by_agent[agent], len(by_agent[agent]))
        for agent in chance.sample(sorted(by_agent), len(by_agent))
    }
    agents = list(shuffled)
    files = [
        Capability(agent, examples=tuple(row.text for row in shuffled[agent][:EXAMPLES]))
        for agent in agents[: case.added]
    ]
    logged = [shuffled[agent] for agent in agents[case.added :][: case.logged]]
    rows = [row for own in logged for row in own[CALIBRATION_ROWS:][: case.rows]]
    held_out = [row for own in logged for row in own[:CALIBRATION_ROWS]]
    return TrainingData(rows, files, validation=held_out)


def trained(folder: Path, data: TrainingData) -> Path:
    """Train with the default settings, unless an earlier run has."""
    if not folder.exists():
        from training.options import Options
        from training.pipeline.train import train
        from training.progress import Progress

        folder.parent.mkdir(parents=True, exist_ok=True)
        train(data, Options(), folder, Progress())
    return folder


def measured(bundle: Bundle, rows: list[Row], added: set[str]) -> dict[str, float]:
    """Return top-1, and the share that the model routes right, for the two groups of agents."""
    router, marks = Router(bundle), defaultdict(list)
    for row in rows:
        decision = router.route(row.text)
        if row.agent == OUT_OF_SCOPE:
            marks["out-of-scope rows refused"].append(decision.source != "model")
            continue
        group = "agents with a file" if row.agent in added else "other agents"
        marks[f"{group}: top-1"].append(decision.candidates[0].agent == row.agent)
        marks[f"{group}: routed right"].append(decision.agent == row.agent)
    return {name: mean(marks[name]) for name in sorted(marks)}


def compare(name: str, data: Path, split: str) -> Iterator[str]:
    inputs = inputs_of(name, data)
    logs, files = inputs.rows, inputs.capabilities
    added, folder = {file.name for file in files}, WORK / f"added-{name}"
    taking_part = {OUT_OF_SCOPE, *added, *(row.agent for row in logs)}
    rows = [row for row in rows_of(data / name / f"{split}.jsonl") if row.agent in taking_part]
    without = read_bundle(trained(folder / "without", replace(inputs, capabilities=[])))
    together = read_bundle(trained(folder / "with", inputs))
    before = measured(without, [row for row in rows if row.agent not in added], added)
    live = measured(Overlay(without).over(files), rows, added)
    for figure, value in measured(together, rows, added).items():
        earlier = f"{before[figure]:.1%}" if figure in before else ""
        yield f"| {name} | {figure} | {earlier} | {live[figure]:.1%} | {value:.1%} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--only", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--split", choices=["test", "validation"], default="test")
    options = parser.parse_args()
    print("| set | measure | before | added live | trained |\n|---|---|---|---|---|")
    for name in options.only:
        print(*compare(name, options.data, options.split), sep="\n", flush=True)


if __name__ == "__main__":
    main()
