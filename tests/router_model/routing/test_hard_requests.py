"""Kinds of request that break routers, on the example workspace with the real encoder."""

import pytest

REPORT, CALENDAR, DATA = "report_agent", "calendar_agent", "data_query_agent"
PASTE = "\n".join(
    f"2026-03-0{n % 9 + 1} 10:{n % 60:02} WARN pool[{n}] retry=3" for n in range(3000)
)


def chat(*texts):
    return [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(texts)]


def by_model(decision):
    return decision.agent if decision.source == "model" else None


@pytest.mark.parametrize(
    "text",
    ["xkq wvvz 91 ppfj", "！！？？", "哈哈哈哈哈哈", "aaaaaaa", "🎉🎉🎉", "ᚠᚢᚦᚨ ᚱᚲ", "84629"],
)
def test_gibberish_is_left_to_the_rules(example_router, text):
    assert by_model(example_router.route(text)) is None


@pytest.mark.parametrize(
    "text",
    [
        "what do penguins eat",
        "best way to descale a kettle",
        "红烧肉怎么做才好吃",
        "推荐一部恐怖片",
    ],
)
def test_off_topic(example_router, text):
    decision = example_router.route(text)
    assert (decision.reason, decision.agent) == ("out_of_scope", "general_agent")
    assert len(decision.candidates) == 3


@pytest.mark.parametrize(
    ("text", "agent"),
    [
        ("darft the montly reprot", REPORT),
        ("shcedule a meetnig tomorow", CALENDAR),
        ("trasnlate this into Germna", "translation_agent"),
    ],
)
def test_typos(example_router, text, agent):
    assert by_model(example_router.route(text)) == agent


@pytest.mark.parametrize(
    ("odd", "plain"),
    [("ＢＯＯＫ　Ａ　ＲＯＯＭ", "book a room"), ("查一下上個月的銷售額", "查一下上个月的销售额")],
)
def test_width_case_and_traditional_characters(example_router, odd, plain):
    assert example_router.route(odd).candidates == example_router.route(plain).candidates


@pytest.mark.parametrize(
    "content", ["", " \u200b\n", None, [{"type": "image_url", "image_url": {}}]]
)
def test_no_text(example_router, content):
    decision = example_router.route(messages=chat(content))
    assert (decision.reason, decision.candidates, decision.confidence) == ("no_text", (), 0)


def test_only_what_people_said_counts(example_router):
    ask = "draft my status report"
    parts = [{"type": "text", "text": ask}, {"type": "image_url", "image_url": {"url": "x"}}]
    messages = [
        {"role": "system", "content": "You book meeting rooms. " * 500},
        {"role": "user", "content": parts},
        {"role": "assistant", "content": None, "tool_calls": [{"id": "1"}]},
        {"role": "tool", "content": "The VPN is down."},
    ]
    assert (
        example_router.route(messages=messages).candidates == example_router.route(ask).candidates
    )


@pytest.mark.parametrize(
    "shape", ["{ask}\n{paste}", "{paste}\n{ask}", "{paste}\n\n{ask}\n\n{paste}"]
)
@pytest.mark.parametrize("ask", ["Translate this into Japanese", "把这些翻译成英文"])
def test_a_short_ask_beside_a_long_paste(example_router, shape, ask):
    assert by_model(example_router.route(shape.format(ask=ask, paste=PASTE))) == "translation_agent"


@pytest.mark.parametrize("reply", ["ok, go ahead", "那去年呢", "👍", "and the one before that?"])
@pytest.mark.parametrize(
    ("opening", "agent"), [("查一下华东区的销售额", DATA), ("draft my weekly report", REPORT)]
)
def test_a_follow_up_stays(example_router, opening, agent, reply):
    assert by_model(example_router.route(messages=chat(opening, "Here it is.", reply))) == agent


@pytest.mark.parametrize(
    "turn", ["great. next, schedule a call with Li for Monday", "好的，再帮我订个会议室"]
)
def test_a_new_subject_moves(example_router, turn):
    messages = chat("show revenue by region", "North leads.", "and last year?", "South led.", turn)
    assert by_model(example_router.route(messages=messages)) == CALENDAR


@pytest.mark.parametrize(
    ("text", "other"),
    [
        ("the report numbers", REPORT),
        ("sales report", REPORT),
        ("competitor sales numbers", "research_agent"),
    ],
)
def test_two_agents_lead_for_a_request_that_fits_both(example_router, text, other):
    assert {one.agent for one in example_router.route(text).candidates[:2]} == {DATA, other}


def test_terse_requests_with_two_agents_words_are_ambiguous_and_those_with_ones_are_not(
    example_router,
):
    def ambiguous(texts):
        return [text for text in texts if example_router.route(text).reason == "ambiguous"]

    english = "the report numbers, sales report, competitor sales numbers, expense report, "
    english += "meeting translation, laptop invoice, leave calendar, revenue research"
    # Two training runs each gave seven, of which five were the same.
    assert (
        len(ambiguous([*english.split(", "), "销售报告", "会议报销", "请假周报", "电脑发票"])) >= 5
    )
    assert not ambiguous(["weekly report", "reset password", "book a room", "请假", "报销发票"])


@pytest.mark.parametrize(
    ("text", "agents"),
    [
        ("分析竞品动态并生成一份对比报告", ["research_agent", REPORT]),
        ("Reset my password and then book a room for Friday", ["it_support_agent", CALENDAR]),
        ("Show sales and returns by region", [DATA]),
        ("帮我写个周报，重点写项目进度", [REPORT]),
    ],
)
def test_splitting(example_router, text, agents):
    assert [part.agent for part in example_router.route(text, split=True).parts] == agents
