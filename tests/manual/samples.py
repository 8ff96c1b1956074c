"""A sample of a file or of a body is given to the reader of its kind, which must not even warn."""

import json
import re

import pytest
import yaml

from router_model import load_rules
from router_model.agents.capabilities import load_capabilities
from training.data.rows import read_log


def read_sample(example, terminal):
    assert example.language in ("json", "yaml"), "Nothing runs an example in this language."
    values = (
        _json_values(example.code) if example.language == "json" else [yaml.safe_load(example.code)]
    )
    file = terminal.folder / f"sample.{example.language}"
    file.write_text(example.code, "utf-8")
    read = next((read for key, read in KINDS if key in values[0]), None)
    assert read, "No reader in KINDS is known for this sample."
    read(file, values)


def _json_values(text):
    return [json.loads(value) for value in re.split(r"\n(?=\{)", text)]


def _gateway_config(file, values):
    from agent_reach.gateway.config.loader import load_config

    load_config(file)


def _agents(file, values):
    """A gateway's agents are a mapping, and a capability file's are a list."""
    if isinstance(values[0].get("agents"), dict):
        _gateway_config(file, values)
    else:
        assert load_capabilities(file, pytest.fail)


def _log(file, values):
    log = read_log([file.rename(file.with_suffix(".jsonl"))], pytest.fail)
    assert len(log.rows) == len(values)


# By the first of these keys that the sample has.
KINDS = [
    ("api_keys", _gateway_config),
    ("agents", _agents),
    ("name", _agents),
    ("rules", lambda file, values: load_rules(file)),
    ("default_agent", lambda file, values: load_rules(file)),
    ("agent", _log),
]
