"""Digests that a release stored still match, and rows keep their side of the split.

The keys of corrections are held by the decisions in `test_bundles.py`.
"""

import json

import pytest

from tests.released.keys import SAMPLE, held_out_rows, store_keys, unlearned_rows

RELEASED = json.loads(SAMPLE.with_name("keys.json").read_bytes())


@pytest.mark.parametrize(("name", "options"), [("store", []), ("masked store", ["--mask"])])
def test_the_store_gives_a_request_the_keys_that_it_did(tmp_path, name, options):
    assert store_keys(tmp_path, *options) == RELEASED[name]


def test_the_same_rows_are_held_out(tmp_path, tiny_encoder):
    assert held_out_rows(tmp_path, tiny_encoder) == RELEASED["held out"]


@pytest.mark.parametrize("name", ["format-1", "format-3"])
def test_a_bundle_knows_the_rows_that_it_learned(tmp_path, name):
    """Format 1 knows them by its examples, and later ones by digests."""
    assert unlearned_rows(tmp_path, SAMPLE.with_name(name)) == RELEASED["unlearned"][name]
