"""The real command and the real service, as a user starts them."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx

from tests.support.quick import skip_if_quick

ROOT = Path(__file__).parents[2]
BIN = Path(sys.executable).parent
# One process, and no second port that another test's server might want.
_SMALL = {"REACH_WORKERS": "1", "REACH_ADMIN_ENABLED": "false"}
# For single requests. httpx's own functions give up after 5 s, and each reads the CA certificates.
http = httpx.Client(timeout=60, limits=httpx.Limits(max_keepalive_connections=0))


def environment(**extra):
    """The developer's own MLflow server and keys must not be used."""
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("MLFLOW_", "REACH_"))}
    if "PYTEST_CURRENT_TEST" in kept:  # a busy machine is no overload, but for a benchmark
        kept["REACH_MAX_WAIT_MS"] = "60000"
    return kept | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}", **_SMALL} | extra


def run(*arguments, cwd, program="reach-router", status=0, **variables):
    done = subprocess.run(
        [BIN / program, *map(str, arguments)],
        cwd=cwd,
        env=environment(**variables),
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@dataclass
class Service:
    url: str
    process: subprocess.Popen
    log: Path

    def logged(self, words):
        return self.log.read_text().count(words)


@contextmanager
def server(*arguments, port=None, program=(BIN / "reach-router",), **variables):
    skip_if_quick()
    port = port or free_port()
    with tempfile.NamedTemporaryFile() as log:
        command = [*program, *arguments, "--port", str(port)]
        process = subprocess.Popen(command, env=environment(**variables), stderr=log)
        started = Service(f"http://127.0.0.1:{port}", process, Path(log.name))
        try:
            _wait_until_ready(started)
            if "--workers" in arguments:  # one worker is enough to answer
                workers = int(arguments[arguments.index("--workers") + 1])
                eventually(lambda: started.logged("Application startup complete") >= workers, 120)
            yield started
        finally:
            process.terminate()
            process.wait(60)


def service(model, *options, **variables):
    return server("serve", model, *options, **variables)


def _wait_until_ready(started):
    deadline = time.monotonic() + 120
    with httpx.Client() as client:  # each new client would read the CA certificates again
        while time.monotonic() < deadline:
            assert started.process.poll() is None, started.log.read_text()
            try:
                client.get(f"{started.url}/readyz").raise_for_status()
            except httpx.TransportError:
                time.sleep(0.05)
            else:
                return
    raise TimeoutError(started.log.read_text())


def eventually(check, seconds=60):
    """The first true result of `check`."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.1)
    return result
