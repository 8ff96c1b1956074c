from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from tests.support.processes import eventually, run
from tests.support.reach import gateway
from tests.support.servers import redis
from tests.support.wire import Raw


@pytest.fixture(scope="module")
def pair(agents, tmp_path_factory):
    """The tests go in order: the last one kills a replica."""
    folder = tmp_path_factory.mktemp("replicas")
    (folder / "tools.yaml").write_text("{name: far, tools: [{name: t, require_approval: true}]}")
    with ExitStack() as stack:
        daemon = stack.enter_context(redis(folder))
        config = {
            "state": daemon.url,
            "api_keys": ["key"],
            "capabilities": "tools.yaml",
            "tools": {"t": {"endpoint": f"{agents.url}/plain/t"}},
            "agents": {"a": {"endpoint": f"{agents.url}/plain/a"}},
        }
        here, there = (stack.enter_context(gateway(folder, config)) for _ in range(2))
        far = stack.enter_context(Raw(there.server.url)).register(
            id="far", capabilities=["c"], max_concurrency=1
        )
        client = stack.enter_context(Raw(here.server.url)).register()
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
        used = pool.submit(pair.there.post, "/v1/tools/t", json={}, headers=token)
        (waiting,) = eventually(lambda: pair.there.get("/v1/approvals").json()["approvals"])
        pair.there.post(f"/v1/approvals/{waiting['id']}", json={"user_id": "u", "approve": True})
        assert used.result().json()["output"]["output"] == {"by": "t"}
    assert pair.there.delete(f"/v1/tasks/{task_id}").json()["status"] == "cancelled"
    assert pair.client.outcome() == pair.far.next()["params"]["payload"]["code"] == "TASK_CANCELLED"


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
    slow = {"target_agent": "a", "mode": "async", "context": {"sleep": 2}}
    pair.there.reach(task={"id": "again"}, **slow)
    pair.there.reach(task={"id": "once"}, idempotent=False, **slow)
    pair.client.request("c")
    pair.far.next()
    pair.there.server.process.kill()
    assert pair.client.outcome() == "AGENT_FAILED"
    eventually(lambda: pair.here.get("/v1/tasks/again").json()["status"] == "succeeded")
    assert "may or may not" in pair.here.get("/v1/tasks/once").json()["error"]["message"]
