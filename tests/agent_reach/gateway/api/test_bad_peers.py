import json
from contextlib import ExitStack, contextmanager, suppress

import psutil
import pytest
from websockets import ConnectionClosed
from websockets.client import ClientProtocol
from websockets.frames import Frame, Opcode
from websockets.sync.client import connect
from websockets.uri import parse_uri

from tests.support import uploads
from tests.support.processes import eventually
from tests.support.reach import gateway
from tests.support.wire import Raw, message


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    with gateway(
        tmp_path_factory.mktemp("broker"),
        {"heartbeat_ms": 120_000, "max_tasks": 100},
        abruptly=True,
    ) as caller:
        yield caller


def call(kind, payload=None, **more):
    return json.dumps(
        {"jsonrpc": "2.0", "id": 7, "method": kind, "params": message(kind, payload, **more)}
    )


def alerts(broker):
    return {
        (alert["kind"], alert["subject"]) for alert in broker.get("/v1/alerts").json()["alerts"]
    }


def test_a_bad_frame_gets_an_error_and_the_connection_lives_on(broker):
    target = {"type": "capability", "value": "a"}
    with Raw(broker.server.url) as peer:

        def error(frame):
            peer.socket.send(frame)
            fields = peer.next()["error"]
            return fields["code"], fields["data"]["code"]

        assert error(call("TASK_REQUEST", target=target)) == (-32000, "NOT_REGISTERED")
        peer.register()
        for frame in ("{", b"\xff", "[" * 5000, '{"a": NaN}', '"\\ud80"'):
            assert error(frame) == (-32700, "PARSE_ERROR")
        for frame in (
            "[]",
            '"\\ud800"',
            "{}",
            '{"jsonrpc": "2.0"}',
            '{"jsonrpc": "2.0", "id": {}, "method": "PING"}',
        ):
            assert error(frame) == (-32600, "INVALID_REQUEST")
        assert error(call("DANCE")) == (-32601, "UNKNOWN_MESSAGE_TYPE")
        assert error(call("PING", version="3.0")) == (-32602, "UNSUPPORTED_VERSION")
        for frame in (
            call("TASK_REQUEST"),
            call("TASK_REQUEST", target=target, timeout_ms=-1),
            call("TASK_REQUEST", target=target | {"value": ["a"]}),
            call("TASK_REQUEST", target=target, retry_policy={"max_retries": 10**9}),
            call("UPDATE_META", {"capabilities": "a"}),
            call("UPDATE_META", {"capability_file": "a: ["}),
            call("UPDATE_META", {"tags": {"a": "x" * 200_000}}),
        ):
            assert error(frame) == (-32602, "INVALID_ENVELOPE")
        assert peer.is_quiet()


def test_an_oversized_frame_closes_that_connection_alone(broker):
    with Raw(broker.server.url) as good, Raw(broker.server.url) as bad:
        good.register()
        bad.socket.send("x" * (2**20 + 1))
        assert bad.next() == "closed"
        assert good.is_quiet()


def test_three_missed_pings_or_no_registration_end_a_connection(tmp_path):
    with gateway(tmp_path, {"heartbeat_ms": 700}, abruptly=True) as broker:
        url = broker.server.url
        with Raw(url) as alive, Raw(url) as idle:
            alive.register()
            with Raw(url, answers_pings=False) as mute:
                mute.register(id="mute")
                assert mute.next() == idle.next() == "closed"
            assert alive.is_quiet()
        assert ("agent_silent", "mute") in alerts(broker)


def test_a_peer_that_stops_reading_is_closed_with_bounded_memory(broker):
    process = psutil.Process(broker.server.process.pid)
    before, reply = (
        process.memory_info().rss,
        call("PING").replace("7", json.dumps("x" * 900_000), 1),
    )
    with connect(
        broker.server.url.replace("http", "ws") + "/ws", max_queue=1, proxy=None, close_timeout=0
    ) as deaf:
        deaf.send(call("REGISTER", {"id": "deaf"}))
        with pytest.raises(ConnectionClosed):
            [deaf.send(reply) for _ in range(2000)]
    eventually(lambda: ("agent_not_reading", "deaf") in alerts(broker))
    assert process.memory_info().rss - before < 150e6


def test_past_the_limit_of_tasks(broker):
    with Raw(broker.server.url) as agent, Raw(broker.server.url) as client:
        agent.register(capabilities=["slow"], max_concurrency=1)
        client.register()
        for _ in range(101):
            client.request("slow")
        assert client.outcome() == "BROKER_OVERLOADED"


def test_tasks_from_frames_count_by_the_memory_that_they_take_once_decoded(broker):
    with Raw(broker.server.url) as agent, Raw(broker.server.url) as client:
        agent.register(capabilities=["heavy"], max_concurrency=1)
        client.register()
        for _ in range(25):  # 6 MB of frames in all
            client.request("heavy", [[]] * 60_000)
        assert client.outcome() == "BROKER_OVERLOADED"


@contextmanager
def upgraded(url):
    """A WebSocket as a bare socket, which can send any bytes."""
    with uploads.connect(url) as peer:
        protocol = ClientProtocol(parse_uri(url.replace("http", "ws") + "/ws"))
        peer.sendall(protocol.connect().serialize())
        assert b" 101 " in peer.recv(1 << 16)
        yield peer


def test_pongs_do_not_pile_up_for_a_peer_that_does_not_read(broker):
    pings = Frame(Opcode.PING, bytes(125)).serialize(mask=True) * 150_000
    last = Frame(Opcode.TEXT, call("PING").encode()).serialize(mask=True)
    with upgraded(broker.server.url) as peer:
        peer.sendall(pings + last)
        received = bytearray()
        while b"PONG" not in received[-1000:] and (data := peer.recv(1 << 20)):
            received += data
    assert b"PONG" in received
    assert len(received) < 0.75 * len(pings)


@pytest.mark.parametrize("fragments", [1, 100])
def test_unfinished_messages_share_a_limit_and_the_oldest_give_way(tmp_path, fragments):
    padding = Frame(Opcode.CONT, b" " * 10_000, fin=False).serialize(mask=True)
    ping = call("PING").encode()
    if fragments == 1:
        whole = Frame(Opcode.TEXT, ping.ljust(1_000_000)).serialize(mask=True)
    else:
        whole = Frame(Opcode.TEXT, ping, fin=False).serialize(mask=True) + padding * fragments
        whole += Frame(Opcode.CONT, b" ").serialize(mask=True)
    with (
        gateway(tmp_path, {"heartbeat_ms": 120_000}, abruptly=True) as caller,
        ExitStack() as opened,
    ):
        process = psutil.Process(caller.server.process.pid)
        before = process.memory_info().rss
        peers = [opened.enter_context(upgraded(caller.server.url)) for _ in range(700)]
        for peer in peers:
            peer.sendall(whole[:-1])
        peers[-1].sendall(whole[-1:])
        assert b"PONG" in peers[-1].recv(1 << 16)
        assert process.memory_info().rss - before < 400e6
        with suppress(ConnectionResetError):
            assert not peers[0].recv(1 << 16)


def test_with_no_keys_another_host_name_is_told_what_to_change(broker):
    refusal = broker.get("/v1/models", headers={"Host": "host.docker.internal"})
    assert (refusal.status_code, "--no-auth" in refusal.text) == (403, True)
