"""What happens in place of the commands that take minutes. `WHOLE_MANUAL=1` runs them too."""

import os
import shlex
import shutil
from itertools import pairwise

import typer

from router_cli.main import app
from tests.support.processes import ROOT


def stood_in_for(words, terminal):
    if words[0] == "make":  # which is what runs these tests
        terminal.shell(shlex.join(["make", "--dry-run", "MAKE=true", "-C", str(ROOT), *words[1:]]))
    elif os.environ.get("WHOLE_MANUAL"):
        return False
    elif words[:2] == ["reach-router", "train"]:
        _copy_the_example_model(words, terminal)
    elif words[:2] == ["mlflow", "ui"]:
        assert (terminal.folder / words[-1].removeprefix("sqlite:///")).exists()
    else:
        return False
    return True


def options_of(words):
    """Parse a line with the command's own parser, which raises at an unknown or missing option."""
    command = typer.main.get_command(app).commands[words[1]]
    return command.make_context(words[1], words[2:]).params


def _copy_the_example_model(words, terminal):
    """The suite trains on the example once, and its model and registry serve for every run."""
    options = options_of(words)
    for option, value in pairwise(words):
        if option in ("--logs", "--agents", "--rules", "--test"):
            assert (terminal.folder / value).exists(), value
    shutil.copytree(terminal.trained, terminal.folder / options["out"], dirs_exist_ok=True)
    if not (registry := terminal.folder / "mlflow.db").exists():
        shutil.copy(terminal.trained.with_name("mlflow.db"), registry)
