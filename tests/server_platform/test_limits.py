"""No request harms its neighbours, on either server."""

import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from uuid import uuid4

import httpx
import pytest

from tests.support.processes import Service, service
from tests.support.reach import envelope, gateway
from tests.support.uploads import added_megabytes, answer_of, connect, head, upload

MEGABYTE = 1 << 20
BUDGET = 4 * MEGABYTE
REACH = "/v1/agent/reach"


@dataclass
class Server:
    started: Service
    path: str
    served: int  # the status of a body that was read. The gateway has no agent to give it to.

    def post(self, padding=b" ", **options):
        body = envelope() if self.path == REACH else {"text": "rain"}
        pieces = padding, json.dumps(body).encode()
        return upload(self.started.url, self.path, *pieces, **options)


def config_with(listener):
    agent = {"endpoint": f"http://127.0.0.1:{listener.getsockname()[1]}"}
    return {"max_buffered_bytes": BUDGET, "agents": {"mute": agent}}


@pytest.fixture(scope="module")
def servers(released_model, tmp_path_factory):
    with (
        socket.create_server(("127.0.0.1", 0)) as mute,  # an agent that never answers
        service(released_model, REACH_MAX_BUFFERED_BYTES=str(BUDGET)) as router,
        gateway(tmp_path_factory.mktemp("gateway"), config_with(mute)) as caller,
    ):
        yield {
            "route": Server(router, "/route", 200),
            "proxy": Server(router, "/gateway", 200),
            "tasks": Server(caller.server, REACH, 404),
        }


@pytest.fixture(params=["route", "tasks"])
def server(request, servers):
    return servers[request.param]


def refusal(connection):
    answer = answer_of(connection)
    return answer.status, json.loads(answer.data)["error"]["code"].lower()


def is_closed(connection):
    try:
        return not connection.recv(1)
    except ConnectionResetError:
        return True


def test_stalled_clients_take_no_room_and_are_timed_out(servers):
    router, broker = servers["route"], servers["tasks"]
    stalled_heads = [(router, head("/route/batch", MEGABYTE))] * 65 + [
        (router, head("/gateway")),
        (router, head("/feedback", 100) + b"{"),
        (router, b"POST /route HTTP/1.1\r\nHost: loc"),
        (broker, head(REACH, MEGABYTE)),
        (broker, head("/v1/objects") + b"1\r\n{\r\n"),
    ]
    with ExitStack() as stack:

        def sending(server, data):
            connection = stack.enter_context(connect(server.started.url))
            connection.sendall(data)
            return connection

        stalled = [sending(server, data) for server, data in stalled_heads]
        silent = sending(broker, b"")
        refused = sending(router, head("/route", 100 * MEGABYTE))
        assert refusal(refused) == (413, "body_too_large")
        refused.sendall(b"{")  # this alone ends the timeout of an idle connection

        batch = json.dumps({"requests": [{"text": "rain"}]}).encode() + b" " * MEGABYTE
        assert upload(router.started.url, "/route/batch", batch).status == 200
        assert broker.post(b" " * MEGABYTE).status == broker.served
        assert {refusal(connection) for connection in stalled} == {(408, "request_timeout")}
        assert all(map(is_closed, [silent, refused, *stalled]))


@pytest.mark.parametrize(
    ("name", "chunked"), [("route", True), ("proxy", False), ("tasks", False), ("tasks", True)]
)
def test_large_bodies_take_turns_within_the_budget(servers, name, chunked):
    server, padding, clients = servers[name], b" " * (3 * MEGABYTE), 40
    added = added_megabytes(server.started.process)
    together = threading.Barrier(clients)

    def wait_for_the_others():
        with suppress(threading.BrokenBarrierError):  # the server makes most of them wait
            together.wait(1)

    post = partial(server.post, chunked=chunked, before_last=wait_for_the_others)
    with ThreadPoolExecutor(clients) as pool:
        answers = list(pool.map(post, [padding] * clients))
    statuses = [answer.status for answer in answers]
    assert set(statuses) <= {server.served, 503}
    assert statuses.count(server.served) > BUDGET / len(padding)
    assert added() < 60  # they sent 126


def test_large_uploads_that_fill_their_budget_leave_room_for_other_bodies(server):
    with connect(server.started.url) as connection:
        connection.sendall(head(server.path, 2 * BUDGET) + b" " * (2 * BUDGET - 1))
        assert server.post(b" " * 200_000).status == server.served
    assert server.post(b" " * (BUDGET + 1)).status == server.served  # the room has come back


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (b"GET /healthz HTTP/1.1\r\nX-Endless: " + b"a" * 70_000, (431, "headers_too_large")),
        (head("/healthz", 0, "X-Long: " + "a" * 70_000), (431, "headers_too_large")),
        (head("/healthz", 0, *["a: b"] * 300), (431, "headers_too_large")),
    ],
    ids=["endless", "long", "many"],
)
def test_headers_are_limited(server, data, expected):
    with connect(server.started.url) as connection:
        connection.sendall(data)
        assert refusal(connection) == expected


def test_a_body_in_one_byte_chunks_is_refused_but_one_in_small_chunks_is_read(server):
    with connect(server.started.url) as connection:
        connection.sendall(head(server.path) + b"1\r\n \r\n" * 67_000)
        assert refusal(connection) == (413, "body_too_large")
    body = json.dumps(envelope() if server.path == REACH else {"text": "rain"}).encode()
    with connect(server.started.url) as connection:
        chunks = b"80\r\n%b\r\n" % (b" " * 128) * 60_000 + b"%x\r\n%b\r\n" % (len(body), body)
        connection.sendall(head(server.path) + chunks + b"0\r\n\r\n")
        assert answer_of(connection).status == server.served


def test_a_connection_may_pipeline_some_requests_but_not_any_number(server):
    def answers_to(count):
        request = b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n%b\r\n"
        with connect(server.started.url) as connection, connection.makefile("rb") as answers:
            connection.sendall(request % b"" * (count - 1) + request % b"Connection: close\r\n")
            try:
                return answers.read().count(b"200 OK")
            except ConnectionResetError:
                return 0

    assert answers_to(20) == 20
    assert answers_to(1000) < 1000


def test_a_task_of_too_many_values_is_refused_before_it_is_decoded(servers):
    server = servers["tasks"]
    task = b'{"protocol_version":"1.0","task":{"id":"%b","input":[' % uuid4().hex.encode()
    added = added_megabytes(server.started.process)
    answer = upload(server.started.url, REACH, task, b"{}," * 2_000_000, b"0]}}")
    assert (answer.status, b"500,000 JSON values" in answer.data) == (400, True)
    assert added() < 60


def test_large_async_tasks_count_until_they_end(servers):
    def task(size):
        return envelope("x" * size, target_agent="mute", mode="async")

    tasks = [*(task(3 * MEGABYTE) for _ in range(4)), task(10)]
    with httpx.Client(base_url=servers["tasks"].started.url, timeout=120) as client:
        statuses = [client.post(REACH, json=one).status_code for one in tasks]
        for one in tasks:
            client.delete(f"/v1/tasks/{one['task']['id']}")
        assert statuses == [202, 202, 202, 503, 202]
        assert client.post(REACH, json=tasks[3]).status_code == 202
        client.delete(f"/v1/tasks/{tasks[3]['task']['id']}")


def test_a_tool_call_with_no_token_is_denied_without_its_large_body(servers):
    with connect(servers["tasks"].started.url) as connection:
        connection.sendall(head("/v1/tools/read", MEGABYTE))
        assert refusal(connection) == (403, "tool_permission_denied")
