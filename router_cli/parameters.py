"""Arguments and options that several commands share."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass, replace
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

if TYPE_CHECKING:
    from training.data.readers.records import ReadOptions

Model = Annotated[
    Path, Argument(help="The folder that `train --out` wrote, or models:/NAME@ALIAS.")
]
Fields = Annotated[
    list[str] | None,
    Option("--field", help="Where a column such as text or agent lies: text=input.query."),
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
LlmKeyEnv = Annotated[
    str | None, Option(help="The variable that holds the key. By default, REACH_LLM_API_KEY.")
]
LlmExtraBody = Annotated[
    str | None, Option(help="""JSON to add to each call, as '{"enable_thinking": false}'.""")
]
_Logs = Annotated[list[Path] | None, Option(help="A file or folder of requests. May repeat.")]


@dataclass(frozen=True)
class Logs:
    """The logs of a command that takes a model, and how to read them."""

    logs: _Logs
    # A shell turns `--logs *.csv` into one option and many bare arguments.
    more: Annotated[list[Path] | None, Argument(hidden=True, metavar="LOGS")] = None
    fields: Fields = None
    labelled_by: Annotated[
        Literal["person", "model"],
        Option(help="Who chose the agents in --logs. With model: the router that you use today."),
    ] = "person"

    @property
    def paths(self) -> list[Path]:
        return [*(self.logs or ()), *(self.more or ())]

    @property
    def options(self) -> "ReadOptions":
        from training.data.readers.records import ReadOptions

        return ReadOptions(self.fields or (), self.labelled_by == "model")


@dataclass(frozen=True)
class TrainingLogs(Logs):
    """Before there is a model, the user names its context, and capability files may be enough."""

    logs: _Logs = None
    context: Annotated[
        list[str] | None,
        Option(help="A column, or a field of `context`, to learn from. May repeat."),
    ] = None

    @property
    def options(self) -> "ReadOptions":
        names = (name.strip().removeprefix("context.") for name in self.context or ())
        return replace(super().options, context_fields=tuple(dict.fromkeys(names)))


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Let a parameter whose type is a dataclass stand for its fields. Typer has no such groups."""
    flat: list[inspect.Parameter] = []
    groups: dict[str, Any] = {}
    for name, parameter in inspect.signature(command).parameters.items():
        if is_dataclass(parameter.annotation):
            groups[name] = parameter.annotation
            flat += inspect.signature(groups[name]).parameters.values()
        else:
            flat.append(parameter)

    @wraps(command)
    def run(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(**{one.name: given.pop(one.name) for one in fields(group)})
        command(**given)

    run.__annotations__ = {one.name: one.annotation for one in flat}
    keywords = [one.replace(kind=one.KEYWORD_ONLY) for one in flat]
    run.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
    return run
