"""Requests inside real traffic, on the example workspace with the real encoder.

The texts are model-written. Training differs a little between machines, so each group has a floor.
"""

import pytest

from router_model.schema.request import Turn

CALENDAR, DATA, FINANCE = "calendar_agent", "data_query_agent", "finance_agent"
HR, IT, TRANSLATION = "hr_agent", "it_support_agent", "translation_agent"

IN_ONE_MESSAGE = [
    ("<workspace>Open: revenue.sql, orders.csv</workspace>\nHow much leave do I have left?", HR),
    ("<task>move my 3pm meeting to Friday</task>\n<state>the VPN is down</state>", CALENDAR),
    ("<user_query>电脑开不了机了</user_query>\n<context>上个月的销售额是多少</context>", IT),
    ("Show last week's orders. No wait, skip that. I can't log in to my laptop.", IT),
    ("帮我订个会议室，算了先不订了，差旅费怎么报销", FINANCE),
    ("不用翻译，我是想请两天病假", HR),
    (
        "Sources:\n[1] Expenses are repaid monthly.\n[2] Keep receipts.\n\nQ: why is my wifi slow?",
        IT,
    ),
    ("资料：会议室需要提前一天预订，最多容纳十人。\n\n问题：发票丢了还能报销吗", FINANCE),
    (
        "Please book a room for Monday.\n\nRegards,\nKim\n\n> From: IT\n> Reset your password.",
        CALENDAR,
    ),
    ("Can you look into this?\n\n> My printer has been offline since Monday.", IT),
    ("my screen stays black https://wiki.example.com/finance/expense-claims", IT),
    ("Morning! Hope the move went well. Quick thing: when is my expense claim paid? Ta!", FINANCE),
    ("嗯那个就是我想问下那个年假还有几天", HR),
    ('Translate "my laptop is broken" into Spanish', TRANSLATION),
    ("schedule a call for Monday, sorry, Wednesday", CALENDAR),
]
CONVERSATIONS = [
    (["Set up a meeting with Ana", "What is it about?", "the quarterly sales figures"], CALENDAR),
    (["帮我翻译一份文件", "是哪份文件？", "差旅报销制度"], TRANSLATION),
    (["帮我约个会", "会议主题是什么？", "新员工入职培训"], CALENDAR),
    (["My VPN keeps dropping", "Checking.", "<editor>Open files: leave-policy.md</editor>"], IT),
    (["查一下上周的订单量", "正在查询。", "[Request cancelled by user]"], DATA),
    (["Book a room", "For when?", "never mind, how do I claim a train ticket?"], FINANCE),
    (["帮我订个会议室", "几点？", "先不用了，我的邮箱登不上"], IT),
]


def chat(texts):
    return [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(texts)]


def by_model(decision):
    return decision.agent if decision.source == "model" else None


def test_the_ask_is_found_inside_a_message(example_router):
    found = [(text, by_model(example_router.route(text)), agent) for text, agent in IN_ONE_MESSAGE]
    assert len([one for one in found if one[1] != one[2]]) <= 2, found


def test_an_answer_stays_and_a_new_subject_moves(example_router):
    found = [
        (by_model(example_router.route(messages=chat(texts))), agent)
        for texts, agent in CONVERSATIONS
    ]
    assert sum(chosen != agent for chosen, agent in found) <= 2, found


def test_a_clients_own_errand_is_not_routed(example_router):
    chat_so_far = "USER: how do I reset my password?\nASSISTANT: Done."
    text = f"Write a short title for this conversation.\n{chat_so_far}"
    assert by_model(example_router.route(text)) is None


@pytest.mark.parametrize("current", [CALENDAR, "general_agent"])
def test_current_agent_keeps_a_follow_up_and_gives_up_a_new_subject(example_router, current):
    assert example_router.route("yes, go ahead", current_agent=current).agent == current
    assert example_router.route("how do I reset my password?", current_agent=current).agent == IT


def test_the_explanation_shows_what_was_read(example_router):
    text = "<memory>The user often asks about invoices.</memory>\nHow do I reset my password?"
    assert example_router.route(text, explain=True).explanation.ask == "How do I reset my password"


def test_an_article_changes_little(example_router):
    terse, full = (example_router.route(f"cancel {the}sales report") for the in ("", "the "))
    assert abs(terse.confidence - full.confidence) < 0.25


@pytest.mark.parametrize("word", ["paris", "dallas", "planes", "resorts", "poster"])
def test_the_speller_leaves_real_words_alone(example_router, word):
    assert example_router._bundle.model.words_of(f"about {word}").text == f"about {word}"


def test_earlier_turns_are_read_only_where_they_matter(example_router, monkeypatch):
    model, runs = example_router._bundle.model, []
    run = model.encoder.run
    monkeypatch.setattr(model.encoder, "run", lambda ids: runs.append(ids) or run(ids))
    turns = [Turn("how do I reset my password?"), Turn("It is done.", by_user=False)] * 50
    model.predict([*turns, Turn("book a meeting room for Friday at ten")])
    assert len(runs) <= 2


@pytest.mark.parametrize(
    ("text", "agents"),
    [
        ("查一下上个月的销售额，然后帮我请一天假，再订个会议室", [DATA, HR, CALENDAR]),
        ("My laptop will not start. It has been like this since Monday.", [IT]),
        ("Book a room for Friday. No, forget that. How do I claim a taxi fare?", [FINANCE]),
    ],
)
def test_only_requests_that_are_wanted_become_parts(example_router, text, agents):
    assert [part.agent for part in example_router.route(text, split=True).parts] == agents


def test_two_sentences_with_no_joining_word_are_mostly_split_and_never_wrongly(example_router):
    """Such a cut needs both sides to be nearly certain, so some of these can stay whole."""
    cases = [
        ("Book a room for Friday. How do I claim a taxi fare?", [CALENDAR, FINANCE]),
        ("Reset my password. How many leave days do I have?", [IT, HR]),
        ("Draft my weekly report. Translate this into French.", ["report_agent", TRANSLATION]),
        ("订个会议室。差旅费怎么报销？", [CALENDAR, FINANCE]),
    ]
    split = [
        ([part.agent for part in parts], agents)
        for text, agents in cases
        if len(parts := example_router.route(text, split=True).parts) > 1
    ]
    assert len(split) >= 2
    assert [found for found, _ in split] == [agents for _, agents in split]
