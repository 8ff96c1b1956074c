"""The search of tasks, both those in the store and those that run on any replica."""

from contextlib import aclosing
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

from agent_reach.gateway.cluster.base import Cluster
from agent_reach.gateway.core.job import TaskRecord
from agent_reach.gateway.runtime.tasks import TaskService
from agent_reach.gateway.storage.base import Position, Query, StateStore
from agent_reach.gateway.storage.tables import TASKS

Summary = dict[str, Any]  # a task's record without its output
Found = tuple[Position, Summary]


@dataclass(frozen=True)
class TaskFilter:
    query: Query
    status: str | None = None  # a task's state, or "partly_failed"
    agent: str | None = None  # it has answered the task, failed it or been skipped

    def for_store(self) -> Query:
        """The store sees an answer as text, so it finds more than `accepts` lets through."""
        equal, words = dict(self.query.equal), [self.query.text, self.agent or ""]
        if self.status == "partly_failed":
            words.append("failed_parts")
        elif self.status:
            equal["state"] = self.status
        return replace(self.query, equal=equal, text=" ".join(words))

    def accepts(self, task: Summary) -> bool:
        routing = task.get("routing") or {}
        offers = [*routing.get("attempts", ()), *routing.get("skipped", ())]
        agents = [routing.get("agent"), *(offer["agent"] for offer in offers)]
        errors = filter(None, [task["error"], *(offer["error"] for offer in offers)])
        causes = (f"{error['code']} {error['message']}" for error in errors)
        texts = (task[name] for name in ("task_id", "trace_id", "input_summary", "output_summary"))
        is_partial = task["status"] == "succeeded" and task["metrics"].get("failed_parts")
        return (
            self.status in (None, task["status"], "partly_failed" if is_partial else None)
            and (self.agent is None or self.agent in agents)
            and self.query.is_within(*texts, *agents, *causes)
        )


class TaskSearch:
    def __init__(self, tasks: TaskService, store: StateStore, cluster: Cluster) -> None:
        self._tasks, self._store, self._cluster = tasks, store, cluster
        cluster.handlers["running tasks"] = self._running_here

    async def find(self, wanted: TaskFilter, limit: int) -> list[Found]:
        """Returns the newest matches first."""
        # A task that ends meanwhile is then found twice, and not missed.
        running = await self.find_running(wanted, limit)
        await self._store.flush()
        stored: list[Found] = []
        async with aclosing(self._store.search(TASKS, wanted.for_store())) as rows:
            while len(stored) < limit and (row := await anext(rows, None)):
                if wanted.accepts(task := summary_of(TaskRecord(**row))):
                    stored.append(((row["at"], row["id"]), task))
        ended = [(position, task) for position, task in stored if task["ended_at"]]
        latest = dict(chain(stored, running, ended))
        return sorted(latest.items(), key=lambda found: found[0], reverse=True)[:limit]

    async def find_running(self, wanted: TaskFilter, limit: int) -> list[Found]:
        """A task that is not async is in no list of the store until it ends."""
        query = wanted.query
        bounds = repr(query.before[0]), query.before[1]  # JSON has no infinity
        wanted_fields = dict(query.equal), query.text, *bounds, wanted.status, wanted.agent
        found = chain(*await self._cluster.call_all("running tasks", wanted_fields, limit))
        return [((at, task_id), task) for (at, task_id), task in found]

    def _running_here(self, wanted_fields: Any, limit: int) -> list[Found]:
        equal, text, at, task_id, status, agent = wanted_fields
        in_range = Query(equal, before=(float(at), task_id))
        wanted, found = TaskFilter(Query(text=text), status, agent), list[Found]()
        running = {(record.at, record.id): (record, job) for record, job in self._tasks.running()}
        for position in sorted(running, reverse=True):
            record, job = running[position]
            if len(found) < limit and in_range.matches(TASKS, vars(record)):
                routing = {"agent": None, "attempts": job.attempts, "skipped": job.skipped}
                if wanted.accepts(task := {"routing": routing} | summary_of(record)):
                    found.append((position, task))
        return found


def summary_of(record: TaskRecord) -> Summary:
    return record.to_dict() | {"output": None}
