"""Sorting a support ticket in three steps, on the gateway that example_agents.py starts.

python ticket_workflow.py "My VPN keeps dropping"
"""

import asyncio
import sys
from pathlib import Path

from agent_reach import Agent, TaskRequest, TaskResult, Workflow
from router_model import Router

CLOSED_DESKS = {"u-guest": {"finance_agent", "hr_agent"}}

router = Router.load(Path(__file__).with_name("model"))
agent = Agent(agent_id="ticket-desk")


@agent.register("detect_intent")
async def detect_intent(request: TaskRequest) -> TaskResult:
    decision = router.route(request.input_data["text"])
    return TaskResult(success=True, output_data={"label": decision.agent})


@agent.register("check_access")
async def check_access(request: TaskRequest) -> TaskResult:
    closed = CLOSED_DESKS.get(request.input_data["user"], set())
    return TaskResult(
        success=True, output_data={"allowed": request.input_data["desk"] not in closed}
    )


@agent.register("write_reply")
async def write_reply(request: TaskRequest) -> TaskResult:
    desk, allowed = request.input_data["desk"], request.input_data["allowed"]
    reply = f"Your ticket went to {desk}." if allowed else f"Guests cannot write to {desk}."
    for word in reply.split():
        await request.progress(f"{word} ")
    return TaskResult(success=True, output_data={"text": reply})


workflow = Workflow("support-ticket")
workflow.add_step(step_id="detect", capability="detect_intent", input_map={"text": "$.text"})
workflow.add_step(
    step_id="access",
    capability="check_access",
    input_map={"user": "$.requester.user_id", "desk": "$.detect.label"},
    timeout_ms=5000,
    retry_limit=2,
)
workflow.add_step(
    step_id="reply",
    capability="write_reply",
    input_map={"desk": "$.detect.label", "allowed": "$.access.allowed"},
    stream=True,
)


async def main(text: str) -> None:
    async with agent:
        await workflow.save(inputs=["text", "requester"])  # so that the console shows it
        result = await workflow.run(
            initial_data={"text": text, "requester": {"user_id": "u-guest"}},
            on_progress=lambda said: print(said.get("progress", ""), end="", flush=True),
        )
    print(f"\n{result.error or result.outputs}\nreach-router trace {result.trace_id}")


if __name__ == "__main__":
    asyncio.run(main(" ".join(sys.argv[1:]) or "My VPN keeps dropping"))
