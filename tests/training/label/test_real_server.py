"""`label` and `serve --llm` against `transformers serve`.

So small a model proves the protocol, not the quality.
"""

import subprocess
import sys

import httpx

from tests.support.processes import environment, eventually, free_port, service
from tests.support.servers import listens

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
# What the command `transformers serve` runs, without its look at PyPI for a newer release.
SERVE = """\
import sys
from transformers.cli.serve import Serve
Serve(sys.argv[1], device="cpu", dtype="float32", host="127.0.0.1", port=int(sys.argv[2]))
"""
AGENTS = """\
agents:
  - {name: weather, description: Gives weather forecasts.}
  - {name: billing, description: Handles invoices and refunds.}
"""


def test_a_real_model_labels_a_row_and_decides_a_request(downloads, label, fixed_model, tmp_path):
    (tmp_path / "agents.yaml").write_text(AGENTS)
    port, text = free_port(), "Will it rain tomorrow?"
    command = [sys.executable, "-c", SERVE, MODEL, str(port)]
    with subprocess.Popen(command, env=environment()) as server:
        try:
            eventually(lambda: server.poll() is not None or listens(port), seconds=600)
            llm = "--llm", f"http://127.0.0.1:{port}/v1", "--llm-model", MODEL
            rows, _ = label([text], *llm)
            patient = "--agents", "agents.yaml", "--llm-timeout-ms", "300000"
            with service(fixed_model, *llm, *patient) as router:
                body = {"text": text, "threshold": 1, "agents": ["weather", "billing"]}
                decision = httpx.post(f"{router.url}/route", json=body, timeout=300).json()
        finally:
            server.terminate()
    assert rows == [{"text": text, "agent": "weather", "labelled_by": "model"}]
    assert (decision["agent"], decision["source"]) == ("weather", "llm")
