"""A floor under each default encoder. `benchmarks/` measures accuracy on large public sets."""

import json

import pytest

from router_model import Router
from router_model.agents.capabilities import Capability
from tests.support.processes import ROOT
from training.data.inputs import TrainingData
from training.options import Options
from training.pipeline.train import train
from training.progress import Progress

# These requests are model-written.
ENGLISH = {
    "payroll": [
        "when do we get paid this month",
        "why was so much tax withheld in March",
        "I need a copy of my last three payslips",
        "my overtime is missing from my pay",
        "change the bank account for my wages",
        "how is my bonus taxed",
        "what is this pension deduction",
        "has my raise been applied yet",
        "I was underpaid last week",
        "send me my annual income statement",
        "what is my gross salary",
        "can I get an advance on my paycheck",
    ],
    "helpdesk": [
        "I forgot my password",
        "the wifi keeps dropping",
        "my laptop will not boot",
        "paper jam on the third floor printer",
        "I am locked out of my account",
        "cannot connect to the VPN",
        "my screen flickers when I plug in the dock",
        "the internet is very slow today",
        "some keys on my keyboard stopped working",
        "my computer crashed after the update",
        "how do I install the printer driver",
        "the ethernet port at my desk is dead",
    ],
    None: [
        "book a table for two tonight",
        "who won the cup final",
        "translate this poem into French",
        "is it going to snow tomorrow",
        "how long do I roast a chicken",
        "recommend a good thriller",
        "find me a flight to Lisbon",
        "what is the capital of Peru",
    ],
}


def shares(router, labelled):
    """Right first candidates and right decisions in scope, and refusals out of scope."""
    first, routed, refused = [], [], []
    for request, agent in labelled:
        decision = router.route(request)
        if agent in (None, "out_of_scope"):
            refused.append(decision.source != "model")
        else:
            first.append(decision.candidates[0].agent == agent)
            routed.append(first[-1] and decision.source == "model")
    return [sum(marks) / len(marks) for marks in (first, routed, refused)]


def test_the_multilingual_encoder_on_the_examples_test_rows(example_router):
    rows = map(json.loads, (ROOT / "data/test/requests.jsonl").read_bytes().splitlines())
    first, routed, refused = shares(example_router, [(row, row.pop("agent")) for row in rows])
    # One machine gave 0.94, 0.91 and 0.75. Training ends a few rows apart on another.
    assert first >= 0.90
    assert routed >= 0.85
    assert refused >= 0.6


@pytest.fixture(scope="module")
def english_router(downloads, tmp_path_factory):
    files = [
        Capability("payroll", "Answers questions about salaries, payslips and tax deductions."),
        Capability(
            "helpdesk",
            "Fixes laptops, printers, passwords and network problems.",
            not_good_at=("buying a new laptop",),
        ),
    ]
    out = tmp_path_factory.mktemp("english") / "model"
    train(TrainingData(capabilities=files), Options(), out, Progress())
    return Router.load(out)


def test_the_english_encoder_with_only_descriptions(english_router):
    labelled = [(text, agent) for agent, texts in ENGLISH.items() for text in texts]
    first, routed, refused = shares(english_router, labelled)
    # One machine gave 1.0, 0.71 and 1.0.
    assert first >= 0.9
    assert routed >= 0.55
    assert refused >= 0.85


def test_two_descriptions_make_a_router_that_refuses_the_rest(english_router):
    router = english_router
    assert router.manifest.encoder.endswith("all-MiniLM-L6-v2")
    assert router.route("my payslip shows the wrong salary").agent == "payroll"
    assert router.route("the printer will not connect").agent == "helpdesk"
    for text in (
        "qpx zzvk 31",
        "???",
        "what do penguins eat",
        "打印机坏了",
        "🖨️",
        "buy a new laptop",
    ):
        assert router.route(text).source == "none", text
