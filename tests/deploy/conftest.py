"""A shipped configuration in its real program, between a real router and three agents."""

import asyncio
import gzip
import hashlib
import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import httpx
import pytest
from fastapi import FastAPI, Request, WebSocket
from fastapi.responses import StreamingResponse

from tests.support.llm import scripted_endpoint
from tests.support.processes import ROOT, Service, environment, eventually, free_port, service
from tests.support.threads import serving

COMMANDS = {
    "nginx": "nginx -p {folder} -e stderr -c nginx.conf",
    "traefik": "traefik --configFile traefik.yaml",
    "envoy": "envoy -c envoy.yaml --disable-hot-restart --concurrency 1",
    "litellm": "litellm --config config.yaml --host 127.0.0.1 --port {port}",
}
CLIENT_KEY = f"sk-{os.urandom(32).hex()}"
# A rule sends "long-name" to this agent, which stands where the configurations have report_agent.
LONG_NAME = "企业差旅费用报销审批助手"
HARD = "xkcd zzz qwv"
RULES = f"""\
default_agent: general_agent
rules:
  - {{name: long, agent: {LONG_NAME}, pinned: true, match: [{{field: text, word: long-name}}]}}
"""
# LiteLLM's own keys need a database, so its hook for other keys gives the tenant's.
LITELLM_KEYS = f"""\
from fastapi import HTTPException
from litellm.integrations.custom_guardrail import CustomGuardrail
from litellm.proxy._types import UserAPIKeyAuth

async def check(request, api_key):
    is_tenant = request.headers["host"] == "tenant.example"
    team = {{"reach_agents": ["{LONG_NAME}", "general_agent"]}} if is_tenant else None
    return UserAPIKeyAuth(api_key=api_key, team_metadata=team)

class Guard(CustomGuardrail):
    async def async_pre_call_hook(self, user_api_key_dict, cache, data, call_type):
        if "forbidden" in data["messages"][-1]["content"]:
            raise HTTPException(400, "stopped by the guardrail")

    async def async_moderation_hook(self, data, user_api_key_dict, call_type):
        if "watched" in data["messages"][-1]["content"]:
            raise HTTPException(400, "stopped by the guardrail")
"""
LITELLM_SETTINGS = """\
general_settings: {custom_auth: keys.check}
guardrails:
  - {guardrail_name: guard, litellm_params: {guardrail: keys.Guard, mode: [pre_call, during_call]}}
"""
LITELLM_LOCAL = (
    "MODEL_COST_MAP",
    "ANTHROPIC_BETA_HEADERS",
    "AUTOROUTER_PRESETS",
    "BLOG_POSTS",
    "POLICY_TEMPLATES",
)


def agent(name, first_chunk_seen):
    """Speaks OpenAI's chat API, and answers with who it is and what it got."""
    app = FastAPI()

    @app.post("/v1/chat/completions")
    async def chat(request: Request):
        sent = await request.body()
        is_packed = request.headers.get("content-encoding") == "gzip"
        body = json.loads(gzip.decompress(sent) if is_packed else sent)
        headers = [request.headers.get(name) for name in ("x-agent", "x-reach-key")]
        assert "exclude" not in body or "x-agent" in request.headers  # LiteLLM's hook takes it out
        if not body.get("stream"):
            seen = [name, digest(body["messages"]), *headers]
            message = {"role": "assistant", "content": json.dumps(seen)}
            choice = {"index": 0, "message": message, "finish_reason": "stop"}
            return {"id": "1", "choices": [choice]}

        async def chunks():
            for word in ("first", "unbuffered"):
                chunk = {"id": "1", "choices": [{"index": 0, "delta": {"content": word}}]}
                yield f"data: {json.dumps(chunk)}\n\n"
                if not await asyncio.to_thread(first_chunk_seen.wait, 15):
                    break
            yield "data: [DONE]\n\n"

        return StreamingResponse(chunks(), media_type="text/event-stream")

    @app.websocket("/v1/realtime")
    async def realtime(socket: WebSocket):
        await socket.accept()
        await socket.send_text(f"{name} heard {await socket.receive_text()}")

    return app


def slow_choice(call):
    """For one request, it takes longer than a gateway waits for the router's own model."""
    if call.request != HARD:
        return "out_of_scope"
    time.sleep(2.2)
    return "天气"


def digest(messages):
    return hashlib.sha256("".join(message["content"] for message in messages).encode()).hexdigest()


@dataclass
class Proxy:
    name: str
    client: httpx.Client
    router: Service
    first_chunk_seen: threading.Event
    long_name: str = LONG_NAME
    hard_request: str = HARD

    def ask(self, text, *, padding=0, headers=None, packed=False, **fields):
        """Return the agent that answered, which must have got the whole conversation."""
        messages = [{"role": "system", "content": "x" * padding}, {"role": "user", "content": text}]
        body = json.dumps({"model": "auto", "messages": messages, **fields}).encode()
        if packed:
            body, headers = gzip.compress(body), {"Content-Encoding": "gzip"}
        answer = self.client.post("/v1/chat/completions", content=body, headers=headers)
        message = answer.raise_for_status().json()["choices"][0]["message"]
        who, got, header, key = json.loads(message["content"])
        assert (got, key) == (digest(messages), None)
        assert header in (None, quote(who))
        return who


def adapt(folder, ports):
    """Edit it as its reader would: with a key, their agents' names, and an agent's host name."""
    for file in filter(Path.is_file, folder.iterdir()):
        text = file.read_text("utf-8")
        text = re.sub(r'(?i)(x[-_]reach[-_]key[^"\n]*)""(?=.*REACH_API_KEYS)', r'\1"k"', text)
        text = re.sub(r"127\.0\.0\.1(?=(:|, port_value: )8001)", "localhost", text)
        text = re.sub(r"\b80\d\d\b", lambda old: ports[old[0]], text)
        text = re.sub(r"(?<=: )report_agent", '"report_agent"', text)
        file.write_text(text.replace("report_agent", quote(LONG_NAME)), "utf-8")
    if folder.name == "litellm":
        (folder / "keys.py").write_text(LITELLM_KEYS, "utf-8")
        config = (folder / "config.yaml").read_text("utf-8")
        config = config.replace("openai/weather,", "openai/weather, guardrails: [guard],")
        (folder / "config.yaml").write_text(config + LITELLM_SETTINGS, "utf-8")


@contextmanager
def running(name, scratch, ports):
    folder = shutil.copytree(ROOT / "deploy" / name, scratch / name)
    adapt(folder, ports)
    variables = environment(
        REACH_ROUTER=f"http://127.0.0.1:{ports['8080']}",
        REACH_API_KEY="k",
        LITELLM_MASTER_KEY=CLIENT_KEY,
        **{f"LITELLM_LOCAL_{download}": "True" for download in LITELLM_LOCAL},
    )
    variables["PATH"] += f"{os.pathsep}/usr/sbin"
    if not shutil.which(name, path=variables["PATH"]):
        pytest.fail(f"{name} is not on the PATH. Install it, or leave it out of GATEWAYS.")
    command = COMMANDS[name].format(folder=folder, port=ports["8088"]).split()
    command += ["-g", "daemon off;"] if name == "nginx" else []
    process = subprocess.Popen(command, cwd=folder, env=variables, start_new_session=True)
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@pytest.fixture(scope="module", params=os.environ.get("GATEWAYS", "nginx").split())
def proxy(request, fixed_model):
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        scratch.chmod(0o755)  # nginx's workers are another user's
        (rules := scratch / "rules.yaml").write_text(RULES, "utf-8")
        llm = stack.enter_context(scripted_endpoint(slow_choice))
        options = (
            "--rules",
            rules,
            "--llm",
            llm.url,
            "--llm-model",
            "m",
            "--llm-timeout-ms",
            "40000",
        )
        router = stack.enter_context(service(fixed_model, *options, REACH_API_KEYS="k"))
        urls, seen = (
            {"8080": router.url, "8088": f"http://127.0.0.1:{free_port()}"},
            threading.Event(),
        )
        for port, name in (("8000", "general_agent"), ("8001", LONG_NAME), ("8002", "天气")):
            urls[port] = stack.enter_context(serving(agent(name, seen)))
        ports = {old: new.rpartition(":")[2] for old, new in urls.items()}
        process = stack.enter_context(running(request.param, scratch, ports))
        headers = {
            "Authorization": f"Bearer {CLIENT_KEY}",
            "Content-Type": "application/json",
            "x-agent": quote(LONG_NAME),  # which must never count
        }
        client = stack.enter_context(
            httpx.Client(base_url=urls["8088"], headers=headers, timeout=60)
        )
        started = Proxy(request.param, client, router, seen)

        def is_up():
            assert process.poll() is None
            with suppress(httpx.HTTPError):
                return started.ask("rain snow wind") == "天气"

        eventually(is_up, 300)
        yield started
