"""A program written against a release keeps working: the public surface may only grow."""

import json
from copy import deepcopy
from pathlib import Path

import pytest

from tests.released.surface import PARTS, breaks, described, operations

RELEASED = json.loads(Path(__file__).with_name("surface.json").read_bytes())


@pytest.mark.parametrize("part", RELEASED)
def test_nothing_that_was_released_is_gone_or_asks_for_more(part):
    assert breaks(RELEASED[part], dict(PARTS[part]())) == []


@pytest.mark.parametrize("part", RELEASED)
def test_the_loss_of_any_entry_would_be_noticed(part):
    entries = RELEASED[part]
    assert len(entries) > 25
    for name in list(entries)[::10]:
        rest = {other: traits for other, traits in entries.items() if other != name}
        assert breaks(entries, rest) == [f"{name} is gone"]


@pytest.mark.parametrize(
    ("changed", "complaint"),
    [
        (lambda text, top_k=3, explain=False: None, None),
        (lambda text="", top_k=3: None, None),
        (lambda query, top_k=3: None, "route > text is gone"),
        (lambda text, top_k: None, "route > top_k is now required"),
        (lambda text, top_k=5: None, "route > top_k: default was 3, and is 5"),
        (lambda text, *, top_k=3: None, "route > top_k: position was 1, and is None"),
        (lambda text, top_k=3, *, key: None, "route > key is new and required"),
    ],
)
def test_which_changes_to_a_signature_break_it(changed, complaint):
    released = dict(described("route", lambda text, top_k=3: None))
    found = breaks(released, dict(described("route", changed)))
    assert found[:1] == ([complaint] if complaint else [])


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (lambda body: body["properties"].update(more={"type": "string"}), None),
        (lambda body: body["properties"]["k"].update(maximum=10), None),
        (lambda body: body["properties"]["k"].update(maximum=8), "maximum was 9"),
        (lambda body: body["properties"]["k"].update(type="string"), "types was"),
        (lambda body: body["properties"].clear(), "body > k is gone"),
        (lambda body: body.update(required=["k"]), "body > k is now required"),
    ],
)
def test_which_changes_to_a_request_body_break_it(change, complaint):
    def entries(schema_name, body):
        content = {"application/json": {"schema": {"$ref": f"#/components/schemas/{schema_name}"}}}
        paths = {"/route": {"post": {"requestBody": {"content": content}, "responses": {}}}}
        return dict(
            operations("", {"paths": paths, "components": {"schemas": {schema_name: body}}})
        )

    released = {"type": "object", "properties": {"k": {"type": "integer", "maximum": 9}}}
    change(changed := deepcopy(released))
    found = breaks(entries("Old", released), entries("Renamed", changed))
    assert [complaint in sentence for sentence in found] == ([True] if complaint else [])
