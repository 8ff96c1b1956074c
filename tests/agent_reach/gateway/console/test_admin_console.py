import json
import re
import signal

import pytest
from playwright.sync_api import expect

from tests.support.browser import PHONE, screenshot
from tests.support.firefox import firefox_at
from tests.support.processes import eventually
from tests.support.reach import write_config

MARKUP = "<img src=x onerror=alert(1)>"
LONG_ID = 1234567890123456789
LISTS = ("agents", "tasks", "alerts", "approvals", "audit", "actions")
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


def row(page, text):
    return page.locator("tr", has_text=text).first


def button(where, name):
    return where.get_by_role("button", name=name)


def go(page, tab):
    page.locator("nav").get_by_text(tab, exact=True).click()


def refresh(page):
    """As the page's timer does every three seconds."""
    page.evaluate("dispatchEvent(new Event('redraw'))")


def slow_down(page):
    limits = {"offline": False, "latency": 400, "downloadThroughput": -1, "uploadThroughput": -1}
    session = page.context.new_cdp_session(page)
    session.send("Network.enable")
    session.send("Network.emulateNetworkConditions", limits)


def aim_at(page, target):
    """Returns a function that clicks on that spot, whatever is there by then."""
    target.hover()
    box = target.bounding_box()
    return lambda: page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)


def done_by_operator(caller, text):
    found = caller.get("/v1/actions", params={"q": text, "operator": "night-shift"})
    return [action["action"] for action in found.json()["actions"]][::-1]


def waiting(caller):
    return [call["user_id"] for call in caller.get("/v1/approvals").json()["approvals"]]


def test_many_clicks_on_approve_approve_one_call(caller, page, ask):
    first, second = ask({"id": LONG_ID, "title": f"{MARKUP}\u202e"}), ask()
    go(page, "Approvals")
    expect(row(page, first)).to_contain_text(f'{{"id":{LONG_ID},"title":"{MARKUP}\\u202e"}}')
    slow_down(page)
    click_again = aim_at(page, button(row(page, first), "Approve"))
    button(row(page, first), "Approve").dblclick()
    click_again()
    expect(row(page, first)).to_contain_text("approved")
    click_again()
    screenshot(page, "admin-approvals")
    expect(page.get_by_role("alert")).to_be_hidden()
    go(page, "Audit log")
    expect(row(page, first)).to_contain_text("by night-shift")
    expect(row(page, first)).to_contain_text(str(LONG_ID))
    assert (waiting(caller), done_by_operator(caller, first)) == ([second], ["approve"])


def test_a_list_goes_on_while_it_is_in_use_and_a_frozen_gateway_is_noticed(caller, page, ask):
    first = ask({"title": "lunch"})
    page.clock.install()
    page.goto(f"{caller.console}#approvals/q=lunch+write")
    page.reload()
    row(page, first).get_by_text(first).click(click_count=3)
    page.mouse.move(0, 0)
    second = ask({"title": "lunch"})
    page.clock.fast_forward(30_000)
    expect(button(page, "Show changes (1)")).to_be_visible()
    assert page.evaluate("getSelection().toString()").strip() == first
    page.get_by_role("searchbox").click()
    page.clock.fast_forward(30_000)
    expect(row(page, second)).to_be_visible()

    caller.server.process.send_signal(signal.SIGSTOP)
    try:
        eventually(lambda: page.clock.fast_forward(7000) or page.locator("#banner").is_visible())
        screenshot(page, "admin-frozen")
    finally:
        caller.server.process.send_signal(signal.SIGCONT)
    expect(page.locator("#banner")).to_be_hidden()

    page.goto(f"{caller.console}#trace/{first}")
    expect(page.get_by_text("It is still running")).to_be_visible()
    caller.delete(f"/v1/tasks/{first}")
    page.clock.fast_forward(3000)
    expect(page.locator("#timeline")).to_be_visible()


def test_a_call_that_was_already_sent_is_marked(caller, page, ask):
    user = ask({"pay": 1}, again=True)
    go(page, "Approvals")
    button(row(page, user), "Approve").click()
    page.mouse.move(0, 0)
    eventually(lambda: user in waiting(caller) and done_by_operator(caller, user))
    refresh(page)
    expect(page.get_by_text("Approving runs the tool again")).to_be_visible()
    screenshot(page, "admin-sent-before")


def test_a_row_that_ends_under_the_pointer_keeps_its_place(caller, page, ask):
    first, second, third = ask(), ask(), ask()
    go(page, "Approvals")
    click = aim_at(page, button(row(page, first), "Approve"))
    place = row(page, second).bounding_box()
    caller.delete(f"/v1/tasks/{first}")
    expect(row(page, first)).to_contain_text("no longer waiting")
    click()
    assert (row(page, second).bounding_box(), waiting(caller)) == (place, [second, third])

    # A finger does not hover, so a button that has just moved takes no tap.
    page.evaluate("""() => new MutationObserver((_, watch) => {
      const button = document.querySelector("tbody button"), box = button.getBoundingClientRect();
      window.wasHit = document.elementFromPoint(box.x + 5, box.y + 5) === button;
      watch.disconnect();
    }).observe(document.querySelector("tbody"), { childList: true })""")
    page.mouse.move(0, 0)
    refresh(page)
    expect(row(page, first)).to_have_count(0)
    assert page.evaluate("wasHit") is False


def test_a_stale_approve_says_so_and_the_list_goes_on(caller, page, ask):
    user = ask()
    go(page, "Approvals")

    def end_first(route):
        caller.delete(f"/v1/tasks/{user}")
        route.continue_()

    page.route("**/v1/approvals/*", end_first)
    button(row(page, user), "Approve").click()
    expect(page.get_by_role("alert")).to_contain_text("your click did nothing")
    later = ask()
    button(page, "Show changes (2)").click()
    expect(row(page, later)).to_be_visible()
    expect(page.get_by_role("alert")).to_be_visible()
    page.set_viewport_size(PHONE)
    expect(button(page, "Refuse")).to_be_in_viewport(ratio=1)
    screenshot(page, "admin-phone")


def test_many_clicks_on_take_out_take_an_agent_out(join, caller, page):
    assert caller.get("/console").status_code == 404
    agent = join(works=True, id=MARKUP, tags={"language": "zh"})
    refresh(page)
    expect(row(page, "down")).to_contain_text("unreachable")
    take_out = button(row(page, MARKUP), "Take out")
    click_again = aim_at(page, take_out)
    take_out.dblclick()
    expect(row(page, MARKUP)).to_contain_text("by night-shift")
    button(row(page, MARKUP), "Put back").hover()
    click_again()
    screenshot(page, "admin-agents")
    assert done_by_operator(caller, MARKUP) == ["take_out"]
    button(row(page, MARKUP), "Put back").click()
    expect(row(page, MARKUP)).to_contain_text("online")
    agent.socket.socket.shutdown(2)
    go(page, "Alerts")
    expect(row(page, MARKUP)).to_contain_text("broke")
    go(page, "Actions")
    expect(row(page, "Put back an agent")).to_contain_text("night-shift")


def test_an_old_failure_is_found_and_shows_its_cause(caller, page):
    caller.put("/v1/suspensions/general")
    broken = {"context": {"raw": "oops", "status": 500}, "task": {"id": "broken"}}
    caller.reach(MARKUP, target_agent="general", fallback_agents=["plain"], **broken)
    caller.delete("/v1/suspensions/general")
    caller.reach("book a room and claim this fare", task={"id": "split"})
    for _ in range(55):
        caller.reach(target_agent="plain")
    go(page, "Tasks")
    expect(page.locator("tbody tr")).to_have_count(50)

    page.mouse.move(0, 0)
    page.evaluate("scrollTo(0, 900)")
    reading = page.locator("tbody tr").nth(30)
    before = reading.inner_text(), reading.bounding_box()
    caller.reach("a newer one", target_agent="plain")
    refresh(page)
    expect(page.locator(".held")).to_contain_text("(2)")
    assert (reading.inner_text(), reading.bounding_box()) == before

    button(page, "Show changes").click()
    page.get_by_text("Older").click()
    expect(row(page, "split")).to_contain_text("partly failed")
    screenshot(page, "admin-tasks")
    page.get_by_label("Any status").select_option("partly_failed")
    expect(page.locator("tbody tr")).to_have_count(1)
    page.get_by_role("link", name="split").click()
    expect(page.locator("#timeline")).to_contain_text("Failed parts: 1")
    screenshot(page, "admin-trace-split")

    page.get_by_text("中文").click()
    go(page, "任务")
    page.get_by_role("searchbox").fill("onerror 500")
    page.keyboard.press("Enter")
    expect(page.locator("tbody tr")).to_have_count(1)
    page.reload()
    expect(row(page, MARKUP)).to_contain_text("已跳过 general: An operator has taken it out.")
    go(page, "调用链")
    page.get_by_label("调用链 ID").fill("broken")
    page.keyboard.press("Enter")
    expect(page.locator("#timeline tr", has_text="已跳过")).to_contain_text("taken it out")
    expect(page.locator("#timeline tr", has_text="智能体 plain")).to_contain_text("500")
    screenshot(page, "admin-trace-failed")


def test_a_workflow_is_drawn_checked_saved_and_run(caller, page):
    go(page, "Workflows")
    editor = page.get_by_label("Definition")
    editor.fill(json.dumps(FLOW).replace("$.text", "$.reply", 1))
    expect(page.locator("#verdict")).to_contain_text("cycle")
    button(page, "Save").click()
    expect(page.get_by_role("alert")).to_contain_text("cycle")
    editor.fill(json.dumps(FLOW).replace('"$.text"', f'"$.text", "id": {LONG_ID}, "x": 1.0', 1))
    page.get_by_label("Initial data").fill('{"text": "我的发票"}')
    slow_down(page)
    button(page, "Save").dblclick()
    expect(page.locator("a[aria-current].tag")).to_have_text(FLOW["name"])
    expect(page.locator("#picture rect")).to_have_count(4)
    tops = [box.bounding_box()["y"] for box in page.locator("#picture rect").all()]
    assert tops[0] == tops[1] < tops[2] < tops[3]
    button(page, "Save").click()
    expect(page.locator("#saved")).to_have_text("Version 2")
    assert f'"id":{LONG_ID},"x":1.0' in caller.get("/v1/workflows").text

    def lose_answer(route):
        route.fetch()
        route.abort()

    page.route("**/v1/workflow-runs", lose_answer, times=1)
    button(page, "Run").click()
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    button(page, "Run").dblclick()
    expect(page.locator("#run")).to_contain_text("travel: 我的发票")
    assert done_by_operator(caller, FLOW["name"]) == ["save_workflow"] * 2 + ["run_workflow"]
    screenshot(page, "admin-workflow")
    page.locator("#run a").click()
    expect(page.locator(".track .agent-time")).to_have_count(4)


def test_a_workflows_text_is_not_lost(caller, page):
    path, mine = "/v1/workflows/shared", FLOW | {"name": "shared", "description": "mine"}
    caller.put(path, json=FLOW)
    page.goto(f"{caller.console}#workflows/shared")
    editor, warnings = page.get_by_label("Definition"), []
    editor.fill(json.dumps(mine))
    page.on("dialog", lambda dialog: (warnings.append(dialog.message), dialog.dismiss()))
    page.get_by_text("中文").click()
    go(page, "Tasks")
    expect(page).to_have_url(f"{caller.console}#workflows/shared")
    assert len(warnings) == 2

    keys = {"shop-app": "key", "night-shift": "new-key"}
    write_config(caller.folder, caller.config | {"admin_keys": keys})
    try:
        eventually(lambda: caller.get(path, headers={"X-Reach-Key": "new-key"}).is_success)
        button(page, "Save").click()
        page.locator("input[type=password]").fill("key")
        page.keyboard.press("Enter")
    finally:
        write_config(caller.folder, caller.config)
    expect(editor).to_have_value(json.dumps(mine))

    caller.put(path, json=FLOW | {"description": "theirs"})
    button(page, "Save").click()
    expect(page.locator("#conflict")).to_contain_text("version 2 by shop-app")
    assert caller.get(path).json()["description"] == "theirs"
    screenshot(page, "admin-conflict")
    button(page, "Replace it with mine").click()
    expect(page.locator("#saved")).to_have_text("Version 3")
    assert caller.get(path).json()["description"] == "mine"
    eventually(lambda: caller.get(path, headers={"X-Reach-Key": "console-key"}).is_success)


def test_in_firefox_with_double_clicks_and_a_slow_network(caller, ask):
    first, second, ready = ask({"id": LONG_ID}), ask(), ".cell:not([inert]) button:enabled"
    caller.put("/v1/workflows/long", json=FLOW | {"steps": [step_with_long_id()]})
    with firefox_at(f"{caller.console}#approvals") as tab:
        tab.click("input[type=password]")
        tab.type("console-key\n")
        tab.wait_for("tr", str(LONG_ID))
        tab.evaluate("""{
          const quick = fetch, pause = () => new Promise((go) => setTimeout(go, 400));
          window.fetch = (...request) => pause().then(() => quick(...request));
        }""")
        tab.click(ready, "Approve", times=2)
        tab.wait_for("tr", "approved")
        assert (waiting(caller), done_by_operator(caller, first)) == ([second], ["approve"])
        tab.click("nav a", "Agents")
        tab.click(f"tr:has([href$='=plain']) {ready}", "Take out", times=2)
        tab.click(f"tr:has([href$='=plain']) {ready}", "Put back", times=2)
        tab.wait_for(f"tr:has([href$='=plain']) {ready}", "Take out")
        assert done_by_operator(caller, "plain") == ["take_out", "put_back"]
        tab.click("nav a", "Workflows")
        tab.click("a.tag", "long")
        tab.wait_for("#saved", "Version 1")
        tab.click("button", "Save", times=2)
        tab.wait_for("#saved", "Version 2")
        assert caller.get("/v1/workflows/long").json()["steps"] == [step_with_long_id()]
        tab.click("nav a", "Audit log")
        tab.wait_for("tr", "by night-shift")
        screenshot(tab, "admin-firefox")


def step_with_long_id():
    return {"step_id": "only", "capability": "billing", "input_map": {"id": LONG_ID}}


@pytest.mark.parametrize("language", ["en", "zh"])
def test_every_page_has_all_its_words(caller, page, ask, language):
    """It comes last, so that the pages have rows of every kind."""
    user = ask({"title": "季度总结会", "room": LONG_ID})
    caller.post("/v1/tools/write", json={})
    caller.reach(target_agent="down")
    if language == "zh":
        page.get_by_text("中文").click()
    for name in (*LISTS, f"trace/{user}", "workflows/"):
        page.goto(f"{caller.console}#{name}")
        expect(
            page.locator(f"#{name}-list" if name in LISTS else "main .row").first
        ).to_be_visible()
        expect(page.locator(f"nav [aria-current][href='#{name.split('/')[0]}']")).to_be_visible()
        expect(page.locator("main :is(tbody tr, svg)").first).to_be_visible()
        labels = page.locator("main :is(th, h2, option, button, .good, .warn)").all_text_contents()
        assert not re.search(r"[a-z]_[a-z]|undefined|\[object", " ".join(labels))
        screenshot(page, f"admin-{name.split('/')[0]}.{language}")
