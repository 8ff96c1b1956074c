"""A real gateway, envelopes for it, and agents that behave in every way that agents do."""

import asyncio
import json
import logging
import socket
from collections import Counter
from contextlib import contextmanager
from uuid import uuid4

import httpx
from fastapi import FastAPI, Request, Response
from fastapi.responses import StreamingResponse

from agent_reach import BaseAgent, NotMine
from tests.support.processes import server

runs = Counter()  # by task and agent
released = set()  # an agent whose script has `until` waits for that name to be here


def envelope(text="hello", *, context=None, task=None, **route):
    given = {"messages": [{"role": "user", "content": text}]}
    fields = {"id": uuid4().hex, "type": "chat", "input": given, "context": context}
    return {"protocol_version": "1.0", "task": fields | (task or {}), "route": route}


def with_time_enough(scenario):
    """For a limit that some steps must meet before it runs out, on a machine of any speed.

    The scenario gets ever longer limits, in ms. It returns None if the steps missed the limit.
    """
    for limit_ms in (400, 1500, 5000, 15_000):
        if (result := scenario(limit_ms)) is not None:
            return result
    raise TimeoutError("no limit was long enough")


async def pause(script):
    await asyncio.sleep(script.get("sleep", 0))
    while "until" in script and script["until"] not in released:
        await asyncio.sleep(0.02)


def write_config(folder, config):
    (folder / "gateway.yaml").write_text(json.dumps(config, indent=1))
    return folder / "gateway.yaml"


@contextmanager
def closed_port():
    """Yields an address that refuses connections, and that no other server can take."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved.getsockname()[1]}"


class Caller(httpx.Client):
    def reach(self, *arguments, **options):
        return self.post("/v1/agent/reach", json=envelope(*arguments, **options))


@contextmanager
def gateway(folder, config, *, abruptly=False, **options):
    """`abruptly` kills it at the end, where a clean stop would wait for tasks that hang."""
    headers = {"Authorization": "Bearer key"}
    with (
        server("gateway", "--config", write_config(folder, config), **options) as started,
        Caller(base_url=started.url, headers=headers, timeout=60) as caller,
    ):
        caller.server, caller.folder = started, folder
        yield caller
        if abruptly:
            started.process.kill()


class Scripted(BaseAgent):
    """Does what the task's context says under its name."""

    async def handle(self, task):
        runs[task.id, self.name] += 1
        logging.getLogger("scripted").warning("working on %s", task.id)
        script = task.context.get(self.name) or task.input.get("script") or {}
        try:
            await pause(script)
        except asyncio.CancelledError:
            runs[task.id, "cancelled"] += 1
            raise
        if script.get("raise"):
            raise NotMine if script["raise"] == "not mine" else KeyError("a secret")
        output = {"summary": f"{self.name}: {task.text}", "by": self.name, "user": task.user_id}
        if "tool" in script:
            output["result"] = await task.call_tool(*script["tool"])
        if "again" in script:
            await task.call_tool(*script["tool"])
        if "call" in script:
            output["result"] = await task.call_agent(*script["call"])
        return output


def agents_app(*names):
    app = FastAPI()
    app.state.seen = []
    for name in names:
        app.mount(f"/sdk/{name}", Scripted(name).app)

    @app.post("/plain/{name}")
    async def plain(name: str, request: Request):
        body = await request.json()
        app.state.seen.append((name, body, request.headers))
        script = body["task"].get("context") or {} if "task" in body else {}
        await pause(script)
        if "raw" in script:
            return Response(script["raw"], script.get("status", 200))
        return {"status": "succeeded", "output": {"by": name}, "metrics": {}}

    @app.post("/large")
    async def large(request: Request):
        script = (await request.json())["task"]["context"]
        opening, closing = script.get("opening", '{"text": "'), script.get("closing", '"}')
        start, end = f'{{"output": {opening}', f'{closing}, "status": "{script["status"]}"}}'
        return StreamingResponse(iter([start, *[b"x" * 2**20] * script["megabytes"], end]))

    return app
