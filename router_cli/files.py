"""Commands that look at a user's files."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from router_cli.parameters import (
    Agents,
    Encoder,
    Fields,
    Json,
    Logs,
    MoreLogs,
    Rules,
    all_logs,
    labelled,
)
from router_cli.terminal import Terminal, print_json, print_table, print_text, write_file

_SKIPPED_LISTED = 1000


def init(folder: Annotated[Path, Argument(help="Where to put it.")]) -> None:
    """Copy the example workspace, with its DVC pipeline."""
    from training.data.workspace import create_workspace

    package = Path(__file__).parent
    if (package / "example").is_dir():
        create_workspace(folder, package / "example", package / "pipeline")
    else:  # an editable install, which reads the checkout
        create_workspace(folder, package.parent / "data", package.parent)
    print_text(
        f"Made {folder}. In it, run:\n  reach-router train --logs logs --agents agents "
        "--rules rules.yaml --test test --out model"
    )


def check(
    more: MoreLogs = None,
    logs: Logs = None,
    agents: Agents = None,
    rules: Rules = None,
    fields: Fields = None,
    as_json: Json = False,
) -> None:
    """Say what was read from the logs, what was skipped, and what looks wrong."""
    from training.data.inputs import read_material

    warnings: list[str] = []
    material, log = read_material(
        all_logs(logs, more), agents, rules, warnings.append, fields or ()
    )
    terminal = Terminal()
    for warning in warnings:
        terminal.warn(warning)
    described = [capability.name for capability in material.capabilities]
    if as_json:
        print_json(
            {
                "rows": len(log.rows),
                "skipped": len(log.skipped),
                "agents": dict(sorted(log.counts.items())),
                "capability_files": sorted(described),
                "files": log.files,
                "skipped_rows": [asdict(row) for row in log.skipped[:_SKIPPED_LISTED]],
                "warnings": warnings,
            }
        )
        return
    print_text(f"Usable rows: {len(log.rows):,}. Skipped: {len(log.skipped):,}.")
    counts = log.counts
    print_table(
        ("agent", "rows", "capability file"),
        [(n, counts[n], "yes" if n in described else "") for n in sorted({*counts, *described})],
    )


def prepare(
    out: Annotated[Path, Option(help="The JSON Lines file to write.")],
    more: MoreLogs = None,
    logs: Logs = None,
    fields: Fields = None,
) -> None:
    """Gather the usable rows of logs in any format into one clean file."""
    from router_model import InputError

    sources = all_logs(logs, more)
    if any(out.resolve().is_relative_to(source.resolve()) for source in sources):
        raise InputError(f"{out}: lies among the logs that it is made from. Choose another --out.")
    rows = labelled(logs, more, fields)
    write_file(out, "".join(f"{row.to_json()}\n" for row in rows))
    print_text(f"Wrote {len(rows):,} rows to {out}.")


def audit(
    logs: Logs,
    more: MoreLogs = None,
    top: Annotated[
        int | None, Option(min=1, help="List this many rows. By default, those likelier wrong.")
    ] = None,
    encoder: Encoder = None,
    fields: Fields = None,
    as_json: Json = False,
) -> None:
    """List the rows that are probably mislabelled, with the likely label."""
    rows = labelled(logs, more, fields)

    from training.evaluate.audit import audit as suspects_among

    ranked = suspects_among(rows, encoder, Terminal())
    listed = ranked[:top] if top else [suspect for suspect in ranked if suspect.suspicion > 0]
    if as_json:
        print_json({"rows": len(ranked), "suspects": [suspect.to_dict() for suspect in listed]})
        return
    print_text(f"{len(listed):,} of {len(ranked):,} rows to check, the most suspect first.")
    if listed:
        print_table(
            ("place", "request", "label", "likely label", "chance"),
            [
                (
                    at.row.place,
                    at.row.text[:200],
                    at.row.agent,
                    at.likely,
                    f"{at.likely_chance:.2f}",
                )
                for at in listed
            ],
        )
