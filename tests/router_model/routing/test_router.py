import json
import shutil
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from router_model import BundleError, RequestError, Router
from router_model.bundle.layout import CONTENTS, STUDENT


@given(text=st.text(st.characters(), max_size=700), split=st.booleans())
def test_any_text_gets_a_sound_answer(tiny_router, text, split):
    decision = tiny_router.route(text, explain=True, split=split)
    confidences = [candidate.confidence for candidate in decision.candidates]
    assert confidences == sorted(confidences, reverse=True)
    assert 0 <= sum(confidences) <= 1 + 1e-9
    assert bool(confidences) == (decision.reason != "no_text")
    assert decision.candidates == tiny_router.route(text).candidates
    json.dumps(decision.to_dict(), ensure_ascii=False, allow_nan=False).encode()


@pytest.mark.parametrize("body", [{}, {"text": 3}, {"messages": "hi"}, {"text": "a", "top_k": 0}])
def test_a_malformed_request_is_refused(tiny_router, body):
    with pytest.raises(RequestError):
        tiny_router.route(body)


def test_logged_text_is_shown_only_when_revealed(tiny_router):
    hidden = tiny_router.route("refund my invoice", explain=True).explanation
    shown = tiny_router.route("refund my invoice", explain=True, reveal_examples=True).explanation
    assert {neighbour.text for neighbour in hidden.nearest} == {None}
    assert "invoice" in shown.nearest[0].text
    assert hidden.words[0].word in ("refund", "invoice")


@pytest.mark.parametrize("name", [*sorted({*CONTENTS} - {STUDENT}), "manifest.json"])
def test_a_damaged_file_is_named(tiny_model, tmp_path, name):
    copy = shutil.copytree(tiny_model, tmp_path / "model")
    (copy / name).write_bytes((copy / name).read_bytes()[:-2])
    with pytest.raises(BundleError, match=f"damaged: {name}"):
        Router.load(copy)


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    (tmp_path / "manifest.json").write_text('{"format_version": 99}')
    with pytest.raises(BundleError, match="Upgrade"):
        Router.load(tmp_path)


def test_routing_and_serving_import_nothing_of_training(tiny_model):
    program = (
        "import sys, router_model, serving.server, gateway_plugin, router_cli.main;"
        "router_model.Router.load(sys.argv[1]).route('rain');"
        "print({'torch', 'sklearn', 'mlflow', 'transformers', 'scipy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program, tiny_model]).strip() == b"set()"


def test_the_service_starts_without_libraries_that_only_clients_need():
    program = (
        "import sys, serving.server, router_cli.main;print({'httpx', 'rich'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program]).strip() == b"set()"


def test_a_call_may_set_its_threshold_and_exclude_agents(tiny_router):
    def outcome(**fields):
        decision = tiny_router.route("refund invoice tax", **fields)
        return decision.agent, decision.source, decision.threshold

    assert outcome(threshold=0) == ("billing", "model", 0)
    assert outcome(threshold=1) == ("general", "default", 1)
    assert outcome(exclude=["billing", "general"]) == (None, "none", 0.5)


@pytest.mark.parametrize("model", ["tiny_model", "released_model"])
def test_a_turn_with_no_words_stays_with_the_current_agent(request, model):
    router = Router.load(request.getfixturevalue(model))
    image = {"role": "user", "content": [{"type": "image_url", "image_url": {"url": "x"}}]}
    asked = {"role": "user", "content": "refund invoice tax"}
    for earlier in ([], [asked, {"role": "assistant", "content": "Show me."}]):
        options = {"current_agent": "travel", "explain": True, "split": True}
        decision = router.route(messages=[*earlier, image], **options)
        assert [decision.agent, *(part.agent for part in decision.parts)] == ["travel"] * 2
