"""What happens to a task whose agent cannot take it, and what its trace then says."""

import pytest

from tests.support.processes import eventually, run
from tests.support.reach import with_time_enough

TRAVEL = "hotel flight taxi"
FAILS = {"travel": {"raise": True}}


def steps(caller, answer):
    spans = caller.get(f"/v1/traces/{answer.json()['trace_id']}").json()["spans"]
    return [{"name": span["name"], "error": span["error"]} | span["attributes"] for span in spans]


def step(caller, answer, name):
    return next(found for found in steps(caller, answer) if found["name"] == name)


def by(answer):
    return answer.json()["routing"]["agent"]


@pytest.fixture
def travel_is_out(caller):
    caller.put("/v1/suspensions/travel")
    yield
    caller.delete("/v1/suspensions/travel")


@pytest.mark.usefixtures("travel_is_out")
def test_the_default_agent_stands_in_for_one_that_is_taken_out(caller):
    answer = caller.reach(TRAVEL, idempotent=False)
    routing = answer.json()["routing"]
    assert (routing["agent"], routing["decision"]["agent"]) == ("general", "travel")
    assert [skipped["agent"] for skipped in routing["skipped"]] == ["travel"]
    assert [(found["name"], found.get("agent")) for found in steps(caller, answer)][1:] == [
        ("route", "travel"),
        ("skipped", "travel"),
        ("fallback", "general"),
        ("agent", "general"),
    ]
    skipped = step(caller, answer, "skipped")
    assert (skipped["error"], skipped["cause"]) == ("TAKEN_OUT", "An operator has taken it out.")
    assert step(caller, answer, "fallback")["source"] == "default"
    printed = run("trace", answer.json()["trace_id"], cwd=caller.folder, **caller.storage).stdout
    assert "operator" in printed
    assert caller.reach(target_agent="travel").status_code == 503


def test_the_default_agent_stands_in_for_one_that_fails(caller):
    answer = caller.reach(TRAVEL, context=FAILS)
    assert by(answer) == "general"
    assert step(caller, answer, "fallback")["cause"] == "The agent raised KeyError."

    def after_a_timeout(limit_ms):
        answer = caller.reach(TRAVEL, context={"travel": {"sleep": 60}}, timeout_ms=limit_ms)
        return by(answer) if answer.json()["routing"]["decision"]["agent"] == "travel" else None

    assert with_time_enough(after_a_timeout) == "general"
    assert by(caller.reach(TRAVEL, context=FAILS, fallback_agents=["billing"])) == "billing"
    assert by(caller.reach(TRAVEL, context=FAILS, fallback_agents=["down"])) == "general"
    refusals = {name: {"raise": "not mine"} for name in ("travel", "billing", "weather")}
    assert by(caller.reach(TRAVEL, context=refusals)) == "general"
    parts = caller.reach(f"invoice refund payment and then {TRAVEL}", context=FAILS)
    assert {part["agent"] for part in parts.json()["output"]["parts"]} == {"billing", "general"}


def test_the_default_agent_does_not_stand_in_where_it_must_not(caller):
    for route in ({"idempotent": False}, {"target_agent": "travel"}):
        answer = caller.reach(TRAVEL, context=FAILS, **route)
        assert (answer.status_code, len(answer.json()["routing"]["attempts"])) == (502, 1)


def test_each_cause_of_a_failure_is_in_the_trace(caller):
    causes = {
        "It cannot be reached.": ("down", {}),
        "It answered with status 500.": ("plain", {"raw": "Internal Server Error", "status": 500}),
        "Its answer is not valid JSON.": ("plain", {"raw": "<html>"}),
        "The agent raised KeyError.": ("travel", FAILS),
    }
    for cause, (agent, context) in causes.items():
        answer = caller.reach(target_agent=agent, context=context)
        assert [found["cause"] for found in steps(caller, answer)] == [f'"{agent}": {cause}', cause]


def test_a_failed_part_is_in_the_trace(caller):
    both = FAILS | {"general": {"raise": True}}
    answer = caller.reach(f"invoice refund payment and then {TRAVEL}", context=both)
    assert step(caller, answer, "task")["failed_parts"] == 1
    (failed,) = (s for s in steps(caller, answer) if s["name"] == "part" and s["error"])
    assert (failed["agent"], "KeyError" in failed["cause"]) == ("travel", True)


def test_a_listed_agent_shows_that_it_is_unreachable_or_failing(caller):
    def status(name):
        return next(
            a["status"] for a in caller.get("/v1/agents").json()["agents"] if a["id"] == name
        )

    assert status("down") == "unreachable"
    eventually(lambda: status("versions") == "listed")  # one of its instances is down
    caller.reach(target_agent="plain", context={"raw": "", "status": 500})
    eventually(lambda: status("plain") == "failing")
    caller.reach(target_agent="plain")
    eventually(lambda: status("plain") == "listed")


def test_a_session_keeps_its_agent_after_another_agents_failure(caller, join):
    workers = [join(works=True) for _ in range(6)]

    def taker(**route):
        session = {"context": {"session_id": join.work}, "mode": "async"}
        task_id = caller.reach(**session, **route).json()["task_id"]
        worker = eventually(lambda: next((w for w in workers if w.is_waiting()), None))
        worker.answer(worker.next())
        eventually(lambda: caller.get(f"/v1/tasks/{task_id}").json()["ended_at"])
        return worker.id

    first = taker(capability=join.work)
    for _ in range(4):
        assert (
            taker(target_agent="down", capability=join.work, fallback_agents=[join.work]) == first
        )
