"""Commands that calibrate and measure a model, and decide which one is in service."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Context, Exit, Option, Typer

from router_cli import parameters as shared
from router_cli.terminal import Terminal, print_json, print_table, print_text, write_file
from training.evaluate import DEFAULT_TOLERANCE

if TYPE_CHECKING:
    from training.evaluate.criteria import Criteria
    from training.evaluate.gate import GateResult
    from training.pipeline.runs import Result

app = Typer()

MustPass = Annotated[
    list[Path] | None, Option(help="Labelled requests that may never go wrong. May repeat.")
]
TargetPrecision = Annotated[
    float | None, Option(help="The precision to hold. Default: inherited; 0 for none.")
]
MisrouteCost = Annotated[
    float | None, Option(help="A wrong agent's worth in fallbacks. Default: inherited; 0 for none.")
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
_SAMPLE_FIGURES = {
    "rows": "in the sample, on which these figures were measured too",
    "out_of_scope_share": "of them fit no agent",
    "first_is_right": "have the right first candidate",
    "confidence_before": "on average, before this calibration",
    "confidence_after": "on average, after it",
    "threshold": "the confidence from which the model decides",
    "coverage": "the share that the model decides",
    "routed_precision": "how often it is then right",
}


@app.command()
def calibrate(
    model: shared.Model,
    logs: shared.Logs,
    out: Annotated[Path, Option(help="The folder to write the calibrated model to.")],
    more: shared.MoreLogs = None,
    threshold: shared.Threshold = None,
    target_precision: TargetPrecision = None,
    misroute_cost: MisrouteCost = None,
    fields: shared.Fields = None,
    labelled_by: shared.LabelledBy = "person",
    as_json: shared.Json = False,
) -> None:
    """Refit a model's confidence and threshold to a labelled random sample of traffic."""
    from training.options import Options
    from training.pipeline.recalibration import recalibrate
    from training.tracking.sources import opened

    options = Options(
        threshold=threshold, target_precision=target_precision, misroute_cost=misroute_cost
    )
    rows, terminal = shared.labelled(logs, more, shared.layout(fields, labelled_by)), Terminal()
    with opened(model) as (folder, bundle):
        figures = recalibrate(folder, bundle, rows, options, out, terminal)
    terminal.info(f"Wrote the model to {out}.")
    if as_json:
        print_json(figures)
    else:
        lines = [
            (name, f"{value:,}" if name == "rows" else f"{value:.3f}", _SAMPLE_FIGURES[name])
            for name, value in figures.items()
            if value is not None
        ]
        print_table(("figure", "value", ""), lines)


@app.command()
def evaluate(
    context: Context,
    model: shared.Model,
    logs: shared.Logs,
    more: shared.MoreLogs = None,
    must_pass: MustPass = None,
    target_precision: TargetPrecision = None,
    misroute_cost: MisrouteCost = None,
    threshold: Threshold = None,
    rules: Rules = None,
    agents: Agents = None,
    tolerance: Tolerance = DEFAULT_TOLERANCE,
    retired: Retired = None,
    fields: shared.Fields = None,
    labelled_by: shared.LabelledBy = "person",
    report: shared.Report = None,
    as_json: shared.Json = False,
) -> None:
    """Measure a model on labelled rows, and record the run in MLflow."""
    from training.data.inputs import read_usable

    files = files_of(shared.all_logs(logs, more), model=model, capabilities=agents, rules=rules)
    rows = read_usable(files["logs"], Terminal().warn, shared.layout(fields, labelled_by))
    criteria = _criteria(context)

    from training.pipeline.runs import evaluation_run
    from training.tracking.sources import load

    print_result(evaluation_run(load(model), rows, criteria, files, Terminal()), report, as_json)


@app.command()
def compare(
    context: Context,
    old: shared.Model,
    new: shared.Model,
    logs: shared.Logs,
    more: shared.MoreLogs = None,
    must_pass: MustPass = None,
    target_precision: TargetPrecision = None,
    misroute_cost: MisrouteCost = None,
    threshold: Threshold = None,
    rules: Rules = None,
    agents: Agents = None,
    tolerance: Tolerance = DEFAULT_TOLERANCE,
    retired: Retired = None,
    fields: shared.Fields = None,
    labelled_by: shared.LabelledBy = "person",
    as_json: shared.Json = False,
) -> None:
    """Set two models side by side, on rows that neither trained on."""
    rows = shared.labelled(logs, more, shared.layout(fields, labelled_by))
    criteria = _criteria(context)

    from training.evaluate.gate import run_gate
    from training.tracking.sources import load

    _print_gate(run_gate(load(old), load(new), rows, Terminal(), criteria), as_json)


@app.command()
def promote(
    context: Context,
    logs: shared.Logs,
    model: Annotated[
        Path | None, Argument(help="A folder or a registered version. Default: the latest one.")
    ] = None,
    more: shared.MoreLogs = None,
    must_pass: MustPass = None,
    target_precision: TargetPrecision = None,
    misroute_cost: MisrouteCost = None,
    threshold: Threshold = None,
    rules: Rules = None,
    agents: Agents = None,
    tolerance: Tolerance = DEFAULT_TOLERANCE,
    retired: Retired = None,
    fields: shared.Fields = None,
    labelled_by: shared.LabelledBy = "person",
    as_json: shared.Json = False,
) -> None:
    """Make a model the champion, if it passes the gate. Exits with 1 if it does not."""
    rows = shared.labelled(logs, more, shared.layout(fields, labelled_by))
    criteria = _criteria(context)

    from training.pipeline import runs

    done = runs.promote(model, rows, criteria, files_of(shared.all_logs(logs, more)), Terminal())
    _print_gate(done.gate, as_json, previous=done.previous, champion=done.champion)
    if not as_json:
        passed = f"Version {done.champion} is the champion."
        print_text(passed if done.gate.passed else "Not promoted.")
    raise Exit(0 if done.gate.passed else 1)


@app.command()
def rollback() -> None:
    """Give the alias `champion` back to the last version that had it and still exists."""
    from training.tracking.registry import registry

    with registry() as models:
        version = models.roll_back()
    print_text(f"Version {version} is the champion again.")


def files_of(logs: list[Path], **others: Path | None) -> dict[str, list[Path]]:
    return {"logs": logs} | {name: [path] for name, path in others.items() if path}


def print_result(result: "Result", page: Path | None, as_json: bool) -> None:
    from training.evaluate.metrics import MEANINGS, shown

    report = result.report
    if as_json:
        print_json(report.to_dict() | {"run_id": result.run_id})
    else:
        print_text(report.evaluation.basis)
        measured = [(name, value) for name, value in report.metrics.items() if value is not None]
        if figures := [(name, shown(name, value), MEANINGS[name]) for name, value in measured]:
            print_table(("figure", "value", ""), figures)
    if page:
        write_file(page, report.page)
    sys.stdout.flush()
    verdict = report.verdict.lines(report.headline) if report.verdict else [report.headline]
    for line in filter(None, [report.traffic_note, *verdict, result.way_to_report]):
        Terminal().info(line)


def _criteria(context: Context) -> "Criteria":
    """Read the command's parameters, which are named like the annotations above."""
    from router_model import load_rules
    from router_model.agents.capabilities import load_capabilities
    from router_model.bundle.contents import Goal
    from training.evaluate.criteria import Criteria

    given, layout = context.params, shared.layout(context.params["fields"])
    agents, must_pass = given["agents"], list(map(Path, given["must_pass"] or ()))
    return Criteria(
        threshold=given["threshold"],
        rules=load_rules(given["rules"]) if given["rules"] else None,
        capabilities=load_capabilities(Path(agents), Terminal().warn) if agents else (),
        goal=Goal(given["target_precision"], given["misroute_cost"]),
        must_pass=shared.labelled(must_pass, None, layout) if must_pass else (),
        tolerance=given["tolerance"],
        retired=given["retired"] or (),
    )


def _print_gate(gate: "GateResult", as_json: bool, **versions: str | None) -> None:
    if as_json:
        print_json(gate.to_dict() | versions)
        return
    if found := gate.comparison:
        print_text(f"{found.old_version} against {found.new_version}, on {found.rows:,} rows.")
        print_table(("figure", "old", "new", "change", "95% interval"), found.table())
        if worse := [(agent.name, agent.rows, *agent.totals) for agent in found.worse_agents]:
            print()
            print_table(("got worse", "rows", "right before", "right now"), worse)
        if changes := [
            (row.effect, row.text[:200], row.label, row.old_agent or "-", row.new_agent or "-")
            for row in found.changes[:_MAX_CHANGES_LISTED]
        ]:
            print_text(f"\nRequests that changed agent: {len(found.changes):,}. --json lists all.")
            print_table(("", "request", "label", "old", "new"), changes)
        print()
    print_text("\n".join(gate.lines()))
