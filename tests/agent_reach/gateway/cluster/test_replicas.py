import signal
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from tests.support.processes import eventually, run
from tests.support.reach import gateway, released
from tests.support.servers import redis
from tests.support.wire import Raw, message


@pytest.fixture(scope="module")
def pair(agents, tmp_path_factory):
    """The tests go in order: the last one kills a replica."""
    folder = tmp_path_factory.mktemp("replicas")
    (folder / "tools.yaml").write_text("{name: far, tools: [{name: t, require_approval: true}]}")
    with ExitStack() as stack:
        daemon = stack.enter_context(redis(folder))
        config = {
            "state": daemon.url,
            "admin_keys": ["key"],
            "capabilities": "tools.yaml",
            "tools": {"t": {"endpoint": f"{agents.url}/plain/t"}},
            "agents": {"a": {"endpoint": f"{agents.url}/plain/a"}},
        }
        here, there = (stack.enter_context(gateway(folder, config)) for _ in range(2))
        far = stack.enter_context(Raw(there.server.url)).register(
            id="far", capabilities=["c"], max_concurrency=1
        )
        client = stack.enter_context(Raw(here.server.url)).register()
        for replica, peer in ((here, far), (there, client)):
            eventually(lambda r=replica, p=peer: f'"{p.id}"' in r.get("/v1/agents").text)
        yield SimpleNamespace(redis=daemon, here=here, there=there, far=far, client=client)


def test_a_caller_on_one_reaches_an_agent_on_the_other(pair):
    client, far = pair.client, pair.far
    task_id = client.request("c", trace_id="across", session_id="s", exclusive=True)
    request = far.next()
    far.notify("TASK_PROGRESS", {"task_id": task_id, "progress": 1})
    assert client.next()["params"]["payload"]["progress"] == 1
    assert pair.there.reach(target_agent="a", context={"session_id": "s"}).status_code == 409
    assert pair.there.reach(capability="c", timeout_ms=200).json()["error"]["code"] == "AGENT_BUSY"
    far.answer(request)
    assert client.outcome() == "far"
    assert pair.there.get(f"/v1/tasks/{task_id}").json()["output"] == "far"
    assert "agent=far" in run("trace", "across", cwd=pair.here.folder).stdout
    with Raw(pair.here.server.url) as twin:
        assert twin.ask("REGISTER", {"id": "far"})["error"]["data"]["code"] == "AGENT_ID_TAKEN"


def test_tokens_approvals_and_cancelling_work_through_either(pair):
    pair.there.post("/v1/grants", json={"user_id": "u", "agent": "far", "tool": "t"})
    task_id = pair.client.request("c", payload={"context": {"user_id": "u"}})
    token = {"Authorization": f"Bearer {pair.far.next()['params']['payload']['token']}"}
    with ThreadPoolExecutor() as pool:
        large = {"text": "x" * 300_000}
        used = pool.submit(pair.there.post, "/v1/tools/t", json=large, headers=token)
        (waiting,) = eventually(lambda: pair.there.get("/v1/approvals").json()["approvals"])
        pair.there.post(f"/v1/approvals/{waiting['id']}", json={"user_id": "u", "approve": True})
        assert used.result().json()["output"]["output"] == {"by": "t"}
    assert pair.there.delete(f"/v1/tasks/{task_id}").json()["status"] == "cancelled"
    assert pair.client.outcome() == pair.far.next()["params"]["payload"]["code"] == "TASK_CANCELLED"


@pytest.mark.parametrize("prize", ["task id", "exclusive session"])
def test_of_two_replicas_that_race_a_thousand_times_exactly_one_wins_each_time(pair, prize):
    refusal = {"task id": "DUPLICATE_TASK", "exclusive session": "SESSION_LOCKED"}[prize]
    with ExitStack() as stack:
        urls = pair.here.server.url, pair.there.server.url
        one, other, worker = (stack.enter_context(Raw(url)) for url in (*urls, urls[0]))
        worker.register(capabilities=[prize], max_concurrency=100)
        racers = {racer.register().id: racer for racer in (one, other)}
        eventually(lambda: prize in pair.there.get("/v1/agents").text)
        wins = Counter()
        for wave in range(40):
            names = [f"{prize} {wave} {number}" for number in range(25)]
            for name in names:
                one, other = other, one
                for racer in (one, other):
                    task = {"task_id": name} if prize == "task id" else None
                    racer.request(prize, payload=task, session_id=name, exclusive=not task)
            delivered = [worker.next() for _ in names]
            assert {frame["params"]["session_id"] for frame in delivered} == set(names)
            winners = Counter(frame["params"]["source"] for frame in delivered)
            for racer in racers.values():
                assert all(racer.outcome() == refusal for _ in names[winners[racer.id] :])
            for frame in delivered:
                worker.answer(frame)
            for racer in racers.values():
                assert all(racer.outcome() == worker.id for _ in range(winners[racer.id]))
            wins += winners
        assert worker.is_quiet()
    assert (wins.total(), len(wins)) == (1000, 2)


def test_of_two_agents_that_register_one_id_at_once_exactly_one_gets_it(pair):
    for number in range(30):
        with Raw(pair.here.server.url) as one, Raw(pair.there.server.url) as other:
            params = message("REGISTER", {"id": f"twin-{number}"})
            for twin in (one, other):
                twin.send(id=1, method="REGISTER", params=params)
            assert ("result" in one.next()) != ("result" in other.next())


def test_of_simultaneous_changes_through_both_one_is_made_and_recorded(pair):
    flow = {"steps": [{"step_id": "s", "capability": "c"}]}
    seen = {"If-Match": pair.here.put("/v1/workflows/raced", json=flow).headers["ETag"]}

    def change(replica):
        replica.put("/v1/suspensions/raced")
        return replica.put("/v1/workflows/raced", json=flow, headers=seen).status_code

    with ThreadPoolExecutor(10) as pool:
        assert Counter(pool.map(change, [pair.here, pair.there] * 5)) == {200: 1, 412: 9}
    actions = pair.there.get("/v1/actions?subject=raced").json()["actions"]
    assert Counter(row["action"] for row in actions) == {"save_workflow": 2, "take_out": 1}


def test_a_task_that_runs_on_one_is_listed_by_the_other(pair):
    task_id = pair.client.request("c")
    request = pair.far.next()
    (found,) = pair.there.get("/v1/tasks?status=running&agent=far").json()["tasks"]
    pair.far.answer(request)
    assert (found["task_id"], pair.client.outcome()) == (task_id, "far")


def test_a_replica_that_was_taken_for_dead_cannot_end_its_task_a_second_time(pair, agents):
    def ended(replica):
        record = replica.get("/v1/tasks/paused").json()
        return record["ended_at"] and record

    slow = {"target_agent": "a", "context": {"until": "paused"}, "idempotent": False}
    pair.there.reach(task={"id": "paused"}, mode="async", **slow)
    eventually(lambda: any("paused" in str(body) for _, body, _ in agents.seen))
    pair.there.server.process.send_signal(signal.SIGSTOP)
    try:
        first_end = eventually(lambda: ended(pair.here), 60)
    finally:
        released.add("paused")
        pair.there.server.process.send_signal(signal.SIGCONT)
    assert "may or may not" in first_end["error"]["message"]
    eventually(lambda: ended(pair.there) == first_end)
    assert ended(pair.here) == first_end


def test_while_redis_is_down_errors_are_clear_and_then_all_is_well(pair):
    pair.redis.stop()
    refused = pair.here.reach(target_agent="a")
    assert (refused.status_code, refused.json()["error"]["code"]) == (503, "STORE_UNAVAILABLE")
    pair.client.request("c")
    assert pair.client.outcome() == "STORE_UNAVAILABLE"
    eventually(lambda: pair.here.get("/readyz").status_code == 503)
    pair.redis.start()
    eventually(
        lambda: (
            "online"
            in {
                agent["status"]
                for agent in pair.here.get("/v1/agents").json().get("agents", ())
                if agent["id"] == "far"
            }
        )
    )
    pair.client.request("c")
    pair.far.answer(pair.far.next())
    assert pair.client.outcome() == "far"


def test_the_survivor_takes_up_a_killed_replicas_tasks(pair):
    slow = {"target_agent": "a", "mode": "async", "context": {"until": "replica killed"}}
    pair.there.reach(task={"id": "again"}, **slow)
    pair.there.reach(task={"id": "once"}, idempotent=False, **slow)
    pair.client.request("c")
    pair.far.next()
    pair.there.server.process.kill()
    pair.there.server.process.wait()
    released.add("replica killed")
    assert pair.client.outcome() == "AGENT_FAILED"
    eventually(lambda: pair.here.get("/v1/tasks/again").json()["status"] == "succeeded")
    assert "may or may not" in pair.here.get("/v1/tasks/once").json()["error"]["message"]
