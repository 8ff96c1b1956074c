"""The command's entry point. Each subcommand imports its work only when it runs."""

import json
import os
import shlex
import sys
from collections.abc import Callable
from importlib.metadata import distribution, version
from typing import Annotated

import typer

from router_cli import gateway, logs, models, routing, store
from router_cli.parameters import with_groups
from router_cli.terminal import printable

_EXTRAS = {  # the modules that each extra installs
    "train": {
        *("datasets", "jinja2", "markupsafe", "onnx", "onnxscript", "openpyxl"),
        *("pyarrow", "scipy", "sentence_transformers", "sklearn", "torch", "transformers"),
    },
    "gateway": {
        *("aiohttp", "filelock", "fsspec", "jsonpath_rfc9535"),
        *("opentelemetry", "redis", "yarl"),
    },
    "registry": {"alembic", "mlflow", "sqlalchemy"},
    "postgres": {"psycopg", "psycopg_pool"},
    "ray": {"ray"},
}
_COMMANDS: tuple[Callable[..., None], ...] = (
    *(logs.init, logs.check, logs.prepare, logs.audit, logs.label),
    *(models.train, models.calibrate, models.evaluate),
    *(models.compare, models.promote, models.rollback),
    *(routing.route, routing.serve, store.import_, store.export, store.forget),
    *(gateway.gateway, gateway.trace),
)

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for command in _COMMANDS:
    app.command(command.__name__.rstrip("_"))(with_groups(command))


def _print_version(requested: bool) -> None:
    if requested:
        print(version("reach-router"))
        raise typer.Exit


@app.callback()
def _root(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Learn from labelled requests which agent should take a new one."""


def main() -> None:
    # JSON is UTF-8 whatever the locale says.
    sys.stdout.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    try:
        app()
    except Exception as error:
        if (message := _user_error_message(error)) is None:
            raise
        print(f"error: {printable(message)}", file=sys.stderr)
        sys.exit(2)


def _user_error_message(error: Exception) -> str | None:
    from router_model import RouterError

    if isinstance(error, RouterError):
        return str(error)
    for extra, modules in _EXTRAS.items():
        if isinstance(error, ModuleNotFoundError) and (error.name or "").split(".")[0] in modules:
            return (
                f"This needs the {extra} extra, since {error.name} is missing. Install it with:\n"
                f"  pip install {shlex.quote(_requirement(extra))}"
            )
    if isinstance(error, OSError) and error.errno:
        place = f"{error.filename}: " if error.filename else ""
        return f"{place}{os.strerror(error.errno)}."
    return None


def _requirement(extra: str) -> str:
    """Name this copy's origin, since the same name on a package index may be somebody else's."""
    origin = json.loads(distribution("reach-router").read_text("direct_url.json") or "{}")
    if not origin:
        return f"reach-router[{extra}]"
    vcs = origin.get("vcs_info")
    url = f"{vcs['vcs']}+{origin['url']}@{vcs['commit_id']}" if vcs else origin["url"]
    return f"reach-router[{extra}] @ {url}"
