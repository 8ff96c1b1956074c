"""The Python SDK's side of the conformance tests. agent.mts does the same."""

import asyncio
from collections import Counter

from agent_reach import Agent, ReachError, TaskRequest, TaskResult, Workflow

agent = Agent(agent_id="python", capabilities=["python.do"], token="key")
runs, called_back = Counter(), []


@agent.register("python.do")
async def do(request: TaskRequest):
    script = request.input_data
    runs[request.task_id] += 1
    for piece in script.get("progress", ()):
        await request.progress(piece)
    for text in script.get("stream", ()):
        await request.stream(text)
    if "routing" in script:
        return request.routing
    if "cut" in script:
        return "hi \ud83d"
    try:
        await asyncio.sleep(script.get("sleep", 0))
    except asyncio.CancelledError:
        runs["cancelled"] += 1
        raise
    if "raise" in script:
        raise KeyError("a secret")
    if "fail" in script:
        return TaskResult(success=False, output_data="half", error="no luck")
    if "tool" in script:
        return await request.call_tool(script["tool"], {"a": 1})
    if "agent" in script:
        return await request.call_agent(script["agent"], "hi")
    if "call" in script:
        return await call(**script["call"])
    if "workflow" in script:
        flow = Workflow("in code").add_step(
            step_id="a", capability="python.do", input_map={"echo": "$.x"}
        )
        flow.add_step(step_id="b", capability="python.do", input_map={"echo": "$.a.echo"})
        return (await flow.run(session_id="s", initial_data={"x": 5}, through=agent)).outputs
    if "tags" in script:
        await agent.update(tags=script["tags"])
    if "report" in script:
        return {"runs": runs[script["report"]], "called_back": called_back}
    return TaskResult(
        success=True, output_data={"echo": script.get("echo"), "user": request.user_id}
    )


async def call(capability, given, callback=None):
    pieces = []
    try:
        result = await agent.call(
            given,
            capability=capability,
            callback=callback,
            on_progress=lambda event: pieces.append(event["progress"]),
        )
    except ReachError as error:
        return {"code": error.code}
    return {"output": result.output_data, "pieces": pieces}


@agent.callback("local://test/done")
async def done(result: TaskResult):
    called_back.append(result.output_data)


agent.run()
