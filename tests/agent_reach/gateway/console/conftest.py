from dataclasses import replace
from uuid import uuid4

import pytest
from fastapi import FastAPI
from playwright.sync_api import expect

from router_model import Part
from tests.support.browser import chromium, page_in
from tests.support.processes import eventually, free_port
from tests.support.reach import gateway
from tests.support.threads import serving

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def caller(agents, nowhere, fixed_router, tmp_path_factory):
    """Its router splits every request between an agent that is up and one that is down."""
    parts = tuple(
        Part(name, "model", "confident", 0.9, 0.5, (), None, piece)
        for name, piece in (("travel", "book a room"), ("down", "claim this fare"))
    )
    decision, router = replace(fixed_router.route("hotel flight taxi"), parts=parts), FastAPI()
    router.post("/route")(lambda: decision.to_dict())
    listed = {
        name: {"endpoint": f"{agents.url}/sdk/{name}/run"}
        for name in ("billing", "travel", "general", "Tooled")
    }
    listed["Tooled"]["tools"] = [{"name": "write", "require_approval": True}]
    listed |= {"down": {"endpoint": nowhere}, "plain": {"endpoint": f"{agents.url}/plain/plain"}}
    port, folder = free_port(), tmp_path_factory.mktemp("console")
    with serving(router) as url:
        config = {
            "router": url,
            "router_timeout_ms": 20_000,
            "admin_keys": {"shop-app": "key", "night-shift": "console-key"},
            "tools": {"write": {"endpoint": f"{agents.url}/plain/write"}},
            "agents": listed,
        }
        with gateway(folder, config, REACH_ADMIN_ENABLED="1", REACH_ADMIN_PORT=str(port)) as opened:
            opened.console, opened.config = f"http://127.0.0.1:{port}/console", config
            yield opened


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def page(browser, caller):
    with page_in(browser, caller.console) as opened:
        opened.set_default_timeout(60_000)
        opened.locator("input[type=password]").fill("console-key")
        opened.keyboard.press("Enter")
        expect(opened.locator("#agents-list")).to_be_visible()
        yield opened


@pytest.fixture
def ask(caller):
    """Starts a task whose tool call waits for a new user, who is returned. It is the task's id."""
    users = []

    def asked(arguments=None, **script):
        users.append(user := f"u-{uuid4().hex[:6]}")
        caller.post("/v1/grants", json={"user_id": user, "agent": "Tooled", "tool": "write"})
        context = {"user_id": user, "Tooled": {"tool": ["write", arguments]} | script}
        caller.reach(task={"id": user}, context=context, target_agent="Tooled", mode="async")
        eventually(lambda: user in caller.get("/v1/approvals").text, 60)
        return user

    yield asked
    for user in users:
        caller.delete(f"/v1/tasks/{user}")
