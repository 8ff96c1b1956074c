"""A marked text goes in by every way, and is then searched for in every file, table and key.

The places where it is found before are those of the table in docs/reference/store.md.
"""

import asyncio
import sqlite3
from contextlib import ExitStack, closing
from types import SimpleNamespace
from uuid import uuid4

import httpx
import psycopg
import pytest
import redis as redis_client
from fastapi import FastAPI, Request

from agent_reach import Agent, BaseAgent, NotMine, ReachError
from tests.support.processes import eventually, run, service
from tests.support.reach import gateway, write_config
from tests.support.servers import postgres, redis
from tests.support.threads import serving

BILLING, TRAVEL = "invoice refund payment", "hotel flight taxi"
IN_THE_GATEWAY = {"tasks", "spans", "audit", "feedback", "objects"}
NEVER_KEPT = "system-prompt-or-tool-result"
SHORT_DAYS = 1 / 86_400


class Echo(BaseAgent):
    async def handle(self, task):
        act = task.context.get(self.name)
        if act == "disowns":
            raise NotMine
        if act == "fails":
            raise ReachError("AGENT_FAILED", task.text)
        if act in ("tool", "slow-tool", "ungranted"):
            return await task.call_tool(act, {"text": task.text})
        if act == "calls":
            return await task.call_agent("travel", task.text * 10_000)
        return {"summary": task.text * (1000 if act == "large" else 1)}


@pytest.fixture(scope="module")
def agents():
    app = FastAPI()
    app.state.waiting = set()
    for name in ("billing", "travel", "general"):
        app.mount(f"/{name}", Echo(name).app)

    @app.post("/echo")
    async def echo(call: dict):
        if call.get("tool") == "slow-tool":
            app.state.waiting.add(call["user_id"])
            while call["user_id"] in app.state.waiting:
                await asyncio.sleep(0.02)
        return call.get("arguments")

    @app.post("/spills")
    async def fails_with_a_large_output(request: Request):
        return {"output": str((await request.json())["task"]) * 100, "status": "failed"}

    with serving(app) as app.state.url:
        yield app.state


@pytest.fixture(scope="module", params=["sqlite", "redis and postgresql"])
def site(request, agents, fixed_model, tmp_path_factory):
    site = SimpleNamespace(folder=tmp_path_factory.mktemp("site"), redis=None, postgres=None)
    with ExitStack() as site.stack:
        if request.param != "sqlite":
            site.redis = site.stack.enter_context(redis(tmp_path_factory.mktemp("redis"))).url
            site.postgres = site.stack.enter_context(postgres()).url
        site.store = "--store", site.postgres or site.folder / "store.db"
        site.router = site.stack.enter_context(service(fixed_model, *site.store))
        tools = ["tool", "slow-tool", "ungranted"]
        listed = {name: f"{agents.url}/{name}/run" for name in ("billing", "travel", "general")}
        site.config = {
            "router": site.router.url,
            "router_timeout_ms": 20_000,
            "state": site.redis or "gateway.db",
            "admin_keys": ["key"],
            "max_inline_bytes": 8000,
            "callback_hosts": ["127.0.0.1"],
            "tools": {name: {"endpoint": f"{agents.url}/echo"} for name in tools},
            "agents": {name: {"endpoint": url, "tools": tools} for name, url in listed.items()}
            | {"spills": {"endpoint": f"{agents.url}/spills"}},
        }
        site.gateway = site.stack.enter_context(gateway(site.folder, site.config))
        yield site


def send_by_every_way(site, agents):
    """Returns the user, and the mark that is in each of their texts."""
    caller, user, mark = site.gateway, f"user/{uuid4().hex}", f"mark{uuid4().hex[:12]}"
    text, seen = f"{BILLING} {mark}", []

    def reach(text=text, route=None, **script):
        context = {"user_id": user, "session_id": uuid4().hex} | script
        seen.append(caller.reach(text, context=context, **route or {}))
        return seen[-1].json()

    for tool in ("tool", "slow-tool"):
        caller.post("/v1/grants", json={"user_id": user, "agent": "billing", "tool": tool})
    billing = {"target_agent": "billing"}
    assert reach(billing="disowns", route=billing)["routing"]["agent"] == "travel"
    assert "$ref" in reach(billing="large", route=billing)["output"]
    assert "$ref" in reach(billing="calls", route=billing)["output"]
    assert reach(billing="tool", route=billing)["output"] == {"text": text}
    assert reach(billing="ungranted", route=billing)["error"]["code"] == "TOOL_PERMISSION_DENIED"
    assert mark in reach(billing="fails", route=billing)["error"]["message"]
    assert reach(route={"target_agent": "spills"})["status"] == "failed"
    assert len(reach(f"{BILLING} and then {TRAVEL} {mark}")["output"]["parts"]) == 2
    reach(route={"workflow": {"name": "w", "steps": [{"step_id": "s", "capability": "travel"}]}})
    reach(route={"mode": "async", "callback_url": f"{agents.url}/echo"})

    messages = [
        {"role": "system", "content": NEVER_KEPT},
        {"role": "user", "content": f"earlier {mark}"},
        {"role": "tool", "content": NEVER_KEPT},
        {"role": "assistant", "content": f"about {mark}"},
        {"role": "user", "content": text},
    ]
    for stream in (False, True):
        chat = {"messages": messages, "user": user, "context": {"billing": "disowns"}}
        seen.append(caller.post("/v1/chat/completions", json=chat | {"stream": stream}))

    async def over_the_websocket():
        async with Agent(broker_url=caller.server.url, token="key") as agent:

            @agent.register("echo")
            async def echo(request):
                return request.input_data

            await agent.update(capabilities=["echo"])
            result = await agent.call(text * 10_000, capability="echo", context={"user_id": user})
            assert result.output_data == text * 10_000

    asyncio.run(over_the_websocket())

    with httpx.Client(base_url=site.router.url) as router:
        own = {"text": f"qwv {mark}", "user_id": user}
        decision_id = router.post("/route", json=own).json()["decision_id"]
        seen += [
            router.post("/route/batch", json={"requests": [own | {"explain": True}]}),
            router.post("/gateway", json={"messages": messages, "user": user}),
            router.post("/feedback", json=own | {"text": f"{mark} again", "agent": "travel"}),
            caller.post("/v1/feedback", json={"decision_id": decision_id, "agent": "travel"}),
        ]
    assert [answer.status_code for answer in seen if not answer.is_success] == [403, 502, 502]
    eventually(lambda: holders(site, mark) >= IN_THE_GATEWAY | {"decisions", "labels"})
    assert not holders(site, NEVER_KEPT)
    return user, mark


def holders(site, mark):
    """Returns the names of the tables, kinds of Redis key and files that hold the mark."""
    found, needle = set(), mark.encode()
    logs = {site.router.log, site.gateway.server.log}
    for file in [*site.folder.rglob("*"), *logs]:
        if file.suffix == ".db":
            with closing(sqlite3.connect(f"{file.as_uri()}?mode=ro", uri=True)) as database:
                names = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
                for (name,) in names.fetchall():
                    if mark in str(database.execute(f'SELECT * FROM "{name}"').fetchall()):
                        found.add(name)
        try:
            if needle in file.read_bytes():
                found.add("objects" if "objects" in file.parts else file.name.split("-")[0])
        except (IsADirectoryError, FileNotFoundError):
            pass
    if site.redis:
        with redis_client.Redis.from_url(site.redis) as client:
            read = {b"string": client.get, b"hash": client.hgetall, b"set": client.smembers}
            read |= {b"zset": lambda key: client.zrange(key, 0, -1), b"none": str}
            for key in client.scan_iter(count=1000):
                if mark in str([key, read[client.type(key)](key)]):
                    found.add(key.decode().split(":")[1])
    if site.postgres:
        with psycopg.connect(site.postgres) as database:
            query = "SELECT tablename FROM pg_tables WHERE schemaname = 'reach_router'"
            for (name,) in database.execute(query).fetchall():
                if mark in str(database.execute(f"SELECT * FROM reach_router.{name}").fetchall()):
                    found.add(name)
    return found


def test_a_deleted_users_text_is_nowhere_and_anothers_stays(site, agents):
    (user, mark), (other, others_mark) = (send_by_every_way(site, agents) for _ in range(2))
    caller, kept = site.gateway, holders(site, others_mark)
    files = {"gateway.db", "store.db"}
    assert kept - files == IN_THE_GATEWAY | {"decisions", "labels"}
    context = {"user_id": user, "billing": "slow-tool"}
    running = caller.reach(mark, context=context, target_agent="billing", mode="async")
    eventually(lambda: user in agents.waiting)

    outcome = caller.delete(f"/v1/users/{user}").raise_for_status().json()
    assert (outcome["router"], holders(site, mark)) == ("deleted", set())
    agents.waiting.clear()  # the tool's answer now comes too late to be stored

    def calls():
        return caller.get("/v1/audit", params={"user_id": user}).json()["calls"]

    eventually(lambda: calls()[0]["outcome"] == "succeeded")
    assert [(call["arguments"], call["result"]) for call in calls()] == [(None, None)] * 3
    assert caller.get(running.headers["Location"]).status_code == 404
    assert caller.get("/v1/grants", params={"user_id": user}).json() == {"grants": []}
    assert (holders(site, mark), holders(site, others_mark)) == (set(), kept)

    run("forget", "--user", other, "--config", "gateway.yaml", cwd=site.folder)
    assert holders(site, others_mark) == set()


def test_past_the_retention_only_labels_hold_a_text(site, agents, fixed_model):
    """This comes last, since it stops the servers."""
    user, mark = send_by_every_way(site, agents)
    site.router.process.terminate()
    site.router.process.wait(60)
    unreached = site.gateway.delete("/v1/users/nobody")
    assert (unreached.status_code, unreached.json()["router"]) == (502, "failed")
    assert "not the router's" in unreached.json()["error"]["message"]

    write_config(site.folder, site.config | {"retention_days": SHORT_DAYS})
    with service(fixed_model, *site.store, "--retention-days", str(SHORT_DAYS)) as site.router:
        eventually(lambda: holders(site, mark) - {"store.db"} == {"labels"}, 60)
    calls = site.gateway.get("/v1/audit", params={"user_id": user}).json()["calls"]
    assert [(call["outcome"], call["arguments"]) for call in calls] == [
        ("denied", None),
        ("succeeded", None),
    ]
    site.gateway.server.process.terminate()
    site.gateway.server.process.wait(60)
    assert not [*site.folder.glob("*-wal"), *site.folder.glob("*-shm")]
