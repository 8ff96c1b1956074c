import json

import pytest

from router_model import InputError
from router_model.agents.capabilities import Capability, capability_from, load_capabilities


def loaded(tmp_path, text, warn=print):
    (tmp_path / "a.yaml").write_text(text)
    return load_capabilities(tmp_path / "a.yaml", warn)


def test_single_values_and_empty_entries_are_read_and_a_typo_is_reported(tmp_path):
    text = "name: ' no '\ndescription: [One., Two.]\ngood_at: sums\nexamples: [a, ~, '', 1.10]\n"
    warnings = []
    found = loaded(tmp_path, f"{text}threshold: .9\nscenarios:\nscenario: x\n", warnings.append)
    assert found == [
        Capability("no", "One. Two.", ("sums",), examples=("a", "1.10"), threshold=0.9)
    ]
    assert 'line 7: "scenario" is ignored. Did you mean "scenarios"?' in warnings[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("agents:\n  - name: a\n  - description: b", "line 3: this agent has no name"),
        ("description: b\nname: out-of-scope", 'line 2: "out-of-scope" is reserved'),
        ("name: a\nexamples:\n  - b\n  - re: c", 'line 4: "examples" must be a piece of text'),
        ("name: a\ndescription: {b: c}", 'line 2: "description" must be a piece of text'),
        ("name: a\nthreshold: 90", "line 2: threshold must be a number from 0 to 1"),
        ("name: a\nthreshold: nan", "line 2: threshold must be a number from 0 to 1"),
    ],
)
def test_a_mistake_names_its_line(tmp_path, text, message):
    with pytest.raises(InputError, match=f"a.yaml, {message}"):
        loaded(tmp_path, text)


def test_each_unknown_key_is_reported_once(tmp_path):
    text = "enabled: false\nagents:\n- {name: a, parent: x}\n- {name: b, parent: x, enable: no}"
    warnings = []
    assert all(agent.enabled for agent in loaded(tmp_path, text, warnings.append))
    assert [warning.split("a.yaml, ")[1].split(" Use ")[0] for warning in warnings] == [
        'line 1: "enabled" is ignored. It belongs to one of the entries under "agents".',
        'line 3: "parent" is ignored, here and in 1 more.',
        'line 4: "enable" is ignored. Did you mean "enabled"?',
    ]


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("```yaml\nname: a\n```", "Markdown fence in line 1"),
        ('// mine\n{"name": "a",\n "examples": []}', 'start it with "#" in line 1'),
        ("name: a\nexamples:\n\t- b", "not tabs in line 3"),
        ("name:\xa0a\nenabled: false", "plain one in line 1"),
        ("name: a\nexamples:\n\u3000- b", "plain one in line 3"),
        ("name: a\nenabled：false\n", 'full-width colon with ": " in line 2'),
        ("name: a\nexamples: [b：c", "Check the indentation and quotes"),
        ('{"luis_schema_version": "7.0.0", "name": "app"}', "LUIS is a log. Give it with --logs"),
        ('{"projectFileVersion": "2022-05-01", "assets": {}}', "Azure CLU is a log"),
    ],
)
def test_a_file_that_cannot_be_read_is_refused_with_the_cause(tmp_path, text, advice):
    with pytest.raises(InputError, match=advice):
        loaded(tmp_path, text)


@pytest.mark.parametrize("line", ["aliases: b, c", "replaces: [周报，月报]"])
def test_names_that_run_together_are_reported(tmp_path, line):
    warnings = []
    loaded(tmp_path, f"name: a\n{line}", warnings.append)
    assert ["is read as one name" in warning for warning in warnings] == [True]


TOOL = {"name": "get_weather", "description": "Gives the forecast."}
SCHEMA = {"type": "object", "properties": {"name": {"type": "string"}}}
CHAT_TOOL = {"type": "function", "function": TOOL | {"parameters": SCHEMA, "strict": True}}
RESPONSES_TOOL = TOOL | {"type": "function", "parameters": SCHEMA, "strict": True}


@pytest.mark.parametrize(
    "document",
    [
        CHAT_TOOL,
        [CHAT_TOOL],
        {"model": "gpt", "messages": [], "tools": [CHAT_TOOL], "tool_choice": "auto"},
        {"functions": [CHAT_TOOL["function"]]},
        [RESPONSES_TOOL, {"type": "web_search"}],
        {"tools": [{"type": "file_search", "vector_store_ids": ["v"]}, RESPONSES_TOOL]},
        [TOOL | {"input_schema": SCHEMA, "cache_control": {"type": "ephemeral"}}],
        {"tools": [{"functionDeclarations": [TOOL | {"parameters": SCHEMA}]}]},
        {"toolConfig": {"tools": [{"toolSpec": TOOL | {"inputSchema": {"json": SCHEMA}}}]}},
        {"result": {"tools": [TOOL | {"inputSchema": SCHEMA, "title": "W", "annotations": {}}]}},
    ],
)
def test_each_tool_is_an_agent_and_its_own_keys_are_no_mistake(tmp_path, document):
    assert loaded(tmp_path, json.dumps(document), pytest.fail) == [Capability(**TOOL)]


def test_a_name_beside_function_tools_makes_one_agent_of_them(tmp_path):
    (agent,) = loaded(tmp_path, json.dumps({"name": "desk", "tools": [CHAT_TOOL]}), pytest.fail)
    assert agent == Capability("desk", good_at=("get_weather: Gives the forecast.",))


@pytest.mark.parametrize("layout", ["{}.json", "{}/page-1.json"])
def test_tools_of_one_name_are_named_by_their_servers(tmp_path, layout):
    for server, own in [("github", "fork"), ("slack", "post")]:
        (file := tmp_path / layout.format(server)).parent.mkdir(exist_ok=True)
        file.write_text(json.dumps({"result": {"tools": [{"name": "search"}, {"name": own}]}}))
    warnings = []
    names = {agent.name for agent in load_capabilities(tmp_path, warnings.append)}
    assert names == {"github.search", "slack.search", "fork", "post"}
    assert ["github.search, slack.search" in warning for warning in warnings] == [True]


@pytest.mark.parametrize("other", ["name: search", "tools: [{name: search}, {name: search}]"])
def test_other_agents_of_one_name_are_refused(tmp_path, other):
    (tmp_path / "a.yaml").write_text("tools: [{name: search}]")
    (tmp_path / "b.yaml").write_text(other)
    with pytest.raises(InputError, match=r'b.yaml, line 1: "search" is also described at .*a.yaml'):
        load_capabilities(tmp_path)


def test_fields_that_the_parser_cannot_take_are_the_senders_mistake():
    with pytest.raises(InputError, match="the body, line 1: not valid"):
        capability_from({"k" * 2000: "a"}, "the body", "a")
