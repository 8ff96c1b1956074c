"""In real graphs and real runs. Only the language model's answers are scripted."""

import asyncio
import json
import logging
from dataclasses import dataclass
from typing import Annotated, Literal

import pytest

from gateway_plugin import RouterEdge, RoutingBackend, Triage
from router_model import InputError
from tests.support.processes import free_port, run, service
from tests.support.vendors import called, response, said, vendor_server

SURE = "hotel flight taxi"
AGENTS = ["billing", "travel", "天气"]


@pytest.fixture(scope="module", autouse=True)
def vendor():
    with vendor_server() as started:
        yield started


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return tmp_path_factory.mktemp("frameworks") / "store.db"


@pytest.fixture(scope="module")
def url(fixed_model, store):
    with service(fixed_model, "--store", store) as started:
        yield started.url


@pytest.fixture
def backend(url):
    with RoutingBackend(url, timeout_ms=60_000) as opened:
        yield opened


def labels(backend, store, session):
    backend.close()  # which waits for the labels that are on their way
    rows = map(json.loads, run("export", "--store", store, cwd=store.parent).stdout.splitlines())
    own = (row for row in rows if row.get("session_id", "").startswith(session))
    return {row["text"]: (row["agent"], row["labelled_by"]) for row in own}


def graph_with(edge, llm, *, state=None, after=None):
    """Each node says its name. The fallback is `llm`, or is followed by the edge `after`."""
    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.graph import START, MessagesState, StateGraph

    def saying(name):
        return lambda state: {"messages": [("ai", name)]}

    builder = StateGraph(state or MessagesState)
    for node in edge.destinations:
        builder.add_node(node, llm if llm and node == "llm" else saying(node))
    builder.add_conditional_edges(START, edge, edge.destinations)
    if after:
        builder.add_conditional_edges("llm", after)
    return builder.compile(checkpointer=InMemorySaver())


def visited(graph, text, thread, *, is_async=False, **more):
    given = {"messages": [("user", text)], **more}, {"configurable": {"thread_id": thread}}
    state = asyncio.run(graph.ainvoke(*given)) if is_async else graph.invoke(*given)
    return [message.content for message in state["messages"] if message.type == "ai"]


@pytest.mark.parametrize("is_async", [False, True])
def test_an_edge_goes_to_the_agent_or_else_to_the_fallback(backend, is_async):
    edge = RouterEdge(backend, {"billing": "pay", "travel": "trips"}, fallback="llm")
    graph = graph_with(edge, None)
    assert visited(graph, SURE, "a", is_async=is_async) == ["trips"]
    assert visited(graph, "👍", "a", is_async=is_async) == ["trips", "trips"]
    assert visited(graph, "zz-12", "by a rule", is_async=is_async) == ["pay"]
    assert visited(graph, "qwv xkcd", "unsure", is_async=is_async) == ["llm"]
    assert visited(graph, "rain snow wind", "no such node", is_async=is_async) == ["llm"]


def test_an_edge_takes_a_tenants_list_from_any_kind_of_state(backend):
    from langgraph.graph.message import add_messages

    @dataclass
    class State:
        messages: Annotated[list, add_messages]
        allowed: list[str]

    def request(state):
        return {"messages": state.messages, "agents": state.allowed}

    graph = graph_with(
        RouterEdge(backend, AGENTS, fallback="llm", request=request), None, state=State
    )
    assert visited(graph, SURE, "a", allowed=["travel"]) == ["travel"]
    assert visited(graph, SURE, "b", allowed=["billing"]) == ["llm"]
    with pytest.raises(InputError, match="request=lambda"):
        RouterEdge(backend, AGENTS, fallback="llm")({"question": SURE})


def test_a_graphs_fallback_teaches_the_router(backend, store):
    from langgraph.graph import END
    from langgraph.types import Command

    edge = RouterEdge(backend, ["billing", "travel"], fallback="llm")

    @edge.with_feedback
    def after(state, config):
        return END if "nobody" in config["configurable"]["thread_id"] else "billing"

    @edge.with_feedback
    async def llm(state) -> Command[Literal["billing", "travel"]]:
        return Command(goto="travel")

    by_edge, by_command = graph_with(edge, None, after=after), graph_with(edge, llm)
    assert visited(by_edge, "qwv xkcd", "graph 1") == ["llm", "billing"]
    assert visited(by_command, "zzz qwv", "graph 2", is_async=True) == ["travel"]
    assert ("llm", "travel") in {(one.source, one.target) for one in by_command.get_graph().edges}
    # None of these is a label: no agent, a choice among the wrong agents, and a second choice.
    assert visited(by_edge, "xkcd zzz", "graph, nobody") == ["llm"]
    assert visited(by_edge, "rain snow wind", "graph 3") == ["llm", "billing"]
    after({"messages": [("user", "zzz qwv")]}, {"configurable": {"thread_id": "graph 2"}})
    assert labels(backend, store, "graph") == {
        "qwv xkcd": ("billing", "model"),
        "zzz qwv": ("travel", "model"),
    }


def test_a_graph_runs_on_with_no_store_and_with_no_router(fixed_model, caplog):
    for source in (fixed_model, f"http://127.0.0.1:{free_port()}"):
        with RoutingBackend(source) as backend:
            edge = RouterEdge(backend, AGENTS, fallback="llm")
            graph = graph_with(edge, None, after=edge.with_feedback(lambda state: "billing"))
            for thread in "ab":
                assert visited(graph, "qwv xkcd", thread) == ["llm", "billing"]
    warnings = [one.message for one in caplog.records if one.levelno == logging.WARNING]
    assert [("--store" in one, "rules decide" in one) for one in warnings] == [
        (True, False),
        (False, True),
    ]


def team(**options):
    from agents import Agent, handoff

    agents = {name: Agent(name=f"agent{at}", instructions=name) for at, name in enumerate(AGENTS)}
    handoffs = [handoff(agent, **options) for agent in agents.values()]
    return agents, Agent(name="llm", instructions="llm", handoffs=handoffs)


async def instructed(vendor, triage, text, *answers, session=None, **options):
    """Return the instructions of each call to the language model, which name the agent."""
    from agents import RunConfig, Runner

    vendor.will_answer(*map(response, answers), response(said("Done.")))
    choice = await triage.choose(text, session=session, **options)
    config = RunConfig(tracing_disabled=True)
    choice.feedback(await Runner.run(choice.agent, text, session=session, run_config=config))
    return [json.loads(body)["instructions"] for body in vendor.bodies]


def test_a_triage_step_saves_a_call_and_learns_from_the_others(vendor, backend, store):
    from agents import SQLiteSession
    from agents.extensions.handoff_filters import remove_all_tools

    async def runs():
        agents, llm = team()
        triage, session = Triage(backend, agents, fallback=llm), SQLiteSession("run 1")
        assert await instructed(vendor, triage, "rain snow wind", session=session) == ["天气"]
        assert await instructed(vendor, triage, "👍", session=session) == ["天气"]
        session.close()
        to_billing, own = called("transfer_to_agent0"), {"session_id": "run 2"}
        assert await instructed(vendor, triage, "qwv zzz", to_billing, **own) == ["llm", "billing"]
        # Neither is a label: the fallback answers itself, or the agent that fits is left out.
        assert await instructed(vendor, triage, "xkcd qwv", **own) == ["llm"]
        left_out = await instructed(vendor, triage, SURE, to_billing, exclude=["travel"], **own)
        assert left_out == ["llm", "billing"]
        agents, llm = team(input_filter=remove_all_tools)
        triage, to_weather = Triage(backend, agents, fallback=llm), called("transfer_to_agent2")
        assert await instructed(vendor, triage, "zzz xkcd", to_weather, **own) == ["llm", "天气"]

    asyncio.run(runs())
    assert labels(backend, store, "run") == {
        "qwv zzz": ("billing", "model"),
        "zzz xkcd": ("天气", "model"),
    }


def test_the_fallbacks_guardrails_run_although_it_is_skipped(vendor, backend):
    from agents import (
        Agent,
        GuardrailFunctionOutput,
        InputGuardrailTripwireTriggered,
        input_guardrail,
    )

    @input_guardrail(run_in_parallel=False)
    def refuse(context, agent, given):
        return GuardrailFunctionOutput(output_info=agent.name, tripwire_triggered=True)

    llm = Agent(name="llm", input_guardrails=[refuse])
    with pytest.raises(InputGuardrailTripwireTriggered) as tripped:
        asyncio.run(instructed(vendor, Triage(backend, [Agent(name="travel")], fallback=llm), SURE))
    assert (tripped.value.guardrail_result.output.output_info, vendor.bodies) == ("travel", [])
