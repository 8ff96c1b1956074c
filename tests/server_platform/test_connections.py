"""The connection's clock, run fifty times as fast."""

import asyncio
import select
import socket
import threading

import httpx
import pytest
import uvicorn

from server_platform import connections
from server_platform.connections import LimitedHttpProtocol
from server_platform.startup import SERVER_OPTIONS
from tests.support.processes import eventually
from tests.support.quick import skip_if_quick
from tests.support.uploads import answer_of, connect, head

ANSWER_BYTES = 32 << 20  # more than the kernel buffers


async def app(scope, receive, send):
    while (await receive()).get("more_body"):
        pass
    if scope["path"] == "/slow":
        await asyncio.sleep(3 * connections.MAX_SILENCE_S)
    await send({"type": "http.response.start", "status": 200})
    size = ANSWER_BYTES if scope["path"] == "/large" else 0
    await send({"type": "http.response.body", "body": bytes(size)})


@pytest.fixture
def server(monkeypatch):
    skip_if_quick()
    for name in ("MAX_SILENCE_S", "MAX_UNREAD_S", "_TICK_S"):
        monkeypatch.setattr(connections, name, getattr(connections, name) / 50)
    options = {"lifespan": "off", "log_config": None, "timeout_keep_alive": 600}
    server = uvicorn.Server(uvicorn.Config(app, http=LimitedHttpProtocol, **options))
    listener = socket.create_server(("127.0.0.1", 0))
    server.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    (thread := threading.Thread(target=server.run, args=[[listener]], daemon=True)).start()
    yield server
    server.should_exit = True
    thread.join()


def test_a_trickle_is_timed_out(server):
    with connect(server.url) as connection:
        connection.sendall(head("/", 2000))
        while not select.select([connection], [], [], 0.01)[0]:
            connection.sendall(b" ")
        assert answer_of(connection).status == 408


def test_the_servers_own_time_is_not_the_clients(server):
    with connect(server.url) as connection:
        connection.sendall(head("/slow", 0))
        assert answer_of(connection).status == 200


def test_an_answer_that_nobody_reads_is_dropped(server):
    with connect(server.url) as connection:
        connection.sendall(head("/large", 0))
        assert connection.recv(12) == b"HTTP/1.1 200"
        eventually(lambda: not server.server_state.connections, 60)


def test_a_client_drops_an_idle_connection_well_before_the_server_does():
    assert SERVER_OPTIONS["timeout_keep_alive"] >= 2 * httpx.Limits().keepalive_expiry
