"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Model = Annotated[Path, Argument(help="The folder that `train --out` wrote.")]
Logs = Annotated[
    list[Path] | None, Option("--logs", help="A file or folder of labelled requests. May repeat.")
]
# A shell turns `--logs *.csv` into one option and many bare arguments.
MoreLogs = Annotated[list[Path] | None, Argument(hidden=True, metavar="")]
Agents = Annotated[Path | None, Option(help="A capability file, or a folder of them.")]
Rules = Annotated[Path | None, Option(help="A rules file.")]
Threshold = Annotated[float | None, Option(help="The confidence from which the model decides.")]
Report = Annotated[Path | None, Option(help="Also write report.html to this file.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]


def all_logs(logs: list[Path] | None, more: list[Path] | None) -> list[Path]:
    return [*(logs or ()), *(more or ())]
