"""How a request is read, on a stored bundle. `benchmarks.hard_requests` measures a real model."""

from dataclasses import replace

import numpy as np
import pytest

from router_model import Router
from router_model.schema.request import Turn

BILLING, TRAVEL = "please check the invoice and refund", "i need help with my flight hotel"
PASTE = "\n".join(
    f"2026-03-0{n % 9 + 1} 10:{n % 60:02} WARN pool[{n}] retry=3" for n in range(3000)
)


@pytest.fixture(scope="module")
def router(stored_bundle):
    return Router(stored_bundle)


def chat(*texts):
    return [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(texts)]


def by_model(decision):
    return decision.agent if decision.source == "model" else None


@pytest.mark.parametrize("text", ["xkq wvvz 91 ppfj", "！！？？", "🎉🎉🎉", "ᚠᚢᚦᚨ ᚱᚲ", "84629"])
def test_gibberish_is_left_to_the_rules(router, text):
    assert by_model(router.route(text)) is None


@pytest.mark.parametrize(
    ("odd", "plain"),
    [
        ("ＲＥＦＵＮＤ　ＩＮＶＯＩＣＥ", "refund invoice"),
        ("請問發票退款怎麼辦", "请问发票退款怎么办"),
        ("invocie refnud", "invoice refund"),
    ],
)
def test_width_case_traditional_characters_and_typos_are_folded(stored_bundle, odd, plain):
    assert stored_bundle.model.prepared(odd) == plain


def test_the_speller_leaves_real_words_alone(stored_bundle):
    assert stored_bundle.model.prepared("trains refunds") == "trains refunds"


@pytest.mark.parametrize(
    "content", ["", " \u200b\n", None, [{"type": "image_url", "image_url": {}}]]
)
def test_no_text(router, content):
    decision = router.route(messages=chat(content))
    assert (decision.reason, decision.candidates, decision.confidence) == ("no_text", (), 0)


def test_only_what_people_said_counts(router):
    parts = [{"type": "text", "text": BILLING}, {"type": "image_url", "image_url": {"url": "x"}}]
    messages = [
        {"role": "system", "content": "You book a flight and a hotel. " * 500},
        {"role": "user", "content": parts},
        {"role": "assistant", "content": None, "tool_calls": [{"id": "1"}]},
        {"role": "tool", "content": "rain and snow"},
    ]
    assert router.route(messages=messages).candidates == router.route(BILLING).candidates


@pytest.mark.parametrize(
    "shape", ["{ask}\n{paste}", "{paste}\n{ask}", "{paste}\n\n{ask}\n\n{paste}"]
)
def test_a_short_ask_beside_a_long_paste(router, shape):
    assert by_model(router.route(shape.format(ask=BILLING, paste=PASTE))) == "billing"


def test_the_story_counts_where_the_asking_clause_names_no_subject(router):
    story = "My flight was late. The luggage is still at the airport. Can you look at this today?"
    decision = router.route(story, explain=True)
    assert decision.candidates[0].agent == "travel"
    assert "luggage" in decision.explanation.ask


def test_the_explanation_shows_what_was_read(router):
    text = f"<memory>The user often asks about the flight and hotel.</memory>\n{BILLING}"
    explanation = router.route(text, explain=True).explanation
    assert explanation.ask == BILLING
    assert {effect.word for effect in explanation.words[:2]} == {"invoice", "refund"}


def test_an_attachments_name_counts_where_the_words_name_no_subject(stored_bundle):
    def first(text):
        turn = Turn(text, attachments=("flight_hotel-taxi.pdf",))
        return stored_bundle.agents[stored_bundle.model.predict([turn]).probabilities.argmax()].name

    assert [first(text) for text in ("", "can you look at this", BILLING)] == [
        *("travel", "travel", "billing")
    ]


@pytest.mark.parametrize("reply", ["yes please", "那明天呢", "👍", "[Request cancelled by user]"])
def test_a_follow_up_stays(router, reply):
    assert by_model(router.route(messages=chat(TRAVEL, "Here it is.", reply))) == "travel"


def test_a_new_subject_moves(router):
    messages = chat(TRAVEL, "Done.", "yes please", "Done.", BILLING)
    assert by_model(router.route(messages=messages)) == "billing"


@pytest.mark.parametrize("current", ["calendar", "general"])
def test_current_agent_keeps_a_follow_up_and_gives_up_a_new_subject(router, current):
    assert router.route("yes please", current_agent=current).agent == current
    assert router.route(BILLING, current_agent=current).agent == "billing"


def test_messages_in_a_row_are_read_together(stored_bundle):
    turns = [Turn("please check the invoice"), Turn("and refund tax"), Turn("for the hotel")]
    prediction = stored_bundle.model.predict(turns)
    assert stored_bundle.agents[prediction.probabilities.argmax()].name == "billing"
    assert "invoice" in prediction.ask


def encoder_runs(model, monkeypatch):
    runs, run = [], model.encoder.run
    monkeypatch.setattr(model.encoder, "run", lambda ids: runs.append(ids) or run(ids))
    return runs


def test_earlier_turns_are_read_only_as_far_as_they_matter(stored_bundle, monkeypatch):
    runs = encoder_runs(stored_bundle.model, monkeypatch)
    turns = [Turn(TRAVEL), Turn("It is done.", by_user=False)] * 50
    stored_bundle.model.predict([*turns, Turn(BILLING)])
    assert len(runs) <= 2


def test_an_explanation_runs_the_encoder_no_more_than_a_decision(stored_bundle, monkeypatch):
    model = replace(stored_bundle.model, fast_path=None)
    router, runs = Router(replace(stored_bundle, model=model)), encoder_runs(model, monkeypatch)
    router.route(text := f"{BILLING}. " * 25)
    plain = len(runs)
    router.route(text, explain=True)
    assert len(runs) == 2 * plain


@pytest.mark.parametrize(
    ("text", "agents"),
    [
        (f"{BILLING} and then show me the flight for the hotel", ["billing", "travel"]),
        (f"{BILLING}. Show me the flight for the hotel.", ["billing", "travel"]),
        (f"{BILLING}. Show me the receipt for the payment.", ["billing"]),
    ],
)
def test_a_message_is_split_where_its_sides_need_two_agents(router, text, agents):
    assert [part.agent for part in router.route(text, split=True).parts] == agents


def test_two_requests_are_split_whoever_has_the_conversation(released_model):
    text = "invoice refund payment and then hotel flight taxi"
    parts = Router.load(released_model).route(text, split=True, current_agent="天气").parts
    assert [part.agent for part in parts] == ["billing", "travel"]


def test_a_terse_text_that_two_agents_words_contest_is_less_sure(stored_bundle):
    model = stored_bundle.model
    scores = model.encoded(model.by_words("invoice"))
    rival = np.where(np.arange(len(scores.lexical)) == scores.lexical.argmin(), 0.8, scores.lexical)
    alone, with_rival = map(model.confidence.of_text, (scores, scores._replace(lexical=rival)))
    assert with_rival.first == alone.first
    assert with_rival.confidence < alone.confidence - 0.2
