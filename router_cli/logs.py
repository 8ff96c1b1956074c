"""Commands that prepare logs for training."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from router_cli import parameters as shared
from router_cli.terminal import print_json, print_table, print_text, terminal


def init(folder: Annotated[Path, Argument(help="Where to put it.")]) -> None:
    """Copy the example workspace, with its DVC pipeline."""
    from training.data.output import create_workspace

    package = Path(__file__).parent
    if (package / "example").is_dir():
        create_workspace(folder, package / "example", package / "pipeline")
    else:  # an editable install, which reads the checkout
        create_workspace(folder, package.parent / "data", package.parent)
    print_text(
        f"The example is in {folder.resolve()}. There, run:\n"
        "  reach-router train --logs logs --agents agents --rules rules.yaml --test test "
        "--out model"
    )


def check(
    logs: shared.TrainingLogs,
    agents: shared.Agents = None,
    rules: shared.Rules = None,
    as_json: shared.Json = False,
) -> None:
    """Say what was read from the logs, what was skipped, and what looks wrong."""
    from training.data.inputs import read_training_data
    from training.data.summary import agent_table, next_steps

    warnings: list[str] = []
    _, summary = read_training_data(logs.paths, agents, rules, warnings.append, logs.options)
    for warning in warnings:
        terminal.warn(warning)
    steps = list(next_steps(summary, logs.paths, agents, rules, logs.options))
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


def prepare(
    logs: shared.TrainingLogs, out: Annotated[Path, Option(help="The JSON Lines file to write.")]
) -> None:
    """Gather the usable rows of logs in any format into one clean file."""
    from training.data.inputs import read_usable
    from training.data.output import check_output, write_rows

    check_output(out, logs.paths)
    rows = read_usable(logs.paths, terminal.warn, logs.options)
    write_rows(out, rows)
    print_text(f"Wrote {len(rows):,} rows to {out}.")


def audit(
    logs: shared.TrainingLogs,
    top: Annotated[
        int | None, Option(min=1, help="List this many rows. By default, those likelier wrong.")
    ] = None,
    encoder: shared.Encoder = None,
    as_json: shared.Json = False,
) -> None:
    """List the rows that are probably mislabelled, with the likely label."""
    from training.data.inputs import read_usable

    rows = read_usable(logs.paths, terminal.warn, logs.options)

    from training.evaluate.audit import audit as rank_suspects

    ranked = rank_suspects(rows, encoder, terminal)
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


def label(
    agents: Annotated[Path, Option(help="A capability file, or a folder of them.")],
    llm: Annotated[str, Option(help="An OpenAI-compatible URL, as http://localhost:11434/v1.")],
    llm_model: Annotated[str, Option(help="The name of the model there.")],
    logs: shared.TrainingLogs,
    out: Annotated[
        Path | None, Option(help="The JSON Lines file to add rows to. By default, standard output.")
    ] = None,
    llm_key_env: shared.LlmKeyEnv = None,
    llm_extra_body: shared.LlmExtraBody = None,
    mask: Annotated[
        bool, Option("--mask", help="Send no phone numbers, e-mail addresses or ID numbers.")
    ] = False,
    examples: Annotated[
        int, Option(min=0, max=200, help="Write this many examples for each agent that has none.")
    ] = 0,
    limit: Annotated[int | None, Option(min=1, help="Label only the first rows, to try.")] = None,
    concurrency: Annotated[int, Option(min=1, max=64, help="Requests in flight at once.")] = 4,
    max_tokens: Annotated[int, Option(min=1, help="The longest reply, with its reasoning.")] = 2048,
    cache: Annotated[
        Path, Option(help="Where answers are kept, so that a new run goes on from them.")
    ] = Path("label-cache.db"),
    rules: shared.Rules = None,
) -> None:
    """Have your own language model label requests, from the capability files."""
    from router_model.llm.client import endpoint_of
    from training.data.output import check_output, write_rows
    from training.label import job

    endpoint = endpoint_of(llm, llm_model, llm_key_env, llm_extra_body)
    if out:
        check_output(out, logs.paths)
    backlog = job.read_backlog(logs.paths, agents, rules, out, terminal.warn, logs.options)
    options = job.LabelOptions(cache, mask, limit, examples, concurrency, max_tokens)
    rows = job.label(backlog, endpoint, options, terminal)
    if out:
        write_rows(out, rows, append=True)
        terminal.info(f"Added {len(rows):,} model-labelled rows to {out}.")
    else:
        sys.stdout.writelines(f"{row.to_json()}\n" for row in rows)
