"""An endpoint whose replies a test decides, since no real one fails or limits on demand."""

import json
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from typer.testing import CliRunner

from router_cli.main import app
from tests.support.tiny import write_rows

AGENTS = """\
agents:
  - {name: billing, description: Handles invoices and refunds., aliases: [payments]}
  - {name: 差旅, description: 预订机票和酒店。, examples: [订一张去上海的机票]}
"""


@dataclass
class Call:
    path: str
    headers: dict
    body: dict
    time: float

    @property
    def prompt(self):
        return self.body["messages"][-1]["content"]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        self.server.calls.append(call := Call(self.path, headers, body, time.monotonic()))
        reply = self.server.reply(call)
        if isinstance(reply, str):
            reply = {"message": {"role": "assistant", "content": reply}, "finish_reason": "stop"}
        status, headers, content = (
            (200, {}, {"choices": [reply]}) if isinstance(reply, dict) else reply
        )
        content = (content if isinstance(content, str) else json.dumps(content)).encode()
        self.send_response(status)
        for name, value in (headers | {"content-length": len(content)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def endpoint():
    """`reply` gives a text, a choice, or a status with headers and a body."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        server.calls, server.reply = [], lambda call: "billing"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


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
