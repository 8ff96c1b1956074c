import pytest

from router_model import InputError
from router_model.agents.capabilities import Capability, load_capabilities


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
