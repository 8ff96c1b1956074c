"""Arguments and options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from router_cli.terminal import Terminal

if TYPE_CHECKING:
    from training.data.rows import Row

Model = Annotated[
    Path, Argument(help="The folder that `train --out` wrote, or models:/NAME@ALIAS.")
]
Logs = Annotated[
    list[Path] | None, Option("--logs", help="A file or folder of labelled requests. May repeat.")
]
# A shell turns `--logs *.csv` into one option and many bare arguments.
MoreLogs = Annotated[list[Path] | None, Argument(hidden=True, metavar="")]
Fields = Annotated[
    list[str] | None,
    Option("--field", help="Where text, agent or session_id lies, as in text=input.query."),
]
Encoder = Annotated[
    str | None, Option(help="A Hugging Face model or a folder. By default, by language.")
]
Agents = Annotated[Path | None, Option(help="A capability file, or a folder of them.")]
Rules = Annotated[Path | None, Option(help="A rules file.")]
Threshold = Annotated[float | None, Option(help="The confidence from which the model decides.")]
Report = Annotated[Path | None, Option(help="Also write report.html to this file.")]
NoAuth = Annotated[
    bool, Option("--no-auth", help="Allow an outside address although no key is set.")
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]


def all_logs(logs: list[Path] | None, more: list[Path] | None) -> list[Path]:
    return [*(logs or ()), *(more or ())]


def labelled(logs: list[Path] | None, more: list[Path] | None, fields: Fields) -> "list[Row]":
    from training.data.inputs import read_labelled

    return read_labelled(all_logs(logs, more), Terminal().warn, fields or ())
