import json
import re

import pytest

from router_model import InputError, load_rules
from router_model.rules.conditions import Facts

MATCH = "match: {field: text, word: a}"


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
    ("lines", "message"),
    [
        ("match:\n      - {field: text, contain: a}", 'line 5: unknown test "contain". Did you'),
        ("match:\n      - {field: text, regex: '('}", "line 5: not a valid regex"),
        ("match:\n      not:\n        any:\n          - word: a", 'line 7: "word" needs a field'),
        ("match:\n      - {field: text, word: []}", 'line 5: "word" has no value'),
        ("match:\n      - {field: text}", "line 5: this line tests nothing"),
        ("match:\n      - invoice", 'line 5: each entry of "match" must be made of "key: value"'),
        ("match: []", "line 4: this list is empty"),
        ("priority: 1", 'line 2: this rule has no "match"'),
        (f"{MATCH}\n    priority: high", 'line 5: priority must be a whole number, not "high"'),
        (f"{MATCH}\n    pinned: maybe", 'line 5: pinned must be true or false, not "maybe"'),
        (f"{MATCH}\n    pined: true", 'line 5: unknown key "pined". Did you mean "pinned"'),
        (f"{MATCH}\n  - {{name: r, agent: b, {MATCH}}}", 'line 5: two rules are named "r"'),
        (f"{MATCH}\ndefault_agent: Out of scope", 'line 5: "Out of scope" is reserved'),
    ],
)
def test_a_mistake_names_its_line(tmp_path, lines, message):
    file = tmp_path / "rules.yaml"
    file.write_text(f"rules:\n  - name: r\n    agent: a\n    {lines}\n")
    with pytest.raises(InputError, match=f"rules.yaml, {message}"):
        load_rules(file)


def test_single_values_empty_keys_and_loose_spellings_are_read(tmp_path):
    file = tmp_path / "rules.yaml"
    text = f"default_agent:\nrules:\n  Agent: 001\n  priority: １０\n  pinned: Yes\n  {MATCH}\n"
    file.write_text(text, encoding="utf-8")
    (rule,) = load_rules(file).rules
    assert (rule.name, rule.agent, rule.priority, rule.pinned) == ("rule-1", "001", 10, True)


@pytest.mark.parametrize(
    ("value", "ask", "expected"),
    [
        ("转人工", "转人工！！", True),
        ("转人工", "「转人工」～ 🙏🏻", True),
        ("talk to a human", '"Talk to a human..."', True),
        ("help!", "help", True),
        ("?", "？", True),
        ("转人工", "别转人工！", False),
        ("/help", "help", False),
        ("C", "C#", False),
        ("C", "C++", False),
    ],
)
def test_marks_at_the_ends_of_the_ask_do_not_count_for_equals(tmp_path, value, ask, expected):
    assert matches(tmp_path, {"field": "$ask", "equals": value}, ask) is expected


@pytest.mark.parametrize(
    ("field", "advice"),
    [
        ("context.page", 'Write "page"'),
        ("$agent", r"\$reason"),
        ("$text", '"text"'),
        ("page", None),
    ],
)
def test_a_field_that_looks_mistaken_gets_a_warning(tmp_path, field, advice):
    file = tmp_path / "rules.yaml"
    file.write_text(f"rules:\n  - agent: a\n    match: {{not: {{field: {field}, equals: b}}}}")
    warnings = load_rules(file).warnings
    assert len(warnings) == bool(advice)
    assert all(re.search(f"rules.yaml, line 2: .*rule-1.*{advice}", one) for one in warnings)
