import numpy as np
import pytest

from router_model import InputError, RouteRequest, load_rules
from router_model.agents.capabilities import Capability
from router_model.agents.labels import Labels
from router_model.routing.decide import Ranking, decide, without_model
from router_model.rules.policy import Policy

RULES = """\
default_agent: general
rules:
  - {name: low, agent: c, match: [{field: text, word: key}]}
  - {name: high, agent: b, priority: 5, match: [{field: text, word: key}]}
  - {name: pin, agent: c, pinned: true, match: [{field: text, word: pin}]}
"""


@pytest.fixture
def verdict(tmp_path):
    def decided(text, probabilities, agent_thresholds=None, files=(), rules=RULES, **fields):
        request = RouteRequest(text=text, **fields)
        (tmp_path / "rules.yaml").write_text(rules)
        rule_set = load_rules(tmp_path / "rules.yaml")
        policy = Policy(rule_set, 0.5, agent_thresholds or {}, Labels(files))
        if probabilities is None:
            return without_model(request, policy, "trace")
        return decide(request, text, Ranking(np.array(probabilities), "abc"), policy)

    return decided


@pytest.mark.parametrize(
    ("text", "probabilities", "expected"),
    [
        ("pin key", [0.9, 0.05, 0], ("c", "rule", "pinned", "pin")),
        ("key", [0.5, 0.05, 0], ("a", "model", "confident", None)),
        ("key", [0.45, 0.4, 0], ("b", "rule", "ambiguous", "high")),
        ("other", [0.45, 0.1, 0.1], ("general", "default", "low_confidence", None)),
        ("other", [0.1, 0.05, 0], ("general", "default", "out_of_scope", None)),
    ],
)
def test_order_of_sources(verdict, text, probabilities, expected):
    found = verdict(text, probabilities)
    assert (found.agent, found.source, found.reason, found.rule) == expected
    assert [candidate.agent for candidate in found.candidates] == ["a", "b", "c"]


def test_an_agent_that_is_ruled_out_hands_nothing_on(verdict):
    found = verdict("pin", [0.9, 0.05, 0], agents=["b"])
    assert (found.agent, found.source, found.confidence) == (None, "none", 0.05)


def test_a_risky_agent_has_its_own_threshold(verdict):
    found = verdict("other", [0.8, 0.1, 0], {"a": 0.9})
    assert (found.source, found.threshold) == ("default", 0.9)


def test_a_request_replaces_the_routers_threshold_and_not_an_agents_own(verdict):
    def outcome(threshold, own=None):
        found = verdict("other", [0.4, 0.15, 0], own, threshold=threshold)
        return found.source, found.threshold

    assert [outcome(0), outcome(0.4), outcome(1)] == [("model", 0), ("model", 0.4), ("default", 1)]
    assert outcome(0.1, {"a": 0.9}) == ("default", 0.9)
    assert verdict("", None, threshold=0).source == "default"


def ways_to_leave_out(*names):
    return [
        {"exclude": list(names)},
        {"agents": [name for name in ("a", "b", "c", "general") if name not in names]},
        {"files": [Capability(name, enabled=False) for name in names]},
        {"files": [Capability("new", replaces=names)]},
    ]


@pytest.mark.parametrize("way", ways_to_leave_out("a"))
@pytest.mark.parametrize(
    ("text", "probabilities", "expected"),
    [
        ("other", [0.9, 0.05, 0], ("general", "agent_unavailable")),
        ("key", [0.9, 0.05, 0], ("b", "agent_unavailable")),
        ("other", [0.45, 0.3, 0.2], ("general", "agent_unavailable")),
        ("other", [0.2, 0.05, 0], ("general", "out_of_scope")),
        ("other", [0.4, 0.45, 0], ("general", "low_confidence")),
        ("other", [0.1, 0.45, 0.4], ("general", "ambiguous")),
        ("other", [0.1, 0.8, 0], ("b", "confident")),
    ],
)
def test_the_reason_says_that_the_agent_that_fits_is_left_out(
    verdict, way, text, probabilities, expected
):
    found = verdict(text, probabilities, **way)
    assert (found.agent, found.reason) == expected
    assert [(one.agent, one.confidence) for one in found.candidates] == [
        ("b", probabilities[1]),
        ("c", probabilities[2]),
    ]


@pytest.mark.parametrize("way", ways_to_leave_out("b", "c", "general"))
@pytest.mark.parametrize("probabilities", [[0, 0.9, 0], [0, 0.1, 0], None])
def test_no_source_chooses_an_agent_that_is_left_out(verdict, way, probabilities):
    assert verdict("pin key", probabilities, **way).source == "none"


@pytest.mark.parametrize("agents", [["aa"], []])
def test_a_misspelt_list_is_not_taken_for_an_off_topic_request(verdict, agents):
    found = verdict("other", [0.9, 0, 0], agents=agents, threshold=0)
    assert (found.agent, found.reason, found.candidates) == (None, "agent_unavailable", ())


def test_old_names_in_requests_and_rules_mean_the_agents_of_today(verdict):
    files = [
        Capability("a", aliases=("old",)),
        Capability("b", aliases=("general",), replaces=("split",)),
        Capability("c", replaces=("split",)),
    ]

    def agent(probabilities, **fields):
        return verdict("other", probabilities, files=files, **fields).agent

    assert agent([0.9, 0, 0], agents=["old"]) == "a"
    assert agent([0.9, 0, 0], agents=["a"], exclude=["old"]) is None
    assert agent([0, 0, 0.9], agents=["split"]) == "c"
    assert agent([0, 0, 0.9], exclude=["split"]) is None
    assert agent([0, 0, 0]) == "b"
    assert agent([0, 0, 0], rules="rules: {agent: old, match: {field: text, word: other}}") == "a"


BY_REASON = """\
default_agent: general
rules:
  - {agent: clarify, match: {field: $reason, equals: [Ambiguous, low_confidence]}}
  - {agent: chat, match: [{field: $reason, equals: out_of_scope}, {field: text, word: joke}]}
  - {agent: person, match: {any: [{field: $reason, contains: unavailable}]}}
  - agent: audit
    pinned: true
    match: [{field: $reason, equals: confident}, {field: text, word: audit}]
"""


@pytest.mark.parametrize(
    ("text", "probabilities", "expected"),
    [
        ("joke", [0.45, 0.4, 0], ("clarify", "ambiguous")),
        ("joke", [0.1, 0, 0], ("chat", "out_of_scope")),
        ("audit", [0.1, 0, 0], ("general", "out_of_scope")),
        ("joke", [0, 0, 0.9], ("person", "agent_unavailable")),
        ("joke", None, ("person", "router_unavailable")),
        ("joke", [0.9, 0, 0], ("a", "confident")),
        ("audit", [0.9, 0, 0], ("audit", "pinned")),
    ],
)
def test_rules_match_the_reason(verdict, text, probabilities, expected):
    context = {"$reason": "ambiguous"}  # a caller cannot set it
    found = verdict(text, probabilities, rules=BY_REASON, exclude=["c"], context=context)
    assert (found.agent, found.reason) == expected


def test_agents_that_only_the_reason_names_are_fallbacks(tmp_path):
    (tmp_path / "rules.yaml").write_text(BY_REASON)
    assert load_rules(tmp_path / "rules.yaml").fallback_agents == {"general", "clarify", "person"}


def test_a_reason_that_does_not_exist_is_refused(verdict):
    with pytest.raises(InputError, match=r'line 3: "Ambigous" matches no .* mean "ambiguous"'):
        verdict("", None, rules=BY_REASON.replace("Ambiguous", "Ambigous"))
