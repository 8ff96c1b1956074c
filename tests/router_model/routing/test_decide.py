import numpy as np
import pytest

from router_model import RouteRequest, load_rules
from router_model.routing.decide import decide, ranking_of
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
    (tmp_path / "rules.yaml").write_text(RULES)

    def decided(text, probabilities, agent_thresholds=None, **fields):
        request = RouteRequest(text=text, **fields)
        policy = Policy(load_rules(tmp_path / "rules.yaml"), 0.5, agent_thresholds or {})
        return decide(request, text, ranking_of(np.array(probabilities), "abc", request), policy)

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
