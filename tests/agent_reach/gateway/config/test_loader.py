import pytest

from agent_reach.gateway.config.loader import WatchedConfig, load_config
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


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("api_keys: {shop: '${UNSET_KEY}'}", "UNSET_KEY, which is not set"),
        ("admin_keys: ['${EMPTY_KEY}']", "EMPTY_KEY, which is not set"),
        ("{api_keys: [k], agent_keys: {a-*: 'sk-${UNSET_KEY}'}}", "UNSET_KEY"),
        ("router_key: ${UNSET_KEY}", "UNSET_KEY"),
        ("agents: {a: {endpoint: 'http://a', protocol: openai, api_key: '${UNSET_KEY}'}}", "UNSET"),
        ("agents: {a: {endpoint: 'http://a', protocol: openai, api_key_env: UNSET_KEY}}", "UNSET"),
        ("tools: {t: {endpoint: 'http://a'}}", "Add api_keys and admin_keys .* --no-auth"),
    ],
)
def test_an_unsafe_configuration_does_not_start(tmp_path, monkeypatch, text, message):
    monkeypatch.setenv("EMPTY_KEY", " ")
    (path := tmp_path / "gateway.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        WatchedConfig(path, "127.0.0.1", no_auth=False)
    if "tools" in text:
        assert WatchedConfig(path, "127.0.0.1", no_auth=True).value.config.tools
