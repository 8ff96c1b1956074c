import asyncio
import json
import os
import signal
import subprocess
import sys
import threading
from contextlib import ExitStack
from http.client import HTTPConnection

import pytest
from fastapi import Request

from router_model import RouteRequest
from server_platform.errors import Overloaded
from serving.runtime.queues import RequestQueues
from tests.support.processes import eventually, http, service

# Long enough to be read in several stretches, so that a few hundred make a queue.
SLOW = {"text": "\n\n".join(f"my {word} please" for word in ["rain", "tax", "visa"] * 15)}


def send(started, path, body):
    connection = HTTPConnection(started.url.removeprefix("http://"), timeout=60)
    connection.request("POST", path, json.dumps(body))
    return connection


def metric_total(started, series):
    lines = http.get(f"{started.url}/metrics").text.splitlines()
    return sum(float(line.split()[-1]) for line in lines if line.startswith(series))


def all_at_once(started, path, count):
    with ExitStack() as stack:
        stack.callback(started.process.send_signal, signal.SIGCONT)
        started.process.send_signal(signal.SIGSTOP)
        return [send(started, path, SLOW) for _ in range(count)]


@pytest.fixture(scope="module")
def short_queue_service(fixed_model):
    with service(fixed_model, REACH_MAX_WAIT_MS="5") as started:
        yield started


def test_past_the_queue_a_request_is_refused_and_told_when_to_come_back(short_queue_service):
    answers = [
        connection.getresponse() for connection in all_at_once(short_queue_service, "/route", 200)
    ]
    assert {answer.status for answer in answers} == {200, 503}
    refused = next(answer for answer in answers if answer.status == 503)
    assert (refused.headers["retry-after"], json.load(refused)["error"]["code"]) == (
        "1",
        "overloaded",
    )
    assert send(short_queue_service, "/route", SLOW).getresponse().status == 200


def test_past_the_queue_a_proxy_gets_the_rules_answer(short_queue_service):
    answers = [
        connection.getresponse() for connection in all_at_once(short_queue_service, "/gateway", 200)
    ]
    assert {answer.status for answer in answers} == {200}
    ruled = {
        answer.headers["x-agent"]
        for answer in answers
        if answer.headers["x-agent-degraded"] == "overloaded"
    }
    assert ruled == {"general"}


@pytest.mark.parametrize(
    "costly",
    [
        RouteRequest(text="rain " * 150),
        RouteRequest(text="雨" * 150),
        RouteRequest(text="rain", explain=True),
        RouteRequest(messages=[{"role": "user", "content": "rain"}] * 6),
    ],
    ids=["mid-sized", "chinese", "explain", "conversation"],
)
def test_costly_work_waits_in_a_queue_of_its_own_and_none_runs_on_the_event_loop(costly):
    queues, request = RequestQueues(max_wait_s=0.5), Request({"type": "http"})
    release = threading.Event()

    async def behind_costly_work():
        ahead = asyncio.create_task(queues.run(request, lambda: release.wait(30), 900, costly))
        await asyncio.sleep(0)
        try:
            with pytest.raises(Overloaded):
                await queues.run(request, str, 900, costly)
            short = RouteRequest(text="rain", agents=["billing"] * 100)
            return await queues.run(request, threading.current_thread, 1200, short)
        finally:
            release.set()
            await asyncio.gather(ahead, return_exceptions=True)

    assert asyncio.run(behind_costly_work()) is not threading.current_thread()


def test_a_queue_admits_fewer_requests_the_more_work_each_is():
    async def admitted(**options):
        queues, request = RequestQueues(max_wait_s=1), Request({"type": "http"})
        release, parsed = threading.Event(), RouteRequest(text="rain " * 70, **options)
        runs = [queues.run(request, release.wait, 2000, parsed) for _ in range(200)]
        tasks = list(map(asyncio.create_task, runs))
        await asyncio.sleep(0)  # each has now been admitted or refused
        count = sum(not task.done() for task in tasks)
        release.set()
        await asyncio.gather(*tasks, return_exceptions=True)
        return count

    assert asyncio.run(admitted(explain=True)) < 50 < asyncio.run(admitted()) == 200


def test_a_batch_holds_up_no_small_request_and_stops_when_its_client_goes(fixed_model):
    with service(fixed_model, REACH_MAX_BATCH="100000") as started:
        batch = send(
            started, "/route/batch", {"requests": [{"text": "qwv", "explain": True}] * 100_000}
        )
        eventually(lambda: metric_total(started, "reach_decisions_total"), 60)
        assert http.post(f"{started.url}/route", json={"text": "rain"}).status_code == 200
        batch.close()
        eventually(
            lambda: metric_total(started, 'reach_requests_total{route="/route/batch",status="499"')
        )
        assert metric_total(started, "reach_decisions_total") < 100_000


def test_waiting_requests_whose_clients_have_gone_are_not_decided(fixed_model):
    with service(fixed_model, REACH_MAX_WAIT_MS="60000") as started:
        waiting = all_at_once(started, "/route", 400)
        waiting[0].getresponse()
        for connection in waiting:
            connection.close()
        eventually(
            lambda: metric_total(started, 'reach_requests_total{route="/route",status="499"')
        )
        assert metric_total(started, "reach_decisions_total") < len(waiting)


def test_a_shutdown_finishes_what_was_accepted(fixed_model):
    with service(fixed_model) as started:
        batch = send(started, "/route/batch", {"requests": [SLOW] * 1000})
        eventually(lambda: metric_total(started, "reach_decisions_total"))
        started.process.terminate()
        assert len(json.load(batch.getresponse())["decisions"]) == 1000
        assert started.process.wait(60) == 0


def test_the_cores_are_those_that_the_process_may_use():
    code = "from router_model.cores import usable_cores; print(usable_cores())"
    one = {min(os.sched_getaffinity(0))}
    printed = subprocess.check_output(
        [sys.executable, "-c", code], preexec_fn=lambda: os.sched_setaffinity(0, one)
    )
    assert int(printed) == 1
