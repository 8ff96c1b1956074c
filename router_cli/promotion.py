"""Commands that decide which model is in service."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option, Typer

from router_cli import parameters as shared
from router_cli.terminal import Terminal, print_json, print_table, print_text
from training.evaluate import DEFAULT_TOLERANCE

if TYPE_CHECKING:
    from training.evaluate.comparison import Comparison
    from training.evaluate.gate import GateResult

_Tolerance = Annotated[float, Option(help="The fall in accuracy that the gate puts down to noise.")]
_Retired = Annotated[
    list[str] | None, Option("--retire", help="An agent that is meant to be gone. May repeat.")
]
_MAX_CHANGES_LISTED = 30

app = Typer()


@app.command()
def compare(
    old: shared.Model,
    new: shared.Model,
    logs: shared.Logs,
    more: shared.MoreLogs = None,
    tolerance: _Tolerance = DEFAULT_TOLERANCE,
    retired: _Retired = None,
    fields: shared.Fields = None,
    as_json: shared.Json = False,
) -> None:
    """Set two models side by side, on rows that neither trained on."""
    rows = shared.labelled(logs, more, fields)

    from training.evaluate.gate import run_gate
    from training.tracking.sources import load

    verdict = run_gate(load(old), load(new), rows, Terminal(), tolerance, retired or ())
    if as_json:
        print_json(verdict.to_dict())
    else:
        _print_verdict(verdict)


@app.command()
def promote(
    logs: shared.Logs,
    model: Annotated[Path, Argument(help="A model's folder, or a registered version.")] = Path(
        "models:/reach-router/latest"
    ),
    more: shared.MoreLogs = None,
    tolerance: _Tolerance = DEFAULT_TOLERANCE,
    retired: _Retired = None,
    fields: shared.Fields = None,
    as_json: shared.Json = False,
) -> None:
    """Make a model the champion, if it passes the gate. Exits with 1 if it does not."""
    rows = shared.labelled(logs, more, fields)

    from training.tracking.promotion import promote as promote_model

    result = promote_model(model, rows, Terminal(), tolerance, retired or ())
    verdict, champion = result.verdict, result.champion
    if as_json:
        print_json(verdict.to_dict() | {"previous": result.previous, "champion": champion})
    else:
        _print_verdict(verdict)
        print_text(f"Version {champion} is the champion." if verdict.passed else "Not promoted.")
    raise Exit(0 if verdict.passed else 1)


@app.command()
def rollback() -> None:
    """Give the alias `champion` back to the version that had it before."""
    from training.tracking.registry import registry

    with registry() as models:
        undone, champion = models.roll_back()
    print_text(f"Version {champion} is the champion again, in place of version {undone}.")


def _print_verdict(verdict: "GateResult") -> None:
    if verdict.comparison:
        _print_comparison(verdict.comparison)
    print_text(verdict.headline)
    for objection in verdict.objections:
        print_text(f"- {objection}")


def _print_comparison(found: "Comparison") -> None:
    from training.evaluate.display import points, shown

    print_text(f"{found.old_version} against {found.new_version}, on {found.rows:,} rows.")
    figures = []
    for figure in found.figures:
        old, new = (shown("", right / figure.rows) for right in (figure.old, figure.new))
        figures.append((figure.name, old, new, points(figure.change), points(*figure.interval)))
    for name in ("coverage", "routed_precision", "calibration_error"):
        old, new = (shown(name, side[name]) for side in (found.old_metrics, found.new_metrics))
        figures.append((name, old, new, "", ""))
    print_table(("figure", "old", "new", "points", "95% interval"), figures)
    if found.worse_agents:
        print()
        worse = [(agent.name, agent.rows, agent.old, agent.new) for agent in found.worse_agents]
        print_table(("got worse", "rows", "right before", "right now"), worse)
    if found.changes:
        print_text(f"\nRequests that changed agent: {len(found.changes):,}. --json lists all.")
        changes = [
            (row.effect, row.text[:200], row.label, row.old_agent or "-", row.new_agent or "-")
            for row in found.changes[:_MAX_CHANGES_LISTED]
        ]
        print_table(("", "request", "label", "old", "new"), changes)
    print()
