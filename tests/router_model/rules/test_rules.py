import json

import pytest

from router_model import InputError, load_rules
from router_model.rules.conditions import Facts


def matches(tmp_path, match, text, context=None):
    file = tmp_path / "rules.yaml"
    rules = {"rules": [{"name": "r", "agent": "a", "match": match}]}
    file.write_text(json.dumps(rules, ensure_ascii=False), encoding="utf-8")
    return load_rules(file).rules[0].matches(Facts(text, context or {}))


@pytest.mark.parametrize(
    ("test", "value", "text", "expected"),
    [
        ("word", "发票", "这张发票怎么报", True),
        ("word", "发票", "這張發票怎麼報", True),
        ("word", "VPN", "家里ｖｐｎ断了", True),
        ("word", "art", "start the job", False),
        ("word", "C++", "my c++ build fails", True),
        ("word", "C++", "my c build fails", False),
        ("word", ".NET", "upgrade .NET today", True),
        ("word", ".NET", "the internet is slow", False),
        ("word", "résumé", "Send my RÉSUMÉ.", True),
        ("word", "sum", "résumé", False),
        ("word", ["x", "tax"], "tax form", True),
        ("contains", "art", "START", True),
        ("equals", "help", "Help", True),
        ("equals", "help", "help me", False),
        ("regex", r"^it-\d{3}$", "IT-123", True),
        ("regex", r"(a+)+$", "a" * 50_000 + "!", False),
    ],
    ids=lambda value: str(value)[:20],
)
def test_each_test_on_text(tmp_path, test, value, text, expected):
    assert matches(tmp_path, [{"field": "text", test: value}], text) is expected


def test_nesting_and_context(tmp_path):
    match = [
        {"any": [{"field": "user.tier", "equals": "gold"}, {"field": "retries", "equals": 3}]},
        {"not": {"field": "text", "word": "test"}},
    ]
    assert matches(tmp_path, match, "hi", {"user": {"tier": "Gold"}})
    assert matches(tmp_path, match, "hi", {"retries": 3})
    assert not matches(tmp_path, match, "a test", {"retries": 3})
    assert not matches(tmp_path, match, "hi", {"user": "gold"})


@pytest.mark.parametrize(
    ("condition", "named"),
    [("{field: text, contain: a}", "contain"), ("{field: text, regex: '('}", "regex")],
)
def test_a_mistake_names_its_line(tmp_path, condition, named):
    file = tmp_path / "rules.yaml"
    file.write_text(f"rules:\n  - name: r\n    agent: a\n    match:\n      - {condition}\n")
    with pytest.raises(InputError, match=rf"rules.yaml, line 5.*{named}"):
        load_rules(file)
