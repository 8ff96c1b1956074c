"""What earlier releases stored opens whole. The files in tests/released never change."""

import json

import pytest

from router_model import Router


def test_a_bundle_of_format_1_decides_as_it_did(released_model):
    router = Router.load(released_model)
    assert router.manifest.format_version == 1
    for text, then in json.loads(released_model.with_suffix(".json").read_bytes()).items():
        now = router.route(text, explain=True).to_dict()
        assert {name: now[name] for name in then} == pytest.approx(then, abs=0.02)
