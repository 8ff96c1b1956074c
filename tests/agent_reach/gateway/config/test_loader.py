import pytest

from agent_reach.gateway.config.loader import load_config
from router_model import InputError


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "agents:\n  a:\n    endpont: http://a",
            'line 3: unknown key "endpont". Did you mean "endpoint"',
        ),
        (
            "agents:\n  a:\n    endpoint: localhost:80",
            "line 3: agents.a.endpoint: expected an address",
        ),
        ("agents:\n  a:\n", "line 2"),
        ("api_keys: [first, [nested]]", "expected keys as text"),
        ("api_keys: {night-shift: ''}", "api_keys.night-shift"),
        ("agents: {a: {endpoint: 'http://a', model: m}}", 'need "protocol: openai"'),
        ("agents: {a: {endpoint: 'http://a', protocol: openai, api_key: 密钥}}", "cannot carry"),
        ("agents: {reports: {endpoint: 'http://a', may_call: [report]}}", 'unknown agent "report"'),
        ("agents: {a: {endpoint: 'http://a', match_rules: [{field: x, has: y}]}}", "unknown test"),
        (
            "agents: {a: {endpoint: 'http://a', tools: [{name: t, requires_approval: yes}]}}",
            "Did you mean",
        ),
    ],
)
def test_a_mistake_in_the_configuration_is_named(tmp_path, text, message):
    (tmp_path / "gateway.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        load_config(tmp_path / "gateway.yaml")
