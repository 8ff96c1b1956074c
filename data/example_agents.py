"""Four small agents. `python example_agents.py` starts them, and the gateway before them."""

import signal
import subprocess
import sys
import threading
from pathlib import Path

import uvicorn
from fastapi import FastAPI

from agent_reach import BaseAgent, Task

ORDERS = {"north": 412, "south": 655, "east": 538}


class DataQueryAgent(BaseAgent):
    async def handle(self, task: Task) -> dict:
        return {"summary": f"{sum(ORDERS.values())} orders in the sample data.", "orders": ORDERS}


class ReportAgent(BaseAgent):
    async def handle(self, task: Task) -> dict:
        orders = (await task.call_agent("data_query_agent", "orders by region"))["orders"]
        best = max(orders, key=orders.get)
        return {"summary": f"Report: {best} leads, with {orders[best]} orders."}


class GeneralAgent(BaseAgent):
    async def handle(self, task: Task) -> dict:
        return {"summary": f"No specialist takes this, so I do: {task.text}"}


class ClarifyAgent(BaseAgent):
    """It asks back when two agents fit. The gateway sends the reply to the one that is picked."""

    async def handle(self, task: Task) -> dict:
        options = [candidate["agent"] for candidate in task.routing["candidates"][:2]]
        lines = [f"{number}. {name}" for number, name in enumerate(options, 1)]
        question = "\n".join(["Who should take this? 交给谁处理？", *lines])
        return {"summary": question, "options": options}


app = FastAPI()
for agent in (
    DataQueryAgent("data_query_agent"),
    ReportAgent("report_agent"),
    GeneralAgent("general_agent"),
    ClarifyAgent("clarify_agent"),
):
    app.mount(f"/{agent.name}", agent.app)

if __name__ == "__main__":
    config = Path(__file__).with_name("gateway.yaml")
    command = [sys.executable, "-m", "router_cli", "gateway", "--config", config, *sys.argv[1:]]
    agents = uvicorn.Server(uvicorn.Config(app, port=8001, log_level="warning"))
    threading.Thread(target=agents.run, daemon=True).start()
    with subprocess.Popen(command) as gateway:
        # Ctrl-C reaches the gateway too, and this process ends when that has.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGTERM, lambda *_: gateway.terminate())
    sys.exit(gateway.returncode)
