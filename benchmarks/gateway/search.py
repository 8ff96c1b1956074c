"""The CPU time of the admin console's searches: `python -m benchmarks.gateway.search`."""

import asyncio
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

from pydantic_core import to_json

from agent_reach.gateway.cluster.base import Cluster
from agent_reach.gateway.core.records import TaskRecord
from agent_reach.gateway.runtime.task_search import TaskFilter, TaskSearch
from agent_reach.gateway.storage.base import Query
from agent_reach.gateway.storage.sqlite import SqliteStore
from agent_reach.gateway.storage.tables import TASKS

TASK_COUNT = 100_000
SEARCHES = {
    "the newest page": TaskFilter(Query()),
    "the oldest task, by status": TaskFilter(Query(), status="failed"),
    "the oldest task, by a word": TaskFilter(Query(text="task-0")),
}


def stored_task(number):
    """Its answer has about 1 KB, and only the first task has failed."""
    state = "succeeded" if number else "failed"
    answer = {"output": "word " * 200, "error": None, "metrics": {}, "routing": {"agent": "a"}}
    return TaskRecord(
        id=f"task-{number}",
        trace_id=f"tr-{number:032x}",
        fingerprint="",
        state=state,
        at=1e9 + number,
        ended_at=1e9 + number,
        input_summary="Orders by city, for last week",
        answer=to_json(answer),
        callback_url=None,
    ).row()


async def main(folder):
    store = SqliteStore(Path(folder, "gateway.db"), create=True)
    for number in range(TASK_COUNT):
        store.put_later(TASKS, stored_task(number))
        if number % 5000 == 0:
            await store.flush()
    await store.flush()
    search = TaskSearch(SimpleNamespace(running=list), store, Cluster())
    for name, wanted in SEARCHES.items():
        started = time.process_time()
        found = await search.find(wanted, 51)
        print(f"{name}: {len(found)} rows, {1000 * (time.process_time() - started):.0f} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(scratch))
