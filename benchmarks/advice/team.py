"""A small team's data, cut from one set's training file, and a model trained on it."""

import random
from dataclasses import dataclass, replace
from pathlib import Path

from benchmarks.cases import rows_of
from router_model.agents.capabilities import OUT_OF_SCOPE
from router_model.bundle.contents import Bundle
from training.data.inputs import TrainingData
from training.data.rows import Row
from training.options import Options
from training.pipeline.train import train
from training.progress import Progress

_AGENTS = 14
_LOGGED = (3, 16)  # rows an agent, at least and at most
_VALIDATION, _READ, _MEASURED = 4, 20, 35  # rows an agent
_LEAST_ROWS = 100
_OUT_OF_SCOPE = 0.2  # for each in-scope row


@dataclass(frozen=True)
class Team:
    """No two of the lists share a request."""

    logs: list[Row]
    validation: list[Row]
    read: list[Row]  # what the advice is drawn from
    measured: list[Row]  # what it is judged on
    unlabelled: list[Row]  # what the team can go on to label

    def trained(self, more: list[Row], scratch: Path) -> Bundle:
        data = TrainingData(self.logs + more, validation=self.validation)
        return train(data, Options(fast_path=False), scratch / "model", Progress()).bundle


def team_of(folder: Path, rng: random.Random) -> Team:
    """The rows of the agents that the team does not have are out of scope: near misses."""
    by_agent: dict[str, list[Row]] = {}
    rows = list({row.key: row for row in rows_of(folder / "train.jsonl")}.values())
    for row in rng.sample(rows, len(rows)):
        by_agent.setdefault(row.agent, []).append(row)
    agents = rng.sample(
        sorted(a for a, own in by_agent.items() if len(own) >= _LEAST_ROWS), _AGENTS
    )
    team = Team([], [], [], [], [])
    parts = (team.logs, team.validation, team.read, team.measured)
    for agent in agents:
        sizes = (rng.randint(*_LOGGED), _VALIDATION, _READ, _MEASURED)
        own = by_agent[agent][:_LEAST_ROWS]
        for part, size in zip(parts, sizes, strict=True):
            part += [own.pop() for _ in range(size)]
        team.unlabelled.extend(own)
    outside = [replace(row, agent=OUT_OF_SCOPE) for row in rows if row.agent not in agents]
    rng.shuffle(outside)
    for part in (team.read, team.measured, team.unlabelled):
        part += [outside.pop() for _ in range(round(_OUT_OF_SCOPE * len(part)))]
    rng.shuffle(team.unlabelled)
    return team
