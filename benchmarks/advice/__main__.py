"""Follow each kind of advice in the report, train again, and measure on other rows."""

import json
import random
import tempfile
from dataclasses import astuple
from pathlib import Path
from statistics import fmean

from benchmarks.advice.following import Follower, Trial
from benchmarks.advice.team import team_of
from benchmarks.cases import WORK
from benchmarks.suite import parser_for

SETS = ("banking77", "massive_en", "clinc150")
# What is measured, and whether more is better.
FIGURES = {
    "weak_agent": ("label more for a weak agent: `decision_accuracy`", True),
    "weak_agent_random": ("the same, against as many labels at random", True),
    "weak_agent_own": ("the same, on the weak agents' own rows", True),
    "out_of_scope": ("label out-of-scope requests: `decision_accuracy`", True),
    "out_of_scope_cost": ("the same: `cost`", False),
    "rule": ("remove a rule: `cost`", False),
    "threshold": ("move the threshold: `cost`", False),
    "precision": ("raise the threshold: how often the target is met", True),
}


def trials_of(folder: Path, seed: int, *, reuse: bool) -> list[Trial]:
    kept = WORK / f"advice-{folder.name}-{seed}.json"
    if not (reuse and kept.exists()):
        rng = random.Random(seed)
        with tempfile.TemporaryDirectory() as scratch:
            trials = Follower(team_of(folder, rng), Path(scratch), rng).trials()
        kept.write_text(json.dumps(list(map(astuple, trials))))
    return [Trial(*fields) for fields in json.loads(kept.read_text())]


def main() -> None:
    parser = parser_for(__doc__, SETS)
    parser.add_argument("--seeds", type=int, default=2, help="teams to cut from each set")
    asked = parser.parse_args()
    WORK.mkdir(exist_ok=True)
    teams = [(asked.data / name, seed) for seed in range(asked.seeds) for name in asked.only]
    trials = [trial for team in teams for trial in trials_of(*team, reuse=asked.reuse)]
    print("| advice | given | without | with | better | worse |\n|---|---|---|---|---|---|")
    for name, (title, more_is_better) in FIGURES.items():
        if not (own := [trial for trial in trials if trial.name == name]):
            print(f"| {title} | 0 | | | | |")
            continue
        before, after = fmean(one.before for one in own), fmean(one.after for one in own)
        rose = sum(one.after > one.before for one in own)
        fell = sum(one.after < one.before for one in own)
        shown = f"{before:.1%} | {after:.1%} | {rose} | {fell}"
        if not more_is_better:
            shown = f"{before:.3f} | {after:.3f} | {fell} | {rose}"
        print(f"| {title} | {len(own)} | {shown} |")


if __name__ == "__main__":
    main()
