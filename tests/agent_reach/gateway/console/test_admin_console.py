import json

import pytest
from playwright.sync_api import expect

from tests.support.browser import page_at, screenshot

expect.set_options(timeout=30_000)

MARKUP = "<img src=x onerror=alert(1)>"
FLOW = {
    "name": "工单/ticket",
    "inputs": ["text"],
    "steps": [
        {"step_id": "detect", "capability": "billing", "input_map": {"text": "$.text"}},
        {"step_id": "look_up", "capability": "travel", "input_map": {"text": "$.text"}},
        {"step_id": "access", "capability": "billing", "input_map": {"text": "$.detect.by"}},
        {"step_id": "reply", "capability": "general", "depends_on": ["access", "look_up"]},
    ],
}


@pytest.fixture
def page(caller):
    with page_at(caller.console) as opened:
        opened.locator("input[type=password]").fill("key")
        opened.keyboard.press("Enter")
        yield opened


def row(page, text):
    return page.locator("tr", has_text=text).first


def go(page, tab):
    page.locator("nav").get_by_text(tab, exact=True).click()


def test_an_operator_looks_after_agents_tasks_and_tools(join, caller, page):
    assert caller.get("/console").status_code == 404
    agent = join(works=True, id=MARKUP, tags={"language": "zh"})
    row(page, MARKUP).get_by_text("Take out").click()
    expect(row(page, MARKUP)).to_contain_text("taken out")
    screenshot(page, "admin-agents")
    row(page, MARKUP).get_by_text("Put back").click()
    expect(row(page, MARKUP)).to_contain_text("online")
    agent.socket.socket.shutdown(2)
    go(page, "Alerts")
    expect(row(page, MARKUP)).to_contain_text("broke")

    caller.post("/v1/grants", json={"user_id": "viewer", "agent": "Tooled", "tool": "write"})
    context = {"user_id": "viewer", "Tooled": {"sleep": 0.3, "tool": ["write", {"title": MARKUP}]}}
    task_id = caller.reach(MARKUP, context=context, target_agent="Tooled", mode="async").json()[
        "task_id"
    ]
    go(page, "Approvals")
    expect(row(page, "viewer")).to_contain_text(MARKUP)
    screenshot(page, "admin-approvals")
    row(page, "viewer").get_by_text("Approve").click()
    go(page, "Audit log")
    expect(row(page, "viewer")).to_contain_text("succeeded")
    page.get_by_text("中文").click()
    go(page, "任务")
    expect(row(page, task_id)).to_contain_text("成功")
    screenshot(page, "admin-tasks")
    page.get_by_text(task_id).click()
    expect(page.locator("#summary")).to_contain_text("网关耗时")
    expect(page.locator(".track .tool-time")).to_have_count(1)


def test_a_workflow_is_drawn_checked_and_saved(caller, page):
    go(page, "Workflows")
    editor = page.get_by_label("Definition")
    editor.fill(json.dumps(FLOW).replace("$.text", "$.reply", 1))
    expect(page.locator("#verdict")).to_contain_text("cycle")
    page.get_by_text("Save", exact=True).click()
    expect(page.get_by_role("alert")).to_contain_text("cycle")
    editor.fill(json.dumps(FLOW))
    page.get_by_text("Save", exact=True).click()
    expect(page.get_by_text("Version 1")).to_be_visible()
    tops = [box.bounding_box()["y"] for box in page.locator("#picture rect").all()]
    assert tops[0] == tops[1] < tops[2] < tops[3]
    screenshot(page, "admin-workflow")
    slow = {"travel": {"sleep": 0.2}, "billing": {"sleep": 0.05}}
    answer = caller.reach(
        task={"input": {"text": "hi"}}, context=slow, workflow=FLOW["name"]
    ).json()
    page.goto(f"{caller.console}/console#trace/{answer['trace_id']}")
    expect(page.locator(".track .agent-time")).to_have_count(4)
    screenshot(page, "admin-trace")
