"""Each route of both servers, with each kind of key.

A route that is not named here must refuse all but admins, so a new one cannot be forgotten.
"""

import asyncio
import json
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from uuid import uuid4

import httpx
import pytest
from websockets import ConnectionClosed, InvalidStatus

from agent_reach import Agent
from tests.support.processes import eventually, free_port, service
from tests.support.reach import Caller, agents_app, envelope, gateway, released, write_config
from tests.support.threads import serving
from tests.support.wire import Raw, message

# The real command, which also writes down the routes of the application that it serves.
LISTING = """
import fastapi, json, os, pathlib, runpy
build = fastapi.FastAPI.build_middleware_stack
def listed(app):
    routes = fastapi.routing.iter_route_contexts(app.routes)
    found = [[method, one.path] for one in routes for method in one.methods or ["WEBSOCKET"]]
    pathlib.Path(os.environ["ROUTES"]).write_text(json.dumps(found))
    return build(app)
fastapi.FastAPI.build_middleware_stack = listed
runpy.run_module("router_cli", run_name="__main__")
"""
PUBLIC = r"(GET|HEAD) /(healthz|readyz|openapi.json|console|console/static/{name})?"
# Besides the public routes, what each kind of key is admitted to.
SERVICE = {
    "none": "",
    "wrong": "",
    "routing": r"POST (/v1)?/(route|route/batch|feedback|systemone)"
    r"|GET (/v1)?/(agents|model|models|metrics)|\w+ /gateway.*",
    "admin": ".*",
}
SHARED = r"(GET|POST) /v1/objects.*"
TOOL_CALL = r"POST /v1/tools/{name:path}"
GATEWAY = {
    "none": "",
    "wrong": "",
    "agent": rf"{SHARED}|WEBSOCKET /ws",
    "token": rf"{SHARED}|{TOOL_CALL}|GET /v1/tools|POST /v1/agent/reach",
    "shop": rf"{SHARED}|WEBSOCKET /ws|POST /v1/(agent/reach|chat/completions|feedback)"
    r"|GET /(metrics|v1/(models.*|tools|audit|traces/.*))|\w+ /v1/(tasks|grants|approvals).*",
    "admin": rf"(?!{TOOL_CALL}).*",
}


@pytest.fixture(scope="module")
def servers(fixed_model, tmp_path_factory):
    folder, app = tmp_path_factory.mktemp("keys"), agents_app("Tooled")
    program = {"program": [sys.executable, "-c", LISTING]}
    with ExitStack() as stack:
        url = stack.enter_context(serving(app))
        keys = {"REACH_API_KEYS": "routing", "REACH_ADMIN_KEYS": "admin"}
        options = {"ROUTES": str(folder / "service.json"), **keys, **program}
        router = stack.enter_context(
            service(fixed_model, "--store", folder / "store.db", **options)
        )
        config = {
            "router": router.url,
            "router_key": "${ROUTER_KEY}",
            "router_timeout_ms": 20_000,
            "api_keys": {"Shop": "${SHOP_KEY}", "other": "other"},
            "admin_keys": ["admin"],
            "agent_keys": {"*": "agent"},
            "tools": {name: {"endpoint": f"{url}/plain/{name}"} for name in ("x", "write")},
            "agents": {
                "billing": {"endpoint": f"{url}/plain/billing", "tools": ["x"]},
                "travel": {"endpoint": f"{url}/plain/travel"},
                "large": {"endpoint": f"{url}/large"},
                "Tooled": {
                    "endpoint": f"{url}/sdk/Tooled/run",
                    "tools": ["x", {"name": "write", "require_approval": True}],
                },
            },
        }
        port = str(free_port())
        options = {
            "ROUTES": str(folder / "gateway.json"),
            "SHOP_KEY": "shop",
            "ROUTER_KEY": "admin",
        }
        options |= {"REACH_ADMIN_ENABLED": "1", "REACH_ADMIN_PORT": port, **program}
        started = stack.enter_context(gateway(folder, config, **options))
        started.config = config
        started.router, started.seen = router, app.state.seen
        started.console = f"http://127.0.0.1:{port}"  # it serves the other routes too
        yield started


@pytest.fixture(scope="module")
def holders(servers):
    with ExitStack() as stack:
        yield [
            stack.enter_context(Caller(base_url=servers.base_url, headers=bearer(key), timeout=60))
            for key in ("shop", "other", "admin")
        ]


def bearer(key):
    return {} if key == "none" else {"Authorization": f"Bearer {key}"}


def is_admitted(client, method, path, key):
    if method == "WEBSOCKET":
        try:
            with Raw(str(client.base_url), key):
                return True
        except InvalidStatus as refusal:
            return refusal.response.status_code not in (401, 403)
    address = re.sub(r"\{.*?\}", "x", path) + "?user_id=x&id=x"
    response = client.request(method, address, json={}, headers=bearer(key))
    assert response.status_code != 500, (method, path, key)
    return response.status_code not in (401, 403)


def walk(url, routes, rights, secrets):
    assert len(routes) > 25
    with httpx.Client(base_url=url, timeout=60) as client:
        return [
            (kind, method, path)
            for method, path in routes
            for kind, allowed in rights.items()
            if is_admitted(client, method, path, secrets.get(kind, kind))
            != bool(re.fullmatch(f"{PUBLIC}|{allowed}", f"{method} {path}"))
        ]


def test_every_route_of_the_service(servers):
    routes = json.loads((servers.folder / "service.json").read_text())
    assert walk(servers.router.url, routes, SERVICE, {}) == []


def test_every_route_of_the_gateway(servers, holders):
    shop, *_ = holders
    shop.post("/v1/grants", json={"user_id": "u", "agent": "billing", "tool": "x"})
    running = shop.reach(
        context={"user_id": "u", "sleep": 600}, target_agent="billing", mode="async"
    )
    token = eventually(lambda: servers.seen)[-1][2]["x-reach-token"]
    routes = json.loads((servers.folder / "gateway.json").read_text())
    assert ["WEBSOCKET", "/ws"] in routes
    secrets = {"token": token, "wrong": "${SHOP_KEY}"}
    assert walk(servers.console, routes, GATEWAY, secrets) == []
    shop.delete(running.headers["Location"]).raise_for_status()


def listed(client, what, **parameters):
    return next(iter(client.get(f"/v1/{what}", params=parameters).json().values()))


def use(client, user, tool, **route):
    context = {"user_id": user, "Tooled": {"tool": [tool, {}]}}
    return client.reach(
        task={"id": route.pop("id", uuid4().hex)}, context=context, target_agent="Tooled", **route
    )


def test_sent_before_names_no_call_of_another_key(holders):
    (shop, other, _), user = holders, uuid4().hex

    def start(client, **script):
        client.post("/v1/grants", json={"user_id": user, "agent": "Tooled", "tool": "write"})
        context = {"user_id": user, "Tooled": {"tool": ["write", {}], **script}}
        body = envelope(context=context, target_agent="Tooled", mode="async") | {"trace_id": user}
        return client.post("/v1/agent/reach", json=body).headers["Location"]

    theirs, ours = start(other, until=user), start(shop)
    (call,) = eventually(lambda: listed(shop, "approvals", user_id=user))
    shop.post(f"/v1/approvals/{call['id']}", json={"user_id": user, "approve": True})
    eventually(lambda: shop.get(ours).json()["status"] == "succeeded")
    released.add(user)
    (same,) = eventually(lambda: listed(other, "approvals", user_id=user))
    other.delete(theirs)
    assert same["sent_before"] is None


def test_a_key_sees_cancels_and_approves_only_what_it_sent(holders):
    (shop, other, admin), user = holders, uuid4().hex
    shop.post("/v1/grants", json={"user_id": user, "agent": "Tooled", "tool": "write"})
    trace_id = use(shop, user, "write", id=user, mode="async").json()["trace_id"]
    (call,) = eventually(lambda: listed(shop, "approvals", user_id=user))

    def counts(client):
        lists = [listed(client, what, user_id=user) for what in ("approvals", "audit", "grants")]
        return list(map(len, [*lists, listed(client, "tasks", q=user)]))

    assert (counts(shop), counts(admin), counts(other)) == ([1] * 4, [1] * 4, [0] * 4)
    yes, task = {"user_id": user, "approve": True}, f"/v1/tasks/{user}"
    assert other.post(f"/v1/approvals/{call['id']}", json=yes).status_code == 404
    assert (other.get(task).status_code, other.delete(task).status_code) == (404, 404)
    assert use(other, user, "write", id=user, mode="async").status_code == 409
    shop.post(f"/v1/approvals/{call['id']}", json=yes).raise_for_status()
    eventually(lambda: shop.get(task).json()["status"] == "succeeded")
    spans = [len(listed(client, f"traces/{trace_id}")) for client in holders]
    assert (spans, listed(other, "tasks", q=user)) == ([3, 0, 3], [])
    assert listed(admin, "audit", user_id=user)[0]["approval"]["by"] == "Shop"


def test_a_keys_grant_holds_only_for_its_own_tasks(holders):
    (shop, other, admin), user = holders, uuid4().hex

    def after(client, method, **session):
        grant = {"user_id": user, "agent": "Tooled", "tool": "x"} | session
        client.request(method, "/v1/grants", json=grant).raise_for_status()
        return [use(sender, user, "x").is_success for sender in (shop, other)]

    assert after(shop, "POST") == [True, False]
    assert after(other, "DELETE") == [True, False]
    assert after(admin, "POST") == [True, True]
    assert after(shop, "DELETE") == [False, True]
    assert after(shop, "POST") == [True, True]
    assert after(admin, "DELETE") == [False, False]


def test_a_callers_key_cannot_be_an_agent_or_get_anothers_results(servers, holders):
    url, (_, _, admin) = servers.server.url, holders
    with Raw(url, "shop") as shop, Raw(url, "other") as other, Raw(url, "agent") as agent:
        refusal = shop.ask("REGISTER", {"id": "app", "capabilities": ["work"]})["error"]["data"]
        assert (refusal["code"], "agent_keys" in refusal["message"]) == ("FORBIDDEN", True)
        other.register(id="app")
        shop.register(id="app")
        assert "error" in shop.ask("UPDATE_META", {"capabilities": ["work"]})
        for name in ("app", "Shop/app"):
            assert admin.reach(target_agent=name).status_code == 404
        agent.register(capabilities=["work"])
        shop.request("work", payload={"callback": "local://done"})
        assert shop.next()["result"]["message_type"] == "TASK_ACCEPTED"
        agent.answer(agent.next())
        assert shop.next()["params"]["payload"]["output_data"] == agent.id
        assert other.is_quiet()


def test_a_large_object_is_read_only_for_its_own_key(servers, holders):
    shop, other, admin = holders
    large, url = {"megabytes": 2, "status": "succeeded"}, servers.server.url

    async def echoed():
        agent = Agent(broker_url=url, token="agent")

        @agent.register("echo")
        async def echo(request):
            return request.input_data

        async with agent, Agent(broker_url=url, token="shop") as app:
            result = await app.call("x" * 300_000, capability="echo")
            assert result.output_data == "x" * 300_000
            return shop.get(f"/v1/tasks/{result.task_id}").json()["output"]

    for reference in (
        shop.post("/v1/objects", json={"text": "private"}).json(),
        shop.reach(context=large, target_agent="large").json()["output"],
        asyncio.run(echoed()),  # an agent's key uploaded this one
    ):
        path = reference["$ref"]
        step = {"step_id": "s", "capability": "travel", "input_map": {"$ref": "$.path"}}
        flow = {"name": "w", "inputs": ["path"], "steps": [step]}

        def statuses(client, path=path, flow=flow):
            sent = client.reach(task={"input": {"file": {"$ref": path}}}, target_agent="travel")
            mapped = client.reach(task={"input": {"path": path}}, workflow=flow)
            return [answer.status_code for answer in (sent, mapped, client.get(path))]

        assert list(map(statuses, (other, admin, shop))) == [[404] * 3, [200] * 3, [200] * 3]


def test_an_agent_that_repeats_a_reference_does_not_hand_the_object_over(servers, holders):
    shop, other, _ = holders
    reference = shop.post("/v1/objects", json="private").json()
    with Raw(servers.server.url, "agent") as agent, ThreadPoolExecutor() as pool:
        agent.register()
        body = {"model": agent.id, "messages": [{"role": "user", "content": "hi"}]}
        chat = pool.submit(other.post, "/v1/chat/completions", json=body)
        result = message("TASK_RESPONSE", {"output_data": reference})
        agent.send(id=agent.next()["id"], result=result)
        assert (chat.result().status_code, other.get(reference["$ref"]).status_code) == (404, 404)


def test_two_keys_that_use_one_session_id_have_two_sessions(servers, holders):
    (shop, other, _), session = holders, {"user_id": "ann", "session_id": uuid4().hex}

    def current_agent(client):
        answer = client.reach("👍", context=session).json()
        _, route, *_ = listed(client, f"traces/{answer['trace_id']}")
        return route["attributes"].get("current_agent")

    shop.reach(context=session, target_agent="travel")
    assert current_agent(other) is None
    other.reach(context=session, target_agent="billing")
    assert current_agent(shop) == "travel"

    alone = {"context": session | {"sleep": 600}, "exclusive": True, "mode": "async"}
    running = shop.reach(target_agent="travel", **alone)
    beside = [client.reach(context=session, target_agent="travel") for client in (shop, other)]
    shop.delete(running.headers["Location"])
    assert [answer.status_code for answer in beside] == [409, 200]


def test_a_steps_id_cannot_be_known_from_its_workflows(servers, holders):
    """An SDK would answer that id with the step's result, whoever sent it."""
    shop, *_ = holders
    flow = {"name": "w", "steps": [{"step_id": "s", "capability": "travel"}]}
    shop.reach(task={"id": "guessable"}, workflow=flow).raise_for_status()
    assert re.fullmatch(r"guessable\.s\.0\.[0-9a-f]{12}", servers.seen[-1][1]["task"]["id"])


def test_a_key_that_is_taken_away_loses_its_connection(servers):
    keys = servers.config["api_keys"] | {"brief": "brief"}
    write_config(servers.folder, servers.config | {"api_keys": keys})
    eventually(lambda: servers.get("/v1/tasks", headers=bearer("brief")).is_success)
    with Raw(servers.server.url, "brief") as brief, Raw(servers.server.url, "shop") as shop:
        brief.register()
        write_config(servers.folder, servers.config)
        eventually(lambda: servers.get("/v1/tasks", headers=bearer("brief")).status_code == 401)
        with suppress(ConnectionClosed):
            brief.request("travel", kind="agent")
        assert (brief.next(), shop.register().is_quiet()) == ("closed", True)


def test_feedback_through_the_gateway_has_the_rights_of_its_own_key(servers, holders):
    """The gateway's `router_key` is an admin's, and a caller must not borrow that."""
    (shop, _, admin), text = holders, "invoice refund payment"
    decision_id = shop.reach(text).json()["routing"]["decision"]["decision_id"]

    def after_label_by(client):
        label = {"decision_id": decision_id, "agent": "travel"}
        client.post("/v1/feedback", json=label).raise_for_status()
        export = f"{servers.router.url}/console/api/export?form=jsonl"
        (row,) = map(json.loads, httpx.get(export, headers=bearer("admin")).text.splitlines())
        return row

    callers, admins = after_label_by(shop), after_label_by(admin)
    assert (callers["given_by"].endswith("/Shop"), callers["labelled_by"]) == (True, "caller")
    assert ("/" in admins["given_by"], "labelled_by" in admins) == (False, False)
    unknown = {"decision_id": "d-0000000000000000", "agent": "travel"}
    assert shop.post("/v1/feedback", json=unknown).status_code == 404
