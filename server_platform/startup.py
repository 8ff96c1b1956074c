"""What a server needs when it starts: its socket, uvicorn's options and signal handlers."""

import signal
import socket
import sys
from typing import Any

from router_model import InputError
from server_platform.connections import MAX_SILENCE_S, LimitedHttpProtocol
from server_platform.logs import LOG_CONFIG

SERVER_OPTIONS: dict[str, Any] = {
    "http": LimitedHttpProtocol,
    "log_config": LOG_CONFIG,
    "access_log": False,
    "server_header": False,
    "proxy_headers": False,  # nothing reads a caller's address
    # Above the 5 s of httpx and others, which would else reuse a connection just as it closes.
    "timeout_keep_alive": MAX_SILENCE_S,
    "timeout_graceful_shutdown": 30,
}


def exit_quietly_on_signals() -> None:
    """uvicorn raises the signal again once it has stopped. A planned stop is no failure."""
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: sys.exit(0))


def favour_the_event_loop() -> None:
    """The loop releases the GIL at each socket call, and a busy thread would hold it for 5 ms."""
    sys.setswitchinterval(0.0005)


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host}:{port} ({error.strerror}). Choose another --host or --port."
        ) from error
