"""The real command in the test's own process, which spares each call seconds of imports."""

import io
import os
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from subprocess import CompletedProcess
from unittest import mock

import pytest

from router_cli.main import main
from tests.support.processes import environment


def call(*arguments, cwd, status=0, **variables):
    """As `processes.run`, which is for tests of what a new process imports or inherits."""
    words = ["reach-router", *map(str, arguments)]
    out, err = io.TextIOWrapper(io.BytesIO(), write_through=True), io.StringIO()
    with (
        mock.patch.dict(os.environ, environment(**variables), clear=True),
        mock.patch.object(sys, "argv", words),
        chdir(cwd),
        redirect_stdout(out),
        redirect_stderr(err),
        pytest.raises(SystemExit) as ended,
    ):
        main()
    done = CompletedProcess(words, ended.value.code, out.buffer.getvalue().decode(), err.getvalue())
    assert done.returncode == status, done.stdout + done.stderr
    return done
