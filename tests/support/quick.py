"""`pytest --quick` runs the tests that need no server, no download and no model of their own."""

import os

import pytest

VARIABLE = "QUICK_TESTS"


def skip_if_quick():
    """Whatever starts a server calls this, so that no test has to say that it needs one."""
    if os.environ.get(VARIABLE):
        pytest.skip("it needs a server")
