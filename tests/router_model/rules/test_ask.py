import pytest

from router_model import Router, RouteRequest, load_rules
from router_model.routing.decide import without_model
from router_model.rules.policy import Policy
from tests.support.processes import ROOT

TAGGED = "<system-reminder>The refund page is open.</system-reminder>\nhotel flight taxi"


@pytest.fixture(params=["with the model", "with a released model", "without a model"])
def rule_that_fires(request, fixed_model, released_model, tmp_path):
    def fired(field, text):
        file = tmp_path / "rules.yaml"
        match = f"{{field: {field}, word: refund}}"
        file.write_text(f"rules: [{{name: pin, agent: desk, pinned: true, match: {match}}}]")
        if request.param == "without a model":
            return without_model(RouteRequest(text=text), Policy(load_rules(file)), "trace").rule
        model = fixed_model if request.param == "with the model" else released_model
        return Router.load(model, rules=file).route(text).rule

    return fired


def test_a_clients_tag_fires_a_pinned_rule_on_the_text_and_not_on_the_ask(rule_that_fires):
    assert rule_that_fires("$ask", TAGGED) is None
    assert rule_that_fires("text", TAGGED) == "pin"
    assert rule_that_fires("$ask", TAGGED.replace("hotel flight", "invoice refund")) == "pin"


def test_the_examples_keyword_rules_read_the_ask():
    policy = Policy(load_rules(ROOT / "data" / "rules.yaml"))
    words = "the VPN invoice meeting"
    texts = (words, f"<ide_selection>{words}</ide_selection> hello")
    decisions = (without_model(RouteRequest(text=text), policy, "trace") for text in texts)
    assert [decision.rule for decision in decisions] == ["invoices", None]
