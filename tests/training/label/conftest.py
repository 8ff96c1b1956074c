import json

import pytest
from typer.testing import CliRunner

from router_cli.main import app
from tests.support.llm import scripted_endpoint
from tests.support.tiny import write_rows

AGENTS = """\
agents:
  - {name: billing, description: Handles invoices and refunds., aliases: [payments]}
  - {name: 差旅, description: 预订机票和酒店。, examples: [订一张去上海的机票]}
"""


@pytest.fixture
def endpoint():
    with scripted_endpoint() as server:
        yield server


@pytest.fixture
def label(endpoint, tmp_path, monkeypatch):
    """Runs the command on some rows, and returns the rows that it printed, and its messages."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("REACH_LLM_API_KEY", raising=False)
    (tmp_path / "agents.yaml").write_text(AGENTS, encoding="utf-8")

    def run(rows, *options):
        lines = [{"text": row} if isinstance(row, str) else row for row in rows]
        logs = ["--logs", str(write_rows(tmp_path / "raw.jsonl", lines))] if rows else []
        named = ["--agents", "agents.yaml", "--llm", endpoint.url, "--llm-model", "small"]
        done = CliRunner().invoke(app, ["label", *logs, *named, *options], catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return list(map(json.loads, done.stdout.splitlines())), done.stderr

    return run
