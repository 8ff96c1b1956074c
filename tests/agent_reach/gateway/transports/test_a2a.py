"""Against an agent that is built with a2a-sdk."""

import asyncio
import json
from functools import partial

from a2a.helpers.proto_helpers import new_task_from_user_message, new_text_message, new_text_part
from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCard, AgentInterface
from starlette.applications import Starlette

from tests.support.processes import eventually
from tests.support.reach import envelope, gateway, with_time_enough
from tests.support.threads import serving


class Booker(AgentExecutor):
    cancelled = 0

    async def execute(self, context, event_queue):
        text = context.get_user_input()
        if text == "你好":
            return await event_queue.enqueue_event(new_text_message("hello"))
        if not context.current_task:
            await event_queue.enqueue_event(new_task_from_user_message(context.message))
        task = TaskUpdater(event_queue, context.task_id, context.context_id)
        if text == "book":
            return await task.requires_input(task.new_agent_message([new_text_part("When?")]))
        if text == "slow":
            await task.start_work()
            await asyncio.sleep(60)
        if text == "fail":
            return await task.failed()
        await task.add_artifact([new_text_part(f"Booked for {text}")])
        return await task.complete()

    async def cancel(self, context, event_queue):
        Booker.cancelled += 1
        await TaskUpdater(event_queue, context.task_id, context.context_id).cancel()


class Handler(DefaultRequestHandler):
    polls = 0

    async def on_get_task(self, params, context):
        self.polls += 1
        return await super().on_get_task(params, context)

    async def on_message_send(self, params, context):
        """It answers a slow task at once, so that the gateway has to poll for it."""
        params.configuration.return_immediately = params.message.parts[0].text == "slow"
        return await super().on_message_send(params, context)


def test_both_versions(tmp_path):
    app = Starlette()
    with serving(app) as url:
        interface = AgentInterface(
            url=f"{url}/rpc", protocol_binding="JSONRPC", protocol_version="1.0"
        )
        card = AgentCard(name="booker", version="1", supported_interfaces=[interface])
        handler = Handler(Booker(), InMemoryTaskStore(), card)
        app.routes.extend(create_agent_card_routes(card))
        app.routes.extend(create_jsonrpc_routes(handler, "/rpc", enable_v0_3_compat=True))
        (tmp_path / "old.json").write_text(json.dumps({"name": "booker", "url": f"{url}/rpc"}))
        agents = {"new": {"card": url}, "old": {"card": "old.json"}}
        with gateway(tmp_path, {"api_keys": ["key", "other"], "agents": agents}) as caller:

            def time_out(agent, limit_ms):
                """The gateway can cancel only a task whose id it has been told."""
                handler.polls = 0
                status = caller.reach("slow", target_agent=agent, timeout_ms=limit_ms).status_code
                return status if handler.polls else None

            for agent in ("new", "old"):
                assert (
                    caller.reach("你好", target_agent=agent).json()["output"]["summary"] == "hello"
                )
                assert caller.reach("fail", target_agent=agent).status_code == 502
                before = Booker.cancelled
                assert with_time_enough(partial(time_out, agent)) == 504
                eventually(lambda before=before: Booker.cancelled > before)
                asked = caller.reach("book", target_agent=agent).json()["output"]
                assert (asked["summary"], asked["a2a_state"]) == ("When?", "input_required")
                context = {"a2a_task_id": asked["a2a_task_id"]}
                theirs = envelope("Monday", context=context, target_agent=agent)
                stranger = {"json": theirs, "headers": {"Authorization": "Bearer other"}}
                assert caller.post("/v1/agent/reach", **stranger).status_code == 404
                done = caller.reach("Friday", context=context).json()
                assert (done["routing"]["agent"], done["output"]["summary"]) == (
                    agent,
                    "Booked for Friday",
                )
