import json

import httpx
import pytest
from playwright.sync_api import expect

from tests.support import tiny
from tests.support.browser import page_at, screenshot
from tests.support.processes import eventually, run, service

expect.set_options(timeout=30_000)

MARKUP = "<img src=x onerror=alert(1)> invoice flight"
CLOSE_CALL = "please check my refund hotel payment taxi about today"
UNKNOWN_WORK = [f"qqq xxx zzz {ending}" for ending in ("qx", "xz", "zq", "qq", "zx")]


@pytest.fixture(scope="module")
def console(tiny_model, released_model, tmp_path_factory):
    store = tmp_path_factory.mktemp("console") / "store.db"
    options = ("--store", store, "--shadow", released_model)
    with service(tiny_model, *options, REACH_ADMIN_KEYS="root") as started:
        client = httpx.Client(base_url=started.url, headers={"Authorization": "Bearer root"})
        mixed = [f"{a} {b}" for a in tiny.TOPICS["billing"][:4] for b in tiny.TOPICS["天气"][:4]]
        texts = [line["text"] for line in tiny.rows(40, seed=4)] + UNKNOWN_WORK + mixed
        texts += [MARKUP, CLOSE_CALL, f"{CLOSE_CALL} now", f"{CLOSE_CALL}!"]
        client.post("/route/batch", json={"requests": [{"text": text} for text in texts]})
        eventually(lambda: client.get("/console/api/traffic").json()["decisions"] == len(texts))
        client.store, client.sent = store, len(texts)
        yield client


def opened(console, tab, locale="en-US"):
    return page_at(f"{console.base_url}/console#{tab}", locale)


def sign_in(page, key="root"):
    page.locator("input[type=password]").fill(key)
    page.keyboard.press("Enter")


def labels(console):
    lines = run("export", "--store", console.store, cwd=console.store.parent).stdout.splitlines()
    return {row["text"]: row["agent"] for row in map(json.loads, lines)}


def test_the_queue_puts_close_calls_first_and_groups_near_duplicates(console):
    groups = console.get("/console/api/queue?limit=200").json()["groups"]
    margins = [
        group["candidates"][0]["confidence"] - group["candidates"][1]["confidence"]
        for group in groups
    ]
    assert max(margins[:3]) < 0.5 < min(margins[-50:])
    (duplicates,) = (
        group
        for group in groups
        if any(CLOSE_CALL in member["text"] for member in group["members"])
    )
    assert sorted(member["seen"] for member in duplicates["members"]) == [1, 2]


def test_the_playground_in_both_languages(console):
    with opened(console, "playground", "zh-CN") as page:
        sign_in(page, "wrong")
        expect(page.get_by_role("alert")).to_contain_text("密钥")
        sign_in(page)
        page.get_by_placeholder("输入请求后按回车").fill("refund my invoice payment")
        page.keyboard.press("Enter")
        expect(page.locator("#result strong")).to_have_text("billing")
        expect(page.locator("#result .bar")).to_have_count(3)
        expect(page.locator("#result")).to_contain_text("阈值：50.0%")
        screenshot(page, "playground")
        page.get_by_role("button", name="English").click()
        expect(page.get_by_role("link", name="Playground")).to_be_visible()
    assert console.get("/console/api/traffic").json()["decisions"] == console.sent


@pytest.mark.parametrize(("locale", "title"), [("en-US", "The ask"), ("zh-CN", "诉求")])
def test_the_playground_marks_the_ask_in_the_message(console, locale, title):
    message = f"<system-reminder>\n{MARKUP}\n</system-reminder>\nhotel flight taxi"
    with opened(console, "playground", locale) as page:
        sign_in(page)
        page.locator("textarea").fill(message)
        page.keyboard.press("Enter")
        expect(page.locator("#ask mark")).to_have_text(["hotel flight taxi"])
        expect(page.get_by_role("heading", name=title)).to_be_visible()
        assert page.locator("#ask").text_content() == message
        expect(page.locator("img")).to_have_count(0)
        screenshot(page, f"ask-{locale}")


def test_the_key_survives_a_reload_and_none_is_sent_before_one_is_entered(console):
    with opened(console, "playground") as page:
        expect(page.locator("input[type=password]")).to_be_visible()
        with page.expect_request("**/api/overview") as anonymous:
            page.reload()
        assert "authorization" not in anonymous.value.headers
        sign_in(page)
        expect(page.locator("textarea")).to_be_visible()
        page.reload()
        expect(page.locator("textarea")).to_be_visible()


def test_labelling_by_keyboard_with_undo(console):
    first, second, third, fourth = console.get("/console/api/queue").json()["groups"][:4]
    with opened(console, "review") as page:
        sign_in(page)
        expect(page.locator(".members")).to_contain_text(first["members"][0]["text"])
        screenshot(page, "review")
        page.keyboard.type("21us0")  # faster than the answers come
        expect(page.locator(".members")).to_contain_text(fourth["members"][0]["text"])
        page.keyboard.type("/trav\n")
        expect(page.get_by_text("→ travel")).to_be_visible()
        expected = {
            member["text"]: agent
            for group, agent in [
                (first, first["candidates"][1]["agent"]),
                (third, "out_of_scope"),
                (fourth, "travel"),
            ]
            for member in group["members"]
        }
        assert labels(console) == expected
        assert console.get("/console/api/queue").json()["groups"][0]["members"] == second["members"]
        with page.expect_download() as download:
            page.get_by_role("button", name="Download CSV").click()
        assert "out_of_scope" in download.value.path().read_text("utf-8")
        page.keyboard.type("uuuu")
        expect(page.locator("#labelled")).to_have_text("Labelled requests: 0")
    assert not labels(console)


def test_a_request_stays_text(console):
    with opened(console, "review") as page:
        sign_in(page)
        for group in console.get("/console/api/queue").json()["groups"]:
            expect(page.locator(".members")).to_contain_text(group["members"][0]["text"])
            if group["members"][0]["text"] == MARKUP:
                break
            page.keyboard.press("s")
        expect(page.locator(".members")).to_have_text(MARKUP)
        expect(page.locator("img")).to_have_count(0)


def test_traffic_clusters_and_the_shadow(console):
    with opened(console, "traffic") as page:
        sign_in(page)
        expect(page.locator("#totals")).to_contain_text(f"{console.sent} decisions")
        expect(page.get_by_text("qqq ×5")).to_be_visible()
        screenshot(page, "traffic")

        page.get_by_role("link", name="Shadow model").click()
        found = console.get("/console/api/shadow").json()
        assert 0 < found["differed"] < found["compared"]
        expect(page.locator("table")).to_contain_text(found["requests"][0]["text"])
        screenshot(page, "shadow")

        page.get_by_role("link", name="Missing agents").click()
        cluster = page.locator("section", has_text=UNKNOWN_WORK[0])
        cluster.get_by_placeholder("Agent's name").fill("新智能体")
        screenshot(page, "clusters")
        page.keyboard.press("Enter")
        expect(cluster).to_contain_text("labelled as 新智能体")
        assert labels(console).items() >= dict.fromkeys(UNKNOWN_WORK, "新智能体").items()
        cluster.get_by_role("button", name="Undo").click()
        expect(cluster.get_by_placeholder("Agent's name")).to_be_visible()
    assert not labels(console)


def test_drift_is_told_from_usual_traffic(tiny_model, tmp_path):
    with service(tiny_model, "--store", tmp_path / "store.db") as started:

        def verdict_after(texts, total):
            httpx.post(
                f"{started.url}/route/batch", json={"requests": [{"text": t} for t in texts]}
            )
            page = f"{started.url}/console/api/traffic"
            eventually(lambda: httpx.get(page).json()["decisions"] == total)
            return httpx.get(page).json()["drift"]["verdict"]

        usual = [line["text"] for line in tiny.rows(50, seed=8)]
        assert verdict_after(usual[:9], 9) == "too_few"
        assert verdict_after(usual, 159) == "steady"
        assert verdict_after(UNKNOWN_WORK * 20, 259) == "drifted"
