"""A bundle of each released format opens whole, and routes no worse than in its own release.

The scripts in `sampling/` made the folders `format-*`, and they never change.
"""

import json
from pathlib import Path

import numpy as np
import pytest

from router_model import Router
from router_model.agents.capabilities import Capability
from router_model.bundle.layout import FORMAT_VERSION
from router_model.bundle.reader import read_bundle
from router_model.bundle.writer import write_amended
from router_model.routing.overlay import Overlay
from tests.released.sampling.measures import contents_of, figures_of
from tests.released.sampling.world import CORRECTIONS

SAMPLES = sorted(Path(__file__).parent.glob("format-*"))
NEWEST = Path(__file__).parent / f"format-{FORMAT_VERSION}"

# Under QEMU, no confidence moved by more than 1.1e-6 between an EPYC, Haswell and Nehalem. Rounding
# can still tip an int8 activation over a step, so a rare one may move by TIPPED.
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
            else:
                alike = now.get(path, "absent") == before
            if not alike:
                differences.append((str(case["request"])[:200], path, before, now.get(path)))
    assert differences == []
    assert np.quantile(gaps, 0.9) <= ROUNDED


@each_sample
def test_a_bundle_holds_what_it_held(sample):
    measures = json.loads((sample / "measures.json").read_bytes())
    assert contents_of(sample / "bundle") == measures["contents"]


@each_sample
def test_a_bundle_is_as_accurate_as_it_was_and_its_confidence_as_true(sample):
    before = json.loads((sample / "measures.json").read_bytes())
    now = figures_of(sample / "bundle")
    assert now["accuracy"] >= before["accuracy"] - 0.01
    assert now["brier_score"] <= before["brier_score"] + 0.01  # what a point of errors adds


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION))
def test_its_pinned_rules_and_its_fallback_decide_as_they_did(version):
    sample = Path(__file__).parent / f"format-{version}"
    router, cases = Router.load(sample / "bundle"), cases_in(sample / "decisions.jsonl")
    by_rules = [case for case in cases if case["decision"]["reason"] in ("pinned", "no_text")]
    assert len(by_rules) > 10
    for case in by_rules:
        decision, before = router.route(case["request"]), case["decision"]
        assert (decision.agent, decision.rule) == (before["agent"], before["rule"])


@pytest.mark.parametrize("sample", SAMPLES[1:], ids=lambda sample: sample.name)
def test_its_corrections_still_act(sample):
    """Format 1 came before corrections."""
    router = Router.load(sample / "bundle", threshold=0.5)
    for row in CORRECTIONS:
        decision = router.route({name: row[name] for name in row if name != "agent"})
        assert (decision.agent if decision.source == "model" else "out_of_scope") == row["agent"]


@pytest.mark.parametrize(
    "sample", [one for one in SAMPLES if (one / "added.json").exists()], ids=lambda one: one.name
)
def test_agents_that_were_added_live_still_get_their_requests(sample):
    added = json.loads((sample / "added.json").read_bytes())
    files = [
        Capability(name, **{k: tuple(v) if isinstance(v, list) else v for k, v in file.items()})
        for name, file in added.items()
    ]
    router = Router(Overlay(read_bundle(sample / "bundle")).over(files))
    cases = cases_in(sample / "decisions-after-adding.jsonl")
    theirs = [case for case in cases if case["decision"]["agent"] in added]
    assert theirs
    for case in theirs:
        assert router.route(case["request"]).candidates[0].agent == case["decision"]["agent"]


@each_sample
def test_calibrating_a_bundle_does_not_hide_the_format_of_its_model(sample, tmp_path):
    write_amended(tmp_path, sample / "bundle", threshold=0.7)
    amended = read_bundle(tmp_path)
    assert (amended.manifest.format_version, amended.policy.threshold) == (FORMAT_VERSION, 0.7)
    assert amended.trained_format == max(3, int(sample.name.split("-")[1]))


def test_every_format_has_a_sample():
    assert {one.name for one in SAMPLES} >= {f"format-{n + 1}" for n in range(FORMAT_VERSION)}


def test_a_bundle_of_todays_format_decides_as_it_did():
    router = Router.load(NEWEST / "bundle")
    cases = cases_in(NEWEST / "decisions.jsonl")
    assert_decided_alike(cases, lambda request: router.route(request).to_dict())
    decisions = [case["decision"] for case in cases]
    assert {one["source"] for one in decisions} == {"model", "rule", "default", "none"}
    assert {one["reason"] for one in decisions} >= {"low_confidence", "ambiguous", "out_of_scope"}
    assert {len(one["parts"] or ()) for one in decisions} >= {0, 1, 2}
    assert any(took_the_fast_path(one["explanation"]) for one in decisions if one["explanation"])


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_sample_is_no_toy(version):
    sample = NEWEST.with_name(f"format-{version}")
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
    cases = cases_in(NEWEST / "decisions.jsonl")
    drifted = (case["decision"] | drift(case["decision"]) for case in cases)
    with pytest.raises(AssertionError):
        assert_decided_alike(cases, lambda request: next(drifted))
