"""Arguments and options that several commands share."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from router_cli.terminal import Terminal

if TYPE_CHECKING:
    from training.data.rows import Layout, Row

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
    Option("--field", help="Where a column such as text or agent lies: text=input.query."),
]
LabelledBy = Annotated[
    Literal["person", "model"],
    Option(help="Who chose the agents in --logs. With model: the router that you use today."),
]
ContextFields = Annotated[
    list[str] | None,
    Option("--context", help="A column, or a field of `context`, to learn from. May repeat."),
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


def layout(
    fields: Fields, labelled_by: str = "person", context_fields: Sequence[str] | None = None
) -> "Layout":
    from training.data.rows import Layout

    names = (name.strip().removeprefix("context.") for name in context_fields or ())
    return Layout(fields or (), labelled_by == "model", tuple(dict.fromkeys(names)))


def labelled(logs: list[Path] | None, more: list[Path] | None, layout: "Layout") -> "list[Row]":
    from training.data.inputs import read_labelled

    return read_labelled(all_logs(logs, more), Terminal().warn, layout)
