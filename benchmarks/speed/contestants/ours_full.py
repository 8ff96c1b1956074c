"""The same bundle, with every request sent to the encoder."""

from dataclasses import replace

from ours import deciding

from router_model import Router
from router_model.bundle.reader import read_bundle


def load(folder):
    bundle = read_bundle(folder)
    full = replace(bundle.model, fast_path=None, student=None)
    return deciding(Router(replace(bundle, model=full)))
