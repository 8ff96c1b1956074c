"""Commands that decide which model is in service."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Exit, Typer

from router_cli import judging
from router_cli import parameters as shared
from router_cli.terminal import Terminal, print_json, print_text
from training.evaluate import DEFAULT_TOLERANCE

app = Typer()


@app.command()
def compare(
    context: Context,
    old: shared.Model,
    new: shared.Model,
    logs: shared.Logs,
    more: shared.MoreLogs = None,
    must_pass: judging.MustPass = None,
    target_precision: judging.TargetPrecision = None,
    misroute_cost: judging.MisrouteCost = None,
    threshold: judging.Threshold = None,
    rules: judging.Rules = None,
    agents: judging.Agents = None,
    tolerance: judging.Tolerance = DEFAULT_TOLERANCE,
    retired: judging.Retired = None,
    fields: shared.Fields = None,
    labelled_by: shared.LabelledBy = "person",
    as_json: shared.Json = False,
) -> None:
    """Set two models side by side, on rows that neither trained on."""
    rows = shared.labelled(logs, more, shared.layout(fields, labelled_by))
    terms = judging.terms_of(context)

    from training.evaluate.gate import run_gate
    from training.tracking.sources import load

    verdict = run_gate(load(old), load(new), rows, Terminal(), terms)
    if as_json:
        print_json(verdict.to_dict())
    else:
        judging.print_verdict(verdict)


@app.command()
def promote(
    context: Context,
    logs: shared.Logs,
    model: Annotated[
        Path | None, Argument(help="A folder or a registered version. Default: the latest one.")
    ] = None,
    more: shared.MoreLogs = None,
    must_pass: judging.MustPass = None,
    target_precision: judging.TargetPrecision = None,
    misroute_cost: judging.MisrouteCost = None,
    threshold: judging.Threshold = None,
    rules: judging.Rules = None,
    agents: judging.Agents = None,
    tolerance: judging.Tolerance = DEFAULT_TOLERANCE,
    retired: judging.Retired = None,
    fields: shared.Fields = None,
    labelled_by: shared.LabelledBy = "person",
    as_json: shared.Json = False,
) -> None:
    """Make a model the champion, if it passes the gate. Exits with 1 if it does not."""
    rows = shared.labelled(logs, more, shared.layout(fields, labelled_by))
    terms = judging.terms_of(context)

    from training.tracking.promotion import promote as promote_model

    result = promote_model(model, rows, terms, Terminal())
    verdict, champion = result.verdict, result.champion
    if as_json:
        print_json(verdict.to_dict() | {"previous": result.previous, "champion": champion})
    else:
        judging.print_verdict(verdict)
        print_text(f"Version {champion} is the champion." if verdict.passed else "Not promoted.")
    raise Exit(0 if verdict.passed else 1)


@app.command()
def rollback() -> None:
    """Give the alias `champion` back to the version that had it before."""
    from training.tracking.registry import registry

    with registry() as models:
        undone, champion = models.roll_back()
    print_text(f"Version {champion} is the champion again, in place of version {undone}.")
