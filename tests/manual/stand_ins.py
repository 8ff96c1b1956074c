"""What happens in place of the slow examples: those that need torch, MLflow or Ray.

With `WHOLE_MANUAL=1` they run like the others.
"""

import os
import shlex
import shutil
from itertools import pairwise, takewhile

import typer

from router_cli.main import app
from tests.support.processes import ROOT

_SLOW = {"train", "promote", "compare", "audit", "rollback", "--ray"}
_INPUTS = ("--logs", "--agents", "--rules", "--test", "--must-pass", "--input", "--unlabelled")


def is_whole():
    return bool(os.environ.get("WHOLE_MANUAL"))


def lend_model(trained, folder):
    """The files are links in a new folder, which an example may replace."""
    shutil.copytree(trained, folder, copy_function=os.symlink)


def line_for(command, terminal):
    """Return the line to run, or None if the stand-in has done all that is to be done."""
    words = command.words
    if words[0] == "make":  # which is what runs these tests
        return shlex.join(["make", "--dry-run", "MAKE=true", "-C", str(ROOT), *words[1:]])
    if is_whole():
        return command.line
    if words[0] == "mlflow":
        return None
    if words[0] != "reach-router" or not _SLOW & {*words}:
        return command.line.replace("models:/reach-router@champion", "model")
    options = _parsed(words, terminal)
    if words[1] == "train" and not (model := terminal.folder / options["out"]).exists():
        lend_model(terminal.trained, model)
    return None


def _parsed(words, terminal):
    """The command's own parser raises at an unknown or a missing option."""
    _, name, *arguments = takewhile(lambda word: word not in (">", "|", "&&"), words)
    for option, value in pairwise(arguments):
        assert option not in _INPUTS or (terminal.folder / value).exists(), f"{value} is missing"
    return typer.main.get_command(app).commands[name].make_context(name, arguments).params
