"""Redis and PostgreSQL on loopback, each with a folder of its own."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psycopg

from tests.support.processes import eventually, free_port
from tests.support.quick import skip_if_quick


class Daemon:
    """It can be stopped and started again, on the same port and files."""

    def __init__(self, command, url, is_up, **options):
        self.url, self._command, self._is_up, self._options = url, command, is_up, options

    def start(self):
        skip_if_quick()
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self._process = subprocess.Popen(self._command, **quiet, **self._options)
        eventually(self._is_up)
        return self

    def stop(self):
        self._process.send_signal(2)  # which makes PostgreSQL close its connections
        self._process.wait(60)

    __enter__ = start

    def __exit__(self, *exception):
        self.stop()


def listens(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True


def redis(folder, *more):
    port = free_port()
    options = ["--bind", "127.0.0.1", "--port", str(port), "--appendonly", "yes", "--save", ""]
    command = ["redis-server", *options, "--dir", folder, *more]
    return Daemon(command, f"redis://127.0.0.1:{port}", lambda: listens(port))


@contextmanager
def postgres():
    """It refuses to run as root. Debian keeps its programs off the PATH."""
    skip_if_quick()
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")) or [shutil.which("initdb")]
    programs, port = Path(found[-1]).parent, free_port()
    url = f"postgresql://reach@127.0.0.1:{port}/postgres"

    def is_up():
        with suppress(psycopg.OperationalError), psycopg.connect(url):
            return True

    with tempfile.TemporaryDirectory() as folder:
        how = {"cwd": folder, "user": "nobody" if os.geteuid() == 0 else None}
        if how["user"]:
            shutil.chown(folder, how["user"])
        create = [
            programs / "initdb",
            "-D",
            "data",
            "-U",
            "reach",
            "-A",
            "trust",
            "-E",
            "UTF8",
            "-N",
        ]
        subprocess.run(create, check=True, capture_output=True, **how)
        command = [
            programs / "postgres",
            "-D",
            "data",
            "-h",
            "127.0.0.1",
            "-p",
            str(port),
            "-k",
            "",
        ]
        with Daemon(command, url, is_up, **how) as daemon:
            yield daemon
