"""The shipped configurations, in the real programs. `make test-gateways` runs all four."""

import asyncio
import hashlib
import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
import threading
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

import httpx
import pytest
from fastapi import FastAPI, Request
from fastapi.responses import StreamingResponse

from tests.support.processes import ROOT, environment, eventually, free_port, service
from tests.support.threads import serving

COMMANDS = {
    "nginx": "nginx -p {folder} -e stderr -c nginx.conf",
    "traefik": "traefik --configFile traefik.yaml",
    "envoy": "envoy -c envoy.yaml --disable-hot-restart --concurrency 1",
    "litellm": "litellm --config config.yaml --host 127.0.0.1 --port {port}",
}
CLIENT_KEY = f"sk-{os.urandom(32).hex()}"
HEADERS = {"Authorization": f"Bearer {CLIENT_KEY}", "x-agent": "billing"}
first_chunk_seen = threading.Event()


def agent(name):
    """Speaks OpenAI's chat API, and answers with who it is and what it got."""
    app = FastAPI()

    @app.post("/v1/chat/completions")
    async def chat(request: Request):
        body = await request.json()
        seen = [
            name,
            digest(body["messages"]),
            request.headers.get("x-agent"),
            request.headers.get("x-reach-key"),
        ]
        if not body.get("stream"):
            message = {"role": "assistant", "content": json.dumps(seen)}
            return {
                "id": "1",
                "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
            }

        async def chunks():
            for word in ("first", "unbuffered"):
                chunk = {"id": "1", "choices": [{"index": 0, "delta": {"content": word}}]}
                yield f"data: {json.dumps(chunk)}\n\n"
                if not await asyncio.to_thread(first_chunk_seen.wait, 15):
                    break
            yield "data: [DONE]\n\n"

        return StreamingResponse(chunks(), media_type="text/event-stream")

    return app


def digest(messages):
    return hashlib.sha256("".join(message["content"] for message in messages).encode()).hexdigest()


@contextmanager
def running(name, ports):
    with tempfile.TemporaryDirectory() as scratch:
        folder = shutil.copytree(ROOT / "deploy" / name, Path(scratch, name))
        Path(scratch).chmod(0o755)  # nginx's workers are another user's
        for file in filter(Path.is_file, folder.iterdir()):
            text = file.read_text("utf-8").replace("report_agent", "billing")
            text = re.sub(r'(?i)(x-reach-key[^"\n]*)""(?=.*REACH_API_KEYS)', r'\1"k"', text)
            file.write_text(re.sub(r"\b80\d\d\b", lambda old: ports[old[0]], text), "utf-8")
        command = COMMANDS[name].format(folder=folder, port=ports["8088"]).split()
        variables = environment(
            REACH_ROUTER=f"http://127.0.0.1:{ports['8080']}",
            REACH_API_KEY="k",
            REACH_TIMEOUT_MS="5000",
            LITELLM_MASTER_KEY=CLIENT_KEY,
            LITELLM_LOCAL_MODEL_COST_MAP="True",
        )
        variables["PATH"] += f"{os.pathsep}/usr/sbin"
        command += ["-g", "daemon off;"] if name == "nginx" else []
        process = subprocess.Popen(command, cwd=folder, env=variables, start_new_session=True)
        try:
            yield process, f"http://127.0.0.1:{ports['8088']}/v1/chat/completions"
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


@pytest.mark.parametrize("name", os.environ.get("GATEWAYS", "nginx").split())
def test_traffic_through(name, tiny_model):
    with ExitStack() as stack:
        router = stack.enter_context(service(tiny_model, REACH_API_KEYS="k"))
        urls = {"8080": router.url, "8088": f":{free_port()}"}
        for port, called in (("8000", "general"), ("8001", "billing"), ("8002", "天气")):
            urls[port] = stack.enter_context(serving(agent(called)))
        process, url = stack.enter_context(
            running(name, {old: new.rpartition(":")[2] for old, new in urls.items()})
        )

        def ask(text, padding=0):
            messages = [
                {"role": "system", "content": "x" * padding},
                {"role": "user", "content": text},
            ]
            body = {"model": "auto", "messages": messages}
            answer = (
                httpx.post(url, json=body, headers=HEADERS, timeout=60).raise_for_status().json()
            )
            who, got, header, key = json.loads(answer["choices"][0]["message"]["content"])
            assert (got, key) == (digest(messages), None)
            assert header in (None, quote(who))
            return who

        def is_up():
            assert process.poll() is None
            with suppress(httpx.HTTPError):
                return ask("invoice refund tax")

        assert eventually(is_up, 120) == "billing"
        assert ask("rain snow wind") == ask("rain snow wind", padding=3 << 20) == "天气"
        assert ask("qwv xkcd") == ask("rain snow wind", padding=10 << 20) == "general"

        first_chunk_seen.clear()
        body = {
            "model": "auto",
            "stream": True,
            "messages": [{"role": "user", "content": "rain snow"}],
        }
        with httpx.stream("POST", url, json=body, headers=HEADERS, timeout=60) as answer:
            lines = answer.iter_lines()
            assert any("first" in line for line in lines)
            first_chunk_seen.set()
            assert any("unbuffered" in line for line in lines)

        router.process.kill()
        router.process.wait()
        if name == "traefik":  # it cannot fail open
            assert httpx.post(url, json=body).status_code == 500
        else:
            assert ask("rain snow wind") == "general"
