"""A bundle of each released format decides as its own release did.

`sampling/make_sample.py` made the folders `format-N`, and they never change.
"""

import json
from pathlib import Path

import httpx
import numpy as np
import pytest

from router_model import Router
from tests.support.processes import service

SAMPLES = sorted(Path(__file__).parent.glob("format-*"))

# Formats 1 to 3 were recorded on an AMD EPYC. On Haswell and Nehalem, under QEMU, no confidence
# moved by more than 1.1e-6. Rounding can still tip an int8 activation over a step, so a rare one
# may move by TIPPED, which is less than any decision's distance from its threshold.
TIPPED, ROUNDED = 1e-3, 1e-5

each_sample = pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.name)


def cases_in(file):
    return [json.loads(line) for line in file.read_bytes().splitlines()]


def took_the_fast_path(explanation):
    """Each release has said so in one of these ways."""
    return "fast path" in explanation["why"] or "words alone" in explanation["why"]


def leaves(value, path=""):
    if isinstance(value, dict | list) and value:
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(item, f"{path}.{key}")
        if isinstance(value, list):
            yield f"{path}.length", len(value)
    else:
        yield path, value


def assert_decided_alike(cases, route):
    """A later release may add fields. An explanation's figures and words are only for reading."""
    differences, gaps = [], []
    for case in cases:
        recorded, decided = dict(case["decision"]), route(case["request"])
        if explanation := recorded.pop("explanation"):
            recorded["explanation"] = {"rules": explanation["rules"]}
            if took_the_fast_path(explanation) != took_the_fast_path(decided["explanation"]):
                differences.append((case["request"], decided["explanation"]["why"]))
        now = dict(leaves(decided))
        for path, before in leaves(recorded):
            if path.endswith(".confidence") and path in now:
                gaps.append(abs(now[path] - before))
                alike = gaps[-1] <= TIPPED
            elif path.endswith(".reason") and now.get(path) == "agent_unavailable" != before:
                # Earlier releases said this where `agents` left out the agent that fits.
                alike = before == "out_of_scope" and "agents" in case["request"]
            else:
                alike = now.get(path, "absent") == before
            if not alike:
                differences.append((str(case["request"])[:200], path, before, now.get(path)))
    assert differences == []
    assert np.quantile(gaps, 0.9) <= ROUNDED


@each_sample
def test_a_bundle_decides_as_its_release_did(sample):
    router = Router.load(sample / "bundle")
    assert f"format-{router.manifest.format_version}" == sample.name
    cases = cases_in(sample / "decisions.jsonl")
    assert_decided_alike(cases, lambda request: router.route(request).to_dict())


@pytest.mark.parametrize("sample", SAMPLES[1:], ids=lambda sample: sample.name)
def test_agents_added_live_are_chosen_as_they_were(sample):
    """Format 1 came before agents could be added."""
    added = json.loads((sample / "added.json").read_bytes())
    cases = cases_in(sample / "decisions-after-adding.jsonl")
    assert {case["decision"]["agent"] for case in cases} > set(added)
    with service(sample / "bundle") as started, httpx.Client(base_url=started.url) as client:
        for name, capability in added.items():
            client.put(f"/agents/{name}", json=capability).raise_for_status()
        assert_decided_alike(cases, lambda request: client.post("/route", json=request).json())


def test_the_format_that_training_writes_has_a_sample(tiny_router):
    newest = tiny_router.manifest.format_version
    assert [sample.name for sample in SAMPLES] == [f"format-{n + 1}" for n in range(newest)]


@each_sample
def test_a_sample_is_no_toy(sample):
    cases = cases_in(sample / "decisions.jsonl")
    decisions = [case["decision"] for case in cases]

    def seen(field, among=decisions):
        return {decision[field] for decision in among}

    assert len(decisions) >= 100
    by_model = [decision for decision in decisions if decision["source"] == "model"]
    assert seen("agent", by_model) == {
        agent.name for agent in Router.load(sample / "bundle").agents
    }
    assert seen("source") == {"model", "rule", "default", "none"}
    doubts = {"low_confidence", "ambiguous", "out_of_scope", "no_text"}
    assert seen("reason") >= {"confident", "pinned", *doubts}
    assert seen("rule") == {None, "vip", "outage", "codes", "exports", "urgent"}
    assert seen("threshold") == {0.5, 0.9}
    assert len({int(10 * confidence) for confidence in seen("confidence")}) >= 8
    assert {len(decision["parts"] or ()) for decision in decisions} >= {0, 1, 2, 3}
    for kind in ("conversation", "paste"):
        of_kind = [case["decision"] for case in cases if case["kind"] == kind]
        assert len(seen("agent", of_kind)) >= 5
    explanations = [decision["explanation"] for decision in decisions if decision["explanation"]]
    if sample.name != "format-1":  # which has neither a fast path nor corrections
        assert sum(map(took_the_fast_path, explanations)) >= 3
        assert any("labelled through feedback" in item["why"] for item in explanations)


@pytest.mark.parametrize(
    "drift",
    [
        lambda decision: {"confidence": decision["confidence"] * 0.999},
        lambda decision: {"reason": decision["reason"].replace("ambiguous", "low_confidence")},
        lambda decision: {"parts": decision["parts"] and decision["parts"][:2]},
    ],
)
def test_a_slight_drift_would_be_noticed(drift):
    cases = cases_in(SAMPLES[-1] / "decisions.jsonl")
    drifted = (case["decision"] | drift(case["decision"]) for case in cases)
    with pytest.raises(AssertionError):
        assert_decided_alike(cases, lambda request: next(drifted))
