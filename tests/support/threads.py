"""A web app on loopback, served by a thread of the test's own process."""

import socket
import threading
from contextlib import contextmanager

import uvicorn

from tests.support.quick import skip_if_quick


@contextmanager
def serving(app):
    """Yields its URL. The socket listens from the start, so there is nothing to wait for."""
    skip_if_quick()
    listener = socket.create_server(("127.0.0.1", 0))
    server = uvicorn.Server(uvicorn.Config(app, log_level="critical", timeout_graceful_shutdown=1))
    thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    thread.start()
    try:
        yield url
    finally:
        server.should_exit = True
        thread.join()
