"""The options of `evaluate`, `compare` and `promote`, and how they print the gate's verdict."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Context, Option

from router_cli.parameters import labelled, layout
from router_cli.terminal import Terminal, print_table, print_text

if TYPE_CHECKING:
    from training.evaluate.comparison import Comparison
    from training.evaluate.gate import GateResult
    from training.evaluate.terms import Terms

MustPass = Annotated[
    list[Path] | None, Option(help="Labelled requests that may never go wrong. May repeat.")
]
TargetPrecision = Annotated[
    float | None, Option(help="The precision to hold. Default: the champion's; 0 for none.")
]
MisrouteCost = Annotated[
    float | None,
    Option(
        help="How many fallbacks one wrong agent is worth. Default: the champion's; 0 for none."
    ),
]
Threshold = Annotated[float | None, Option(help="Judge at this threshold, not the model's own.")]
Rules = Annotated[Path | None, Option(help="Judge with these rules, not the model's own.")]
Agents = Annotated[
    Path | None, Option(help="Today's capability files, if agents have changed since training.")
]
Tolerance = Annotated[float, Option(help="The fall in accuracy that the gate puts down to noise.")]
Retired = Annotated[
    list[str] | None, Option("--retire", help="An agent that is meant to be gone. May repeat.")
]
_MAX_CHANGES_LISTED = 30


def terms_of(context: Context) -> "Terms":
    """Read the command's parameters, which are named like the annotations above."""
    from router_model import load_rules
    from router_model.agents.capabilities import load_capabilities
    from router_model.bundle.contents import Goal
    from training.evaluate.terms import Terms

    given = context.params
    agents, must_pass = given["agents"], list(map(Path, given["must_pass"] or ()))
    return Terms(
        threshold=given["threshold"],
        rules=load_rules(given["rules"]) if given["rules"] else None,
        capabilities=load_capabilities(Path(agents), Terminal().warn) if agents else (),
        asked=Goal(given["target_precision"], given["misroute_cost"]),
        must_pass=labelled(must_pass, None, layout(given["fields"])) if must_pass else (),
        tolerance=given["tolerance"],
        retired=given["retired"] or (),
    )


def print_verdict(verdict: "GateResult") -> None:
    if verdict.comparison and verdict.comparison.rows:
        _print_comparison(verdict.comparison)
    for line in verdict.lines:
        print_text(line)


def _print_comparison(found: "Comparison") -> None:
    from training.evaluate.display import shown, shown_change

    print_text(f"{found.old_version} against {found.new_version}, on {found.rows:,} rows.")
    figures = []
    for name, figure in found.figures.items():
        change = shown_change(name, figure.change), shown_change(name, *figure.interval)
        figures.append((name, shown(name, figure.old), shown(name, figure.new), *change))
    for name in ("routed_precision", "coverage", "calibration_error"):
        old, new = (shown(name, side[name]) for side in (found.old_metrics, found.new_metrics))
        figures.append((name, old, new, "", ""))
    print_table(("figure", "old", "new", "change", "95% interval"), figures)
    if found.worse_agents:
        print()
        worse = [(agent.name, agent.rows, *agent.totals) for agent in found.worse_agents]
        print_table(("got worse", "rows", "right before", "right now"), worse)
    if found.changes:
        print_text(f"\nRequests that changed agent: {len(found.changes):,}. --json lists all.")
        changes = [
            (row.effect, row.text[:200], row.label, row.old_agent or "-", row.new_agent or "-")
            for row in found.changes[:_MAX_CHANGES_LISTED]
        ]
        print_table(("", "request", "label", "old", "new"), changes)
    print()
