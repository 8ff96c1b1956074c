"""The console in real browsers. test_labelling.py holds the queries behind it."""

import json
import sqlite3
from contextlib import closing, contextmanager

import httpx
import pytest
from playwright.sync_api import expect

from tests.support import tiny
from tests.support.browser import DESKTOP, PHONE, chromium, page_in, screenshot
from tests.support.firefox import firefox_at
from tests.support.processes import eventually, http, service

expect.set_options(timeout=60_000)

MARKUP = "<img src=x onerror=alert(1)> invoice flight"
UNKNOWN_WORK = [f"qqq xxx zzz {ending}" for ending in ("qx", "xz", "zq", "qq", "zx")]
BLOCK = f"<system-reminder>\n{'fixed words ' * 200}\n</system-reminder>"
LONG_CHAT = {
    "messages": [
        *({"role": role, "content": "earlier " * 99} for role in ("user", "assistant") * 5),
        {"role": "user", "content": f"{BLOCK}\nhotel flight taxi\n{BLOCK}"},
    ],
    "user_id": "u-2",
}
PAGES = {  # and something that each shows
    "groups": ".members label",
    "review": ".members label",
    "search/rain": ".members label",
    "labels": ".search",
    "decisions": ".decisions a",
    "decisions/u-1": "#result strong",
    "traffic": "#totals",
    "switch": ".members label",
    "shadow": "#summary",
}


@pytest.fixture(scope="module")
def running(fixed_model, released_model, tmp_path_factory):
    store = tmp_path_factory.mktemp("console") / "store.db"
    options = ("--store", store, "--shadow", released_model)
    with service(fixed_model, *options, REACH_ADMIN_KEYS="root") as started:
        headers = {"Authorization": "Bearer root"}
        client = httpx.Client(base_url=started.url, headers=headers, timeout=60)
        mixed = [f"{a} {b}" for a in tiny.TOPICS["billing"][:4] for b in tiny.TOPICS["天气"][:4]]
        texts = [line["text"] for line in tiny.rows(40, seed=4)] + UNKNOWN_WORK + mixed + [MARKUP]
        requests = [{"text": text, "incumbent": "billing"} for text in texts]
        requests[0]["user_id"] = "u-1"
        client.post("/route/batch", json={"requests": requests})
        eventually(lambda: client.get("/console/api/traffic").json()["decisions"] == len(requests))
        eventually(lambda: not client.post("/console/api/index").json()["left"], seconds=120)
        eventually(lambda: client.get("/console/api/shadow").json()["requests"])
        with closing(sqlite3.connect(store, 60)) as connection, connection:
            # Ids are random, and order the draws. These give every run the same cards.
            connection.execute(
                "UPDATE disagreements SET decision_id = (SELECT 'd-' || content || id "
                "FROM decisions WHERE decision_id = disagreements.decision_id)"
            )
            connection.execute("UPDATE decisions SET decision_id = 'd-' || content || id")
        client.sent, client.store = len(requests), store
        yield client


@pytest.fixture
def console(running):
    """Each test starts with no labels, and with no request before another reviewer."""
    yield running
    with closing(sqlite3.connect(running.store, 60)) as connection, connection:
        connection.execute("DELETE FROM claims")
    while listed := running.get("/console/api/labels").json()["members"]:
        running.post("/console/api/undo", json={"label_ids": [one["label_id"] for one in listed]})


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def opened(browser, console):
    @contextmanager
    def signed_in(tab, locale="en-US", viewport=DESKTOP):
        with page_in(browser, f"{console.base_url}/console#{tab}", locale, viewport) as page:
            sign_in(page, "root")
            yield page

    return signed_in


def sign_in(page, key):
    page.locator("input[type=password]").fill(key)
    page.keyboard.press("Enter")


def exported(console):
    return list(map(json.loads, console.get("/console/api/export?form=jsonl").text.splitlines()))


def labels(console):
    return {row["text"]: row["agent"] for row in exported(console)}


def cards(console, path):
    return console.get(f"/console/api/{path}").json()["groups"]


def texts_of(card):
    return [member["text"] for member in card["members"]]


def test_signing_in_and_out(browser, console):
    with page_in(browser, f"{console.base_url}/console#review", "zh-CN") as page:
        expect(page.locator("input[type=password]")).to_be_visible()
        with page.expect_request("**/api/overview") as anonymous:
            page.reload()
        assert "authorization" not in anonymous.value.headers
        sign_in(page, "wrong")
        expect(page.get_by_role("alert")).to_contain_text("密钥被拒绝")
        sign_in(page, "root")
        page.get_by_role("button", name="English").click()
        page.reload()
        expect(page.get_by_text("Up next")).to_be_visible()
        page.evaluate("sessionStorage.setItem('apiKey', 'revoked')")
        page.keyboard.press("1")
        sign_in(page, "root")
        page.get_by_role("button", name="Sign out").click()
        expect(page.locator("input[type=password]")).to_be_visible()
    assert not labels(console)


def test_the_playground_marks_the_ask_and_records_nothing(opened, console):
    message = f"<system-reminder>\n{MARKUP}\n</system-reminder>\nhotel flight taxi"
    with opened("playground", "zh-CN") as page:
        page.get_by_placeholder("输入请求后按回车").fill(message)
        page.keyboard.press("Enter")
        expect(page.locator("#result strong")).to_have_text("travel")
        expect(page.locator("#result .bar")).to_have_count(3)
        expect(page.locator("#result")).to_contain_text("阈值：50.0%")
        expect(page.locator("#ask mark")).to_have_text(["hotel flight taxi"])
        assert page.locator("#ask").text_content() == message
        expect(page.locator("img")).to_have_count(0)
        screenshot(page, "playground")
    assert console.get("/console/api/traffic").json()["decisions"] == console.sent


def test_labelling_by_keyboard_with_undo(opened, console):
    first, second, third, drawn, fifth = cards(console, "queue?limit=8")[:5]
    with opened("review") as page:
        expect(page.locator(".members")).to_contain_text(texts_of(first)[0])
        page.keyboard.type("21us0")  # faster than the answers come
        expect(page.locator(".kind")).to_have_text("Random sample")
        page.keyboard.type("/travel\n")
        expect(page.locator("#count-sample strong")).to_have_text("1")
        expect(page.locator(".members")).to_contain_text(texts_of(fifth)[0])
        answers = [
            (first, first["candidates"][1]["agent"]),
            (third, "out_of_scope"),
            (drawn, "travel"),
        ]
        assert labels(console) == {
            text: agent for card, agent in answers for text in texts_of(card)
        }
        assert [row["text"] for row in exported(console) if "sample" in row] == texts_of(drawn)
        page.keyboard.type("uuu")
        expect(page.locator(".members")).to_contain_text(texts_of(second)[0])
        page.keyboard.type("u")
        expect(page.locator("#count-labelled strong")).to_have_text("0")


def test_a_typed_name_is_saved_as_typed_after_a_question(opened, console):
    with opened("review") as page:
        expect(page.locator(".members")).to_be_visible()
        asked = []
        page.on("dialog", lambda dialog: (asked.append(dialog.message), dialog.accept()))
        page.keyboard.type("/ravel\n")
        expect(page.locator("#last")).to_contain_text("labelled as ravel")
        page.keyboard.type("/超出范围\n")
        expect(page.locator("#last")).to_contain_text("labelled as Out of scope")
    assert asked == ["No agent is named “ravel”. Is it a new agent?\nSimilar names: travel"]
    assert set(labels(console).values()) == {"ravel", "out_of_scope"}


def test_a_failed_save_drops_the_waiting_keys_and_its_error_stays(opened, console):
    with opened("review", viewport=PHONE) as page:
        shown = page.locator(".members").text_content()
        held = []
        page.route("**/api/label", lambda route: held.append(route), times=1)
        with page.expect_request("**/api/label"):
            page.keyboard.type("1230")
        page.mouse.wheel(0, 2000)
        eventually(lambda: page.evaluate("scrollY") and held)[0].abort()
        expect(page.get_by_role("alert")).to_contain_text("does not answer")
        expect(page.get_by_role("alert")).to_be_in_viewport()
        page.wait_for_load_state("networkidle")
        assert page.locator(".members").text_content() == shown
        assert page.get_by_role("alert").is_visible()
    assert not labels(console)


def test_a_group_is_labelled_once_without_its_strays(opened, console):
    (group,) = cards(console, "groups?limit=1")
    stray, *others = texts_of(group)
    with opened("groups") as page:
        page.get_by_role("checkbox", name=stray).first.uncheck()
        page.locator("button.primary").evaluate("button => (button.click(), button.click())")
        expect(page.locator("#count-labelled strong")).to_have_text(str(len(others)))
        expect(page.locator(".members")).not_to_contain_text(others[0])
        assert labels(console) == dict.fromkeys(others, group["proposal"])
        page.get_by_role("button", name="Undo").click()
        expect(page.locator(".members")).to_contain_text(others[0])
        expect(page.locator("#count-labelled strong")).to_have_text("0")
        page.locator("button.primary").dblclick(delay=200)
        expect(page.locator("#count-labelled strong")).to_have_text(str(len(others)))
        page.get_by_role("button", name="Undo").click()
        expect(page.locator("#count-labelled strong")).to_have_text("0")
    assert not labels(console)


def test_two_people_and_a_lost_reply(opened, console):
    with opened("groups") as first:
        expect(first.locator(".members label").nth(2)).to_be_visible()
        own = first.locator(".members .request").all_text_contents()
        with opened("groups") as second:
            expect(second.locator(".members label").first).to_be_visible()
            assert not {*own} & {*second.locator(".members .request").all_text_contents()}
            second.evaluate("query => location.hash = `search/${query}`", own[0])
            expect(second.locator(".search")).to_be_visible()

            first.route("**/api/label", lambda route: (route.fetch(), route.abort()), times=1)
            first.keyboard.type("0")
            expect(first.get_by_role("alert")).to_contain_text("does not answer")
            first.locator(".members input").last.uncheck()
            first.wait_for_timeout(700)  # for which the page ignores answers after a failure
            first.keyboard.type("0")
            expect(first.locator("#last")).to_contain_text(f"{len(own) - 1} labelled")
            assert labels(console) == dict.fromkeys(own[:-1], "out_of_scope")

            second.keyboard.type("/travel\n")
            expect(second.locator(".warnings")).to_contain_text("chosen Out of scope")
            screenshot(second, "clash")
            second.keyboard.type("u")
            expect(second.locator("#count-labelled strong")).to_have_text(str(len(own) - 1))
    assert labels(console) == dict.fromkeys(own[:-1], "out_of_scope")


def test_a_decision_is_found_read_corrected_and_undone(opened, console, request):
    console.post("/route", json=LONG_CHAT).raise_for_status()
    request.addfinalizer(lambda: console.delete("/users/u-2"))
    eventually(lambda: console.get("/console/api/decisions?query=u-2").json()["decisions"])
    with opened("decisions") as page:
        page.get_by_role("searchbox").fill("u-2")
        page.keyboard.press("Enter")
        expect(page.locator("#result strong")).to_have_text("travel")
        read = page.locator(".conversation")
        expect(read.locator("mark")).to_have_text("hotel flight taxi")
        assert read.bounding_box()["height"] < 300
        page.get_by_role("button", name="billing").click()
        expect(page.locator("#label")).to_contain_text("goes there now")
        expect(page.locator("#result strong")).to_have_text("billing")
        screenshot(page, "decision")
        page.get_by_role("button", name="Undo").click()
        expect(page.locator("#result strong")).to_have_text("travel")
        page.get_by_role("button", name="Show all 11 turns").click()
        expect(read.locator(".turn")).to_have_count(10)
        expect(read).to_contain_text(LONG_CHAT["messages"][-1]["content"])


def test_the_switch_page_learns_from_each_answer(opened, console):
    with opened("switch") as page:
        expect(page.locator("#verdict")).to_contain_text("Not known yet")
        page.get_by_label("Price").fill("0.002")
        share = console.get("/console/api/switch").json()["at_goal"]["share"]
        expect(page.locator("#options td").last).to_have_text(f"{round(2000 * share):,}")
        for number in range(1, 7):
            page.locator(".answers button").filter(has_not_text="billing").first.click()
            expect(page.get_by_text(f"Of {number} disagreements")).to_be_visible()
        expect(page.locator("#verdict")).to_have_text("This router is right more often.")
        screenshot(page, "switch")


def test_a_new_agent_from_search_and_its_correction_after_a_reload(opened, console):
    with opened("search") as page:
        page.get_by_role("searchbox").fill("<img")
        page.keyboard.press("Enter")
        expect(page.locator(".members")).to_have_text(MARKUP)
        page.get_by_role("searchbox").fill("zzz qx")
        page.keyboard.press("Enter")
        expect(page.locator(".members")).to_have_text(UNKNOWN_WORK[0])
        page.get_by_role("button", name="More like these").click()
        page.locator(".members input").nth(1).click()
        page.locator(".members input").nth(4).click(modifiers=["Shift"])
        page.on("dialog", lambda dialog: dialog.accept())
        page.keyboard.type("/新智能体\n")
        page.locator("aside").get_by_text("新智能体").wait_for()
        assert labels(console) == dict.fromkeys(UNKNOWN_WORK, "新智能体")

        page.get_by_role("link", name="Labels").click()
        page.reload()
        page.get_by_role("checkbox", name=UNKNOWN_WORK[0]).check()
        page.keyboard.type("/billing\n")
        expect(page.locator(".members .tag").first).to_have_text("billing")
        page.get_by_role("checkbox", name=UNKNOWN_WORK[1]).check()
        page.get_by_role("button", name="Remove").click()
        expect(page.locator(".members label")).to_have_count(4)
        with page.expect_download() as download:
            page.get_by_role("button", name="Download CSV").click()
        assert f'"{UNKNOWN_WORK[0]}","billing"' in download.value.path().read_text("utf-8")


def test_precision_traffic_and_the_shadow(opened, console):
    assert "reach_precision " not in console.get("/metrics").text
    for card in cards(console, "queue?mode=sample&limit=20"):
        label = {"decision_ids": [card["members"][0]["decision_id"]], "sampled": True}
        console.post("/console/api/label", json=label | {"agent": card["proposal"]})
    assert "reach_precision 1.0\n" in console.get("/metrics").text
    with opened("traffic") as page:
        expect(page.locator("#precision strong")).to_have_text("100.0%")
        expect(page.locator("#totals")).to_contain_text(f"{console.sent} decisions")
        expect(page.get_by_text("qqq ×5")).to_be_visible()
        with page.expect_response("**/api/traffic*") as today:
            page.get_by_label("Period").select_option("today")
        midnight = page.evaluate("new Date().setHours(0, 0, 0, 0) / 1000")
        assert today.value.json()["since"] == pytest.approx(midnight, abs=60)

        before = labels(console)
        page.get_by_role("link", name="Shadow").click()
        row = page.locator(".disagreements > div").first
        row.get_by_role("button", name="Shadow").dblclick()
        row.get_by_role("button", name="Undo").click()
        expect(row.get_by_role("button", name="Undo")).to_be_hidden()
        assert labels(console) == before


def test_every_page_fits_a_phone_in_chinese(opened, console):
    with opened("playground", "zh-CN", PHONE) as page:
        for tab, selector in PAGES.items():
            page.locator(f"nav a[href='#{tab.split('/')[0]}']").wait_for()
            page.evaluate("tab => location.hash = tab", tab)
            page.locator(f"nav a[aria-current][href='#{tab.split('/')[0]}']").wait_for()
            page.locator(selector).first.wait_for()
            assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
            assert page.locator("header").bounding_box()["height"] < PHONE["height"] / 10
            screenshot(page, f"phone-{tab.replace('/', '-')}")


def test_every_page_works_in_firefox(console):
    (group,) = cards(console, "groups?limit=1")
    stray, *others = texts_of(group)
    with firefox_at(f"{console.base_url}/console") as tab:
        tab.click("input[type=password]")
        tab.type("root\n")
        tab.wait_for("textarea")
        tab.reload()
        tab.click("textarea")
        tab.type("hotel flight taxi\n")
        tab.wait_for("#result strong", "travel")
        tab.click("nav a", "Groups")
        tab.click(".members label", stray)
        tab.type("/天气\n")
        tab.wait_for("#last", "labelled as 天气")
        assert labels(console) == dict.fromkeys(others, "天气")
        for name, selector in PAGES.items():
            tab.evaluate(f"location.hash = '{name}'")
            tab.wait_for(f"nav a[aria-current][href='#{name.split('/')[0]}']")
            tab.wait_for(selector)
            screenshot(tab, f"firefox-{name.split('/')[0]}")


def test_drift_is_told_from_usual_traffic(fixed_model, tmp_path):
    with service(fixed_model, "--store", tmp_path / "store.db") as started:

        def verdict_after(texts, total):
            http.post(f"{started.url}/route/batch", json={"requests": [{"text": t} for t in texts]})
            page = f"{started.url}/console/api/traffic"
            eventually(lambda: http.get(page).json()["decisions"] == total)
            return http.get(page).json()["drift"]["verdict"]

        usual = [line["text"] for line in tiny.rows(50, seed=8)]
        assert verdict_after(usual[:9], 9) == "too_few"
        assert verdict_after(usual, 159) == "steady"
        assert verdict_after(UNKNOWN_WORK * 20, 259) == "drifted"
