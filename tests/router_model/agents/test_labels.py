import pytest

from router_model import InputError
from router_model.agents.capabilities import Capability, load_capabilities
from router_model.agents.labels import Labels

REORGANISED = Labels(
    [
        Capability("people", aliases=("hr", "leave")),
        Capability("mail", replaces=("office",)),
        Capability("rooms", replaces=("office",)),
        Capability("fax", aliases=("telex",), enabled=False),
    ]
)


def test_a_label_is_renamed_split_retired_or_itself():
    names = ["hr", "leave", "people", "office", "telex", "fax", "other"]
    current = ["people", "people", "people", "office", "fax", "fax", "other"]
    assert list(map(REORGANISED.current, names)) == current
    assert list(filter(REORGANISED.successors, names)) == ["office"]
    assert REORGANISED.successors("office") == ("mail", "rooms")
    assert list(filter(REORGANISED.is_retired, names)) == ["telex", "fax"]
    assert list(filter(REORGANISED.is_available, names)) == ["hr", "leave", "people", "other"]


def test_later_files_carry_earlier_names_along():
    later = [
        Capability("staff", aliases=("people",)),
        Capability("leave"),
        Capability("letters", replaces=("mail",)),
        Capability("parcels", replaces=("mail",)),
        Capability("spaces", aliases=("rooms",)),
        Capability("scans", replaces=("fax",)),
    ]
    labels = Labels(later).after(REORGANISED)
    assert [labels.current(name) for name in ("hr", "people", "leave")] == ["staff"] * 2 + ["leave"]
    assert labels.successors("office") == ("letters", "parcels", "spaces")
    assert labels.successors("telex") == ("scans",)


def test_later_files_undo_a_rename_and_a_retirement():
    labels = Labels([Capability("hr", aliases=("people",)), Capability("fax")]).after(REORGANISED)
    assert {labels.current(name) for name in ("hr", "people", "leave")} == {"hr"}
    assert labels.is_available("telex")
    assert Labels([Capability("other")]).after(REORGANISED).is_retired("telex")


@pytest.mark.parametrize(
    ("agents", "message"),
    [
        (["a, aliases: x", "b, aliases: [x]"], 'line 3: "x" is an alias of both "a" and "b"'),
        (["a, aliases: b", "b"], 'line 2: "b" is an alias of "a", and is also an agent'),
        (["a, aliases: b", "b, aliases: c"], 'line 2: .* list "c" under "aliases" beside it'),
        (["a, aliases: b", "b, aliases: a"], 'line 2: "b" is an alias of "a", and is also an'),
        (["a, replaces: b", "b"], 'line 2: "b" is replaced by "a", and is also an agent'),
        (["a, replaces: a"], 'line 2: "a" replaces itself'),
        (["a, aliases: x", "b, replaces: x"], 'line 3: "x" is an alias of "a", and is replaced'),
        (["a, aliases: [Out of scope]"], 'line 2: "Out of scope" is reserved'),
        (["a, enabled: maybe"], 'line 2: enabled must be true or false, not "maybe"'),
    ],
)
def test_a_name_has_one_meaning(tmp_path, agents, message):
    lines = "".join(f"  - {{name: {agent}}}\n" for agent in agents)
    (tmp_path / "a.yaml").write_text(f"agents:\n{lines}")
    with pytest.raises(InputError, match=f"a.yaml, {message}"):
        load_capabilities(tmp_path / "a.yaml")


@pytest.mark.parametrize("no", ["false", "False", "no", "off", '"false"', "0", "ｆａｌｓｅ"])
def test_the_keys_are_read_as_people_type_them(tmp_path, no):
    text = f"name: a\naliases: [' b ', b, 007, ~]\nreplaces: c\nEnabled: {no}\n"
    (tmp_path / "a.yaml").write_text(text)
    expected = Capability("a", aliases=("b", "007"), replaces=("c",), enabled=False)
    assert load_capabilities(tmp_path / "a.yaml") == [expected]
