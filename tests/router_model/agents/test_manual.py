"""The files that the manual shows mean what it says."""

import pytest

from router_model import RouteRequest, load_rules
from router_model.agents.capabilities import load_capabilities
from router_model.agents.labels import Labels
from router_model.routing.decide import decide
from router_model.rules.policy import Policy
from tests.manual.examples import examples_of
from tests.support.processes import ROOT

PAGE = "docs/reference/agents-and-rules.md"


@pytest.fixture
def shown(tmp_path):
    def file_with(key):
        (code,) = (one.code for one in examples_of(PAGE) if f"{key}:" in one.code)
        (file := tmp_path / "shown.yaml").write_text(code, encoding="utf-8")
        return file

    return file_with


def test_the_capability_file(shown):
    (agent,) = load_capabilities(shown("not_good_at"), pytest.fail)
    assert (agent.name, agent.threshold, len(agent.examples)) == ("finance_agent", 0.9, 2)


def test_the_changes(shown):
    labels = Labels(load_capabilities(shown("aliases"), pytest.fail))
    assert labels.current("report_agent") == labels.current("translation_agent") == "writing_agent"
    assert labels.successors("finance_agent") == ("expenses_agent", "budget_agent")
    assert labels.unavailable() == {"finance_agent", "research_agent"}


def agent_by(rules, text, reason, **fields):
    return decide(RouteRequest(text=text, **fields), text, reason, Policy(load_rules(rules))).agent


def test_the_rules(shown):
    rules, export = shown("default_agent"), {"task": {"type": "export"}}
    assert agent_by(rules, "VPN", "ambiguous", context=export) == "data_query_agent"
    assert agent_by(rules, "VPN", "ambiguous") == "it_support_agent"
    assert agent_by(rules, "VPN invoice", "ambiguous") == "clarify_agent"
    assert agent_by(rules, "VPN invoice", "out_of_scope") == "general_agent"


@pytest.mark.parametrize(
    ("text", "reason", "agent"),
    [
        ("the numbers", "ambiguous", "clarify_agent"),
        ("boil an egg", "out_of_scope", "general_agent"),
        ("a day off", "agent_unavailable", "human_agent"),
        ("转人工", "router_unavailable", "human_agent"),
    ],
)
def test_the_examples_rules(text, reason, agent):
    assert agent_by(ROOT / "data" / "rules.yaml", text, reason) == agent
