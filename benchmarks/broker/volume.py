"""Many messages, and many agents, through one process with its default store."""

import asyncio
import json
import logging
import time
from contextlib import AsyncExitStack, ExitStack, suppress
from pathlib import Path

import aiohttp
import psutil
import uvloop

from agent_reach import Agent, ReachError
from benchmarks.cases import bundle_of
from tests.support.processes import free_port, service
from tests.support.reach import gateway
from tests.support.wire import message

_PAIRS = 4
_IN_FLIGHT = 100  # for each caller
_SECONDS = 15
_AGENTS = 1000


def _call(kind: str, payload: dict, **more) -> str:
    return json.dumps(
        {"jsonrpc": "2.0", "id": "ID", "method": kind, "params": message(kind, payload, **more)}
    )


_REQUEST = _call(
    "TASK_REQUEST",
    {"task_id": "ID", "input_data": {"text": "hello " * 10}},
    target={"type": "capability", "value": "echo"},
)
_RESPONSE = json.dumps(
    {
        "jsonrpc": "2.0",
        "id": "ID",
        "result": message("TASK_RESPONSE", {"success": True, "output_data": "done"}),
    }
)
_PONG = json.dumps({"jsonrpc": "2.0", "method": "PONG"})


async def _tasks_done(url: str) -> int:
    """With no SDK, so that the load costs far less than the broker."""
    done = 0

    async def peer(number: int, is_agent: bool, joined: asyncio.Barrier) -> None:
        nonlocal done
        async with session.ws_connect(f"{url}/ws") as socket:
            said = {"id": f"{number}-{is_agent}", "capabilities": ["echo"] * is_agent}
            await socket.send_str(_call("REGISTER", said | {"max_concurrency": 1000}))
            await socket.receive()
            await joined.wait()
            for first in range(0 if is_agent else _IN_FLIGHT):
                await socket.send_str(_REQUEST.replace("ID", f"first-{number}-{first}"))
            async for frame in socket:
                fields = json.loads(frame.data)
                if fields.get("method") == "PING":
                    await socket.send_str(_PONG)
                elif is_agent:
                    await socket.send_str(_RESPONSE.replace("ID", fields["id"]))
                else:
                    assert fields["result"]["payload"]["success"]
                    done += 1
                    await socket.send_str(_REQUEST.replace("ID", f"task-{done:09}"))

    async with aiohttp.ClientSession() as session, asyncio.TaskGroup() as group:
        joined = asyncio.Barrier(2 * _PAIRS)
        peers = [group.create_task(peer(n // 2, n % 2 == 0, joined)) for n in range(2 * _PAIRS)]
        await asyncio.sleep(_SECONDS)
        for one in peers:
            one.cancel()
    return done


def messages(data: Path, scratch: Path) -> dict[str, float]:
    """A task is a request and a response. Each comes in and goes out, and is counted once."""
    with gateway(scratch, {"agents": {}}) as caller:
        process = psutil.Process(caller.server.process.pid)
        before = sum(process.cpu_times()[:2])
        done = uvloop.run(_tasks_done(caller.server.url))
        used = sum(process.cpu_times()[:2]) - before
    return {
        "rate": 2 * done / _SECONDS,
        "frames": 4 * done / _SECONDS,
        "task_ms": 1000 * used / done,
    }


def crowd(data: Path, scratch: Path) -> dict[str, float]:
    logging.getLogger("agent_reach").setLevel(logging.ERROR)
    port = free_port()

    async def measure(stack: ExitStack) -> dict[str, float]:
        def start():
            return stack.enter_context(gateway(scratch, {"agents": {}}, port=port))

        def online(caller) -> int:
            return sum(at["status"] == "online" for at in caller.get("/v1/agents").json()["agents"])

        first = start()
        async with AsyncExitStack() as agents:
            for number in range(_AGENTS):
                await agents.enter_async_context(
                    Agent(f"agent-{number}", ["echo"], first.server.url)
                )
            await asyncio.sleep(11)  # two rounds of pings
            assert await asyncio.to_thread(online, first) == _AGENTS
            memory = psutil.Process(first.server.process.pid).memory_info().rss / 1e6
            first.server.process.kill()
            killed, second = time.monotonic(), await asyncio.to_thread(start)
            while await asyncio.to_thread(online, second) < _AGENTS:
                await asyncio.sleep(0.5)
            return {"mb": memory, "back_s": time.monotonic() - killed}

    with ExitStack() as stack:
        return uvloop.run(measure(stack))


def joining(data: Path, scratch: Path) -> dict[str, float]:
    """From the start of connecting to the first answer by intent, through two workers."""
    file = {
        "description": "Identifies birds.",
        "examples": ["what bird has a red chest", "which owl is this"],
    }

    async def measure(url: str) -> float:
        agent = Agent("birds", broker_url=url, capability_file=file)
        agent.register("identify")(_answer)
        async with Agent(broker_url=url) as client:
            start = time.monotonic()
            async with agent:
                while True:
                    with suppress(ReachError):
                        await client.call("which bird has a red chest")
                        return time.monotonic() - start

    with (
        service(bundle_of("clinc150"), "--workers", "2") as router,
        gateway(scratch, {"router": router.url}) as caller,
    ):
        return {"seconds": uvloop.run(asyncio.wait_for(measure(caller.server.url), 30))}


async def _answer(request) -> str:
    return "a robin"
