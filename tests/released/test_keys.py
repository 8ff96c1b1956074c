"""Digests that a release stored still match, and rows keep their side of the split.

The keys of corrections are held by the decisions in `test_bundles.py`.
"""

import json

import pytest

from router_model.schema.identity import find_correction
from router_model.schema.request import Turn
from tests.released.keys import SAMPLE, bodies_with_text, held_out_rows, store_keys, unlearned_rows

RELEASED = json.loads(SAMPLE.with_name("keys.json").read_bytes())


@pytest.mark.parametrize(("name", "options"), [("store", []), ("masked store", ["--mask"])])
def test_the_store_gives_a_request_the_keys_that_it_did(tmp_path, name, options):
    """A request that the release cut is now stored whole, and its old key still finds it."""
    keys = zip(bodies_with_text(), store_keys(tmp_path, *options), RELEASED[name], strict=True)
    changed = [(body, released.split()[0]) for body, key, released in keys if key != released]
    assert [len(body["text"]) > 4000 for body, _ in changed] == [True, True]
    for body, released in changed:
        assert find_correction([Turn(body["text"])], {released}) == released


def test_the_same_rows_are_held_out(tmp_path, tiny_encoder):
    assert held_out_rows(tmp_path, tiny_encoder) == RELEASED["held out"]


@pytest.mark.parametrize("name", ["format-1", "format-3"])
def test_a_bundle_knows_the_rows_that_it_learned(tmp_path, name):
    """Format 1 knows them by its examples, and later ones by digests."""
    assert unlearned_rows(tmp_path, SAMPLE.with_name(name)) == RELEASED["unlearned"][name]
