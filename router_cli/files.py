"""Commands that look at a user's files."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from router_cli import parameters as shared
from router_cli.terminal import Terminal, print_json, print_table, print_text

app = Typer()


@app.command()
def init(folder: Annotated[Path, Argument(help="Where to put it.")]) -> None:
    """Copy the example workspace, with its DVC pipeline."""
    from training.data.output import create_workspace

    package = Path(__file__).parent
    if (package / "example").is_dir():
        create_workspace(folder, package / "example", package / "pipeline")
    else:  # an editable install, which reads the checkout
        create_workspace(folder, package.parent / "data", package.parent)
    print_text(
        f"Made {folder}. In it, run:\n  reach-router train --logs logs --agents agents "
        "--rules rules.yaml --test test --out model"
    )


@app.command()
def check(
    more: shared.MoreLogs = None,
    logs: shared.Logs = None,
    agents: shared.Agents = None,
    rules: shared.Rules = None,
    fields: shared.Fields = None,
    labelled_by: shared.LabelledBy = "person",
    context_fields: shared.ContextFields = None,
    as_json: shared.Json = False,
) -> None:
    """Say what was read from the logs, what was skipped, and what looks wrong."""
    from training.data.inputs import read_training_data
    from training.data.summary import agent_table, next_steps

    warnings: list[str] = []
    paths, layout = shared.all_logs(logs, more), shared.layout(fields, labelled_by, context_fields)
    _, summary = read_training_data(paths, agents, rules, warnings.append, layout)
    terminal = Terminal()
    for warning in warnings:
        terminal.warn(warning)
    steps = list(next_steps(summary, paths, agents, rules, layout))
    if as_json:
        print_json(summary | {"warnings": warnings, "next_steps": steps})
        return
    print_text(f"Usable rows: {summary['rows']:,}. Skipped: {summary['skipped']:,}.")
    for file, encoding in summary["encodings"].items():
        if encoding != "UTF-8":
            print_text(f"{file} was read as {encoding}. If that is wrong, save it as UTF-8.")
    if table := list(agent_table(summary)):
        print_table(("agent", "rows", "different requests", "capability file", ""), table)
    if summary["label_sources"]:
        print_text("")
        print_table(("labels from", "rows"), summary["label_sources"].items())
    if steps:
        print_text("\n" + "\n".join(steps))


@app.command()
def prepare(
    out: Annotated[Path, Option(help="The JSON Lines file to write.")],
    more: shared.MoreLogs = None,
    logs: shared.Logs = None,
    fields: shared.Fields = None,
    labelled_by: shared.LabelledBy = "person",
    context_fields: shared.ContextFields = None,
) -> None:
    """Gather the usable rows of logs in any format into one clean file."""
    from training.data.inputs import read_usable
    from training.data.output import check_output, write_rows

    sources = shared.all_logs(logs, more)
    check_output(out, sources)
    rows = read_usable(sources, Terminal().warn, shared.layout(fields, labelled_by, context_fields))
    write_rows(out, rows)
    print_text(f"Wrote {len(rows):,} rows to {out}.")


@app.command()
def audit(
    logs: shared.Logs,
    more: shared.MoreLogs = None,
    top: Annotated[
        int | None, Option(min=1, help="List this many rows. By default, those likelier wrong.")
    ] = None,
    encoder: shared.Encoder = None,
    fields: shared.Fields = None,
    labelled_by: shared.LabelledBy = "person",
    context_fields: shared.ContextFields = None,
    as_json: shared.Json = False,
) -> None:
    """List the rows that are probably mislabelled, with the likely label."""
    from training.data.inputs import read_usable

    rows = read_usable(
        shared.all_logs(logs, more),
        Terminal().warn,
        shared.layout(fields, labelled_by, context_fields),
    )

    from training.evaluate.audit import audit as rank_suspects

    ranked = rank_suspects(rows, encoder, Terminal())
    listed = ranked[:top] if top else [suspect for suspect in ranked if suspect.suspicion > 0]
    if as_json:
        print_json({"rows": len(ranked), "suspects": [suspect.to_dict() for suspect in listed]})
        return
    print_text(f"{len(listed):,} of {len(ranked):,} rows to check, the most suspect first.")
    table = []
    for suspect in listed:
        row, probability = suspect.row, f"{suspect.likely_probability:.2f}"
        table.append((row.place, row.text[:200], row.agent, suspect.likely, probability))
    if table:
        print_table(("place", "request", "label", "likely label", "chance"), table)
