import asyncio
from uuid import uuid4

import pytest

from agent_reach import Agent, ReachError, TaskResult, Workflow, WorkflowStep
from tests.support.processes import eventually
from tests.support.reach import pause, released, with_time_enough


def step(step_id, **more):
    return {"step_id": step_id, "capability": "c"} | more


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ([step("a", input_map={"x": "$.b.y"}), step("b", depends_on=["a"])], "cycle"),
        ([step("a", input_map={"x": "$['a']"})], "cycle: a > a"),
        ([step("detect"), step("b", input_map={"x": "$.detcet.label"})], 'Did you mean "detect"'),
        ([step("a", depends_on=["ticket"])], "unknown step"),
        ([step("a"), step("a")], "two steps"),
        ([step("a", input_map={"x": "$.ticket["})], "no JSONPath"),
        ([step("a", input_map={"x": "$..label"})], "begin each path"),
        ([step("a", input_map={"x": "$.ticket[?match(@, '(a+)+')]"})], "no JSONPath"),
        ([step("a", retries=2)], "retries"),
    ],
)
def test_what_is_refused_on_saving(caller, steps, message):
    answer = caller.put("/v1/workflows/bad", json={"inputs": ["ticket"], "steps": steps})
    assert (answer.status_code, message in answer.json()["error"]["message"]) == (400, True)
    assert caller.get("/v1/workflows/bad").status_code == 404


def with_agent(caller, scenario):
    where = {"broker_url": caller.server.url, "token": "key"}
    agent, runs = Agent(**where), []

    @agent.register("flow.work")
    async def work(request):
        given = request.input_data
        runs.append(given)
        if given.get("says"):
            await request.progress(given["says"])
        await pause(given)
        return TaskResult(success=len(runs) > given.get("fails", 0), output_data=given)

    async def run():
        async with agent:
            await scenario(lambda name="flow": Workflow(name, **where), runs)

    asyncio.run(run())


def test_independent_steps_overlap_and_outputs_feed_the_next(caller):
    async def scenario(workflow, runs):
        flow, seen, gate = workflow(), [], uuid4().hex
        for name in ("a", "b"):
            given = {"until": gate, "ids": "$.users[*].id", "says": name}
            flow.add_step(WorkflowStep(name, "flow.work", given, stream=name == "a"))
        flow.add_step(
            step_id="c", capability="flow.work", input_map={"first": "$.a.ids[0]", "all": "$.b.ids"}
        )
        flow.add_step(step_id="listed", capability="billing", input_map={"text": "$.b.says"})
        users = {"users": [{"id": 4}, {"id": 5}]}
        running = asyncio.create_task(flow.run("s", users, on_progress=seen.append))
        await asyncio.to_thread(eventually, lambda: len(runs) >= 2)
        assert sorted(given.get("says") for given in runs) == ["a", "b"]
        released.add(gate)
        result = await running
        assert result.outputs["c"] == {"first": 4, "all": [4, 5]}
        assert result.outputs["listed"]["summary"] == "billing: b"
        assert [(event["step_id"], event["progress"]) for event in seen if "progress" in event] == [
            ("a", "a")
        ]

    with_agent(caller, scenario)


def test_retries_timeouts_and_what_a_failure_keeps(caller):
    async def scenario(workflow, runs):
        loop = asyncio.get_running_loop()

        def run(limit_ms):
            runs.clear()
            flow = workflow().add_step(WorkflowStep("a", "flow.work", {"fails": 1}, retry_limit=1))
            flow.add_step(WorkflowStep("b", "flow.work", {"sleep": 60}, limit_ms, depends_on=["a"]))
            flow.add_step(step_id="c", capability="flow.work", depends_on=["b"])
            result = asyncio.run_coroutine_threadsafe(flow.run(), loop).result()
            return result if {"sleep": 60} in runs else None

        result = await asyncio.to_thread(with_time_enough, run)
        assert (result.success, list(result.outputs), len(runs)) == (False, ["a"], 3)
        assert result.error.startswith('RESPONSE_TIMEOUT: Step "b"')
        trace = caller.get(f"/v1/traces/{result.trace_id}").json()["spans"]
        assert trace[0]["error"] == "AGENT_TIMEOUT"
        lacking = workflow().add_step(
            step_id="a", capability="flow.work", input_map={"x": "$.t.absent"}
        )
        assert "matches nothing" in (await lacking.run(initial_data={"t": {}})).error
        with pytest.raises(ReachError, match="WORKFLOW_NOT_FOUND"):
            await workflow("absent").run()

    with_agent(caller, scenario)


def test_a_run_keeps_the_version_that_it_began_with(caller):
    async def scenario(workflow, runs):
        def version(number):
            flow = workflow("edited").add_step(
                step_id="a", capability="flow.work", input_map={"until": "$.until"}
            )
            return flow.add_step(
                step_id="b", capability="flow.work", input_map={"v": number}, depends_on=["a"]
            )

        assert await version(1).save(["until"]) == 1
        gate = {"until": uuid4().hex}
        running = asyncio.create_task(workflow("edited").run(initial_data=gate))
        while not runs:
            await asyncio.sleep(0.02)
        assert await version(2).save(["until"]) == 2
        released.add(gate["until"])
        later = await asyncio.to_thread(caller.reach, task={"input": gate}, workflow="edited")
        assert ((await running).outputs["b"], later.json()["output"]["b"]) == ({"v": 1}, {"v": 2})

    with_agent(caller, scenario)
