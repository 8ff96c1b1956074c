import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from tests.support.processes import environment, eventually, free_port
from tests.support.reach import gateway

CONNECTED = """
from agent_reach import Agent
agent = Agent(agent_id="connected", token="key")
@agent.register("c")
async def write(task):
    return await task.call_tool("write")
agent.run()
"""


def test_tasks_that_wait_for_approval_are_taken_up_after_a_planned_stop(agents, tmp_path):
    tools = "tools: [{name: write, require_approval: true}, read]"
    (tmp_path / "tools.yaml").write_text(
        f"agents: [{{name: Tooled, {tools}}}, {{name: connected, {tools}}}]"
    )
    config = {
        "admin_keys": ["key"],
        "capabilities": "tools.yaml",
        "tools": {name: {"endpoint": f"{agents.url}/plain/{name}"} for name in ("read", "write")},
        "agents": {"Tooled": {"endpoint": f"{agents.url}/sdk/Tooled/run"}},
    }
    port, context = free_port(), {"user_id": "u", "Tooled": {"tool": ["write"]}}

    def waiting(caller, count):
        calls = caller.get("/v1/approvals").json()["approvals"]
        return calls if len(calls) == count else None

    with gateway(tmp_path, config, port=port) as first, ThreadPoolExecutor() as pool:
        variables = environment(REACH_BROKER_URL=first.server.url)
        connected = subprocess.Popen([sys.executable, "-c", CONNECTED], env=variables)
        try:
            eventually(lambda: '"online"' in first.get("/v1/agents").text, 60)
            for agent, tool in (("Tooled", "write"), ("connected", "write"), ("Tooled", "read")):
                first.post("/v1/grants", json={"user_id": "u", "agent": agent, "tool": tool})
            for agent in ("Tooled", "connected"):
                first.reach(task={"id": agent}, context=context, target_agent=agent, mode="async")
            unanswered = pool.submit(first.reach, context=context, target_agent="Tooled")
            eventually(lambda: waiting(first, 3))
            # This one needs the gateway again after the signal.
            busy = {"user_id": "u", "Tooled": {"sleep": 1, "tool": ["read"]}}
            first.reach(task={"id": "busy"}, context=busy, target_agent="Tooled", mode="async")
            first.server.process.terminate()
            assert first.server.process.wait(25) == 0
            assert "The gateway stopped" in unanswered.result().json()["error"]["message"]

            with gateway(tmp_path, config, port=port) as second:
                for call in eventually(lambda: waiting(second, 2), 60):
                    answer = {"user_id": "u", "approve": True}
                    second.post(f"/v1/approvals/{call['id']}", json=answer).raise_for_status()
                done = "/v1/tasks?status=succeeded"
                eventually(lambda: len(second.get(done).json()["tasks"]) == 3)
                calls = second.get("/v1/audit?tool=write").json()["calls"]
        finally:
            connected.kill()
            connected.wait()
    assert [call["outcome"] for call in calls] == ["succeeded"] * 2 + ["interrupted"] * 3
