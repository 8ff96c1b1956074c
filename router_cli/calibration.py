"""The command that fits a model's confidence to real traffic."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from router_cli import parameters as shared
from router_cli.terminal import Terminal, print_json, print_table

app = Typer()

_MEANINGS = {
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
    target_precision: Annotated[
        float | None,
        Option(help="Pick the lowest threshold that gives this precision. Default: the model's."),
    ] = None,
    misroute_cost: Annotated[
        float | None,
        Option(help="How many fallbacks one wrong agent is worth. Default: the model's."),
    ] = None,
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
        rows = [row.with_context(bundle.context_fields) for row in rows]
        figures = asdict(recalibrate(folder, bundle, rows, options, out, terminal))
    terminal.say(f"Wrote the model to {out}.")
    if as_json:
        print_json(figures)
    else:
        lines = [
            (name, f"{value:,}" if name == "rows" else f"{value:.3f}", _MEANINGS[name])
            for name, value in figures.items()
            if value is not None
        ]
        print_table(("figure", "value", ""), lines)
