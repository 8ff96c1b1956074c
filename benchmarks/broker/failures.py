"""A replica, a response and Redis, each lost under load."""

import asyncio
import logging
import os
import subprocess
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import AsyncExitStack, ExitStack, closing, contextmanager
from pathlib import Path

import httpx

from agent_reach import Agent, ReachError
from tests.support.processes import ROOT, eventually, free_port
from tests.support.reach import envelope, gateway
from tests.support.servers import listens, redis
from tests.support.wire import Wire

_RETRIES = {"max_retries": 4, "base_delay_ms": 300}

logging.getLogger("agent_reach").setLevel(logging.ERROR)


def _worker(url: str, runs: Counter) -> Agent:
    agent = Agent(broker_url=url, max_concurrency=100)

    @agent.register("work")
    async def work(request):
        runs[request.task_id] += 1
        await asyncio.sleep(0.2)
        return "done"

    return agent


@contextmanager
def _nginx(folder: Path, urls: list[str]) -> Iterator[str]:
    """With the configuration that the Compose file uses."""
    port, servers = free_port(), (ROOT / "deploy/replicas/nginx.conf").read_text()
    for number, url in enumerate(urls, 1):
        for inner in (9001, 9002):
            servers = servers.replace(f"gateway-{number}:{inner}", url.removeprefix("http://"))
    for inner, own in ((9001, port), (9002, free_port())):
        servers = servers.replace(f"listen {inner}", f"listen 127.0.0.1:{own}")
    paths = "".join(
        f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    (folder / "nginx.conf").write_text(
        f"daemon off; pid pid; events {{}} http {{access_log off; {paths}\n{servers}}}"
    )
    command = ["nginx", "-p", folder, "-e", os.devnull, "-c", "nginx.conf"]
    with subprocess.Popen(command, env={"PATH": f"{os.environ['PATH']}:/usr/sbin"}) as process:
        try:
            eventually(lambda: listens(port))
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()


def replica(data: Path, scratch: Path) -> dict[str, float]:
    """Callers over WebSocket with retries and without, and over HTTP with async tasks."""
    ends, runs, accepted = Counter(), Counter(), []

    async def over_socket(url: str, retries: dict | None, end: float) -> None:
        async with Agent(broker_url=url) as client:
            while time.monotonic() < end:
                try:
                    call = client.call(1, capability="work", retry_policy=retries)
                    ends["result" if (await asyncio.wait_for(call, 60)).success else "coded"] += 1
                except ReachError:
                    ends["coded"] += 1
                except TimeoutError:
                    ends["lost"] += 1

    async def over_http(http: httpx.AsyncClient, end: float) -> None:
        while time.monotonic() < end:
            answer = await http.post(
                "/v1/agent/reach", json=envelope(capability="work", mode="async")
            )
            accepted.append(answer.raise_for_status().json()["task_id"])
            await asyncio.sleep(0.05)

    async def measure(url: str, victim) -> None:
        async with AsyncExitStack() as stack:
            for _ in range(4):
                await stack.enter_async_context(_worker(url, runs))
            http = await stack.enter_async_context(httpx.AsyncClient(base_url=url, timeout=60))
            asyncio.get_running_loop().call_later(5, victim.kill)
            end = time.monotonic() + 15
            sockets = [over_socket(url, _RETRIES if n % 4 < 2 else None, end) for n in range(24)]
            await asyncio.gather(*sockets, *(over_http(http, end) for _ in range(4)))
            await asyncio.sleep(10)
            for task_id in accepted:
                record = (await http.get(f"/v1/tasks/{task_id}")).json()
                ends[
                    "lost"
                    if not record.get("ended_at")
                    else "coded"
                    if record["error"]
                    else "result"
                ] += 1

    with ExitStack() as stack:
        config = {"state": stack.enter_context(redis(scratch)).url}
        pair = [stack.enter_context(gateway(scratch, config)).server for _ in range(2)]
        url = stack.enter_context(_nginx(scratch, [one.url for one in pair]))
        asyncio.run(measure(url, pair[0].process))
    return {"tasks": ends.total(), "coded": ends["coded"], "lost": ends["lost"]}


def response(data: Path, scratch: Path) -> dict[str, float]:
    runs = Counter()

    async def measure(url: str, wire: Wire) -> None:
        async with _worker(wire.url, runs), Agent(broker_url=url) as client:
            for _ in range(10):
                wire.swallows = True
                asyncio.get_running_loop().call_later(0.5, setattr, wire, "swallows", False)
                result = await client.call(
                    1, capability="work", timeout_ms=600, retry_policy=_RETRIES
                )
                assert result.output_data == "done"

    with gateway(scratch, {"agents": {}}) as caller, closing(Wire(caller.server.url)) as wire:
        asyncio.run(measure(caller.server.url, wire))
        assert all(task["retries"] for task in caller.get("/v1/tasks").json()["tasks"])
    return {"runs": max(runs.values())}


def outage(data: Path, scratch: Path) -> dict[str, float]:
    """The caller is on one replica, and the agent on the other."""

    async def code(client: Agent) -> str:
        try:
            return (await asyncio.wait_for(client.call(1, capability="work"), 10)).error or "none"
        except ReachError as error:
            return error.code

    async def measure(here: str, there: str, daemon) -> dict[str, float]:
        async with _worker(there, Counter()), Agent(broker_url=here) as client:
            assert await code(client) == "none"
            await asyncio.to_thread(daemon.stop)
            meanwhile = []
            for _ in range(80):
                meanwhile.append(await code(client))
                await asyncio.sleep(0.1)
            await asyncio.to_thread(daemon.start)
            started = time.monotonic()
            while await code(client) != "none" and time.monotonic() - started < 60:
                await asyncio.sleep(0.05)
            unclear = sum(found != "STORE_UNAVAILABLE" for found in meanwhile)
            return {"unclear": unclear, "back_s": time.monotonic() - started}

    with ExitStack() as stack:
        daemon = stack.enter_context(redis(scratch))
        urls = [
            stack.enter_context(gateway(scratch, {"state": daemon.url})).server.url
            for _ in range(2)
        ]
        return asyncio.run(measure(*urls, daemon))
