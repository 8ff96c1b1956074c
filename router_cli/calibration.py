"""The command that fits a model's confidence to real traffic."""

from typer import Typer

app = Typer()
