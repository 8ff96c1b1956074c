"""Runs a page's examples in order, as its reader would: in one folder, shell and Python.

The manual's fixed ports become free ones. A server is left running until the page ends.
"""

import ast
import asyncio
import io
import os
import re
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack, chdir, redirect_stdout, suppress
from pathlib import Path
from unittest import mock

from tests.manual import stand_ins
from tests.manual.examples import commands_of, shown_fields, shown_lines
from tests.manual.samples import read_sample
from tests.support.processes import environment, eventually, free_port
from tests.support.servers import listens

PORTS = ("5000", "8001", "8080", "8088", "9001", "9002")
SERVERS = {
    ("reach-router", "serve"): "8080",
    ("reach-router", "gateway"): "9001",
    ("python", "example_agents.py"): "9001",
    ("mlflow", "ui"): "5000",
}
_PORT_VARIABLES = {"8080": "REACH_PORT", "9001": "REACH_BROKER_PORT", "5000": "MLFLOW_PORT"}
_PRIVATE = {"MLFLOW_DISABLE_TELEMETRY": "true"}
# An answer with an error's status must fail the example.
_SHELL = 'set -eo pipefail; curl() { command curl -sS --fail-with-body --noproxy "*" "$@"; }\n'


class Terminal(ExitStack):
    def __init__(self, folder, trained=None, ports=None):
        super().__init__()
        self.folder, self.trained = folder, trained
        self.ports = {port: str(free_port()) for port in PORTS} | (ports or {})
        self.placeholders = {}  # such as an id, and what stands there in this run
        self.names = {"__name__": "example"}
        listening = {name: self.ports[port] for port, name in _PORT_VARIABLES.items()}
        self.variables = environment(**listening, MLFLOW_WORKERS="1", **_PRIVATE)

    def adapted(self, text):
        for placeholder, value in self.placeholders.items():
            text = text.replace(placeholder, value)
        return re.sub(
            rf"(?:(?<=:)|(?<=port[ =]))({'|'.join(PORTS)})\b",
            lambda port: self.ports[port[0]],
            text,
        )

    def run(self, example):
        try:
            if example.language == "sh":
                for command in commands_of(example.code):
                    self._command(command)
            elif example.language == "python":
                self._python(self.adapted(example.code), example.place)
            else:
                read_sample(example, self)
        except Exception as error:
            error.add_note(f"The example is in {example.place}.")
            raise

    def _command(self, command):
        if (line := stand_ins.line_for(command, self)) is None:
            return
        if port := SERVERS.get(tuple(command.words[:2])):
            if listens(int(self.ports[port])):  # the page's own server takes over from here
                self.ports[port] = self.variables[_PORT_VARIABLES[port]] = str(free_port())
            self.start(self.adapted(line), lambda: listens(int(self.ports[port])))
            return
        printed = self.shell(self.adapted(line))
        for key, value in shown_fields(command.shown):
            assert re.search(f"{key}: ?{re.escape(value)}", printed), printed

    def shell(self, line):
        """Return what it prints. `cd` and `export` hold for the next line too."""
        with tempfile.NamedTemporaryFile() as state:
            script = f"{_SHELL}{line}\nenv -0 > {state.name}"
            done = subprocess.run(
                ["bash", "-c", script], **self._here, capture_output=True, encoding="utf-8"
            )
            assert done.returncode == 0, f"{line}\n{done.stdout}{done.stderr}"
            entries = os.fsdecode(state.read()).split("\0")[:-1]
        self.variables = dict(entry.split("=", 1) for entry in entries)
        self.folder = Path(self.variables["PWD"])
        return done.stdout

    def start(self, line, is_ready):
        log = self.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        process = subprocess.Popen(
            ["bash", "-c", line], **self._here, stdout=log, stderr=log, start_new_session=True
        )
        self.callback(_stop, process)

        def has_started():
            assert process.poll() is None, "it ended"
            return is_ready()

        try:
            eventually(has_started, 300)
        except AssertionError as error:
            error.add_note(line + os.pread(log.fileno(), 1 << 16, 0).decode(errors="replace"))
            raise

    @property
    def _here(self):
        return {"cwd": self.folder, "env": self.variables, "stdin": subprocess.DEVNULL}

    def _python(self, code, place):
        """`await` may stand at the top level, as in `python -m asyncio`."""
        compiled = compile(code, place, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
        if "mlflow." in code and not stand_ins.is_whole():
            return
        variables = mock.patch.dict(os.environ, environment(**_PRIVATE), clear=True)
        with variables, chdir(self.folder), redirect_stdout(io.StringIO()) as printed:
            if (awaited := eval(compiled, self.names)) is not None:
                asyncio.run(awaited)
        sys.stdout.write(printed.getvalue())
        if shown := shown_lines(code):
            assert (lines := printed.getvalue().splitlines()) == shown, lines


def _stop(process):
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
