"""Results for `local://` callbacks, which wait for their caller wherever it next connects."""

import asyncio

from agent_reach.gateway.broker.connection import BROKER, Request
from agent_reach.gateway.broker.connection_pool import ConnectionPool
from agent_reach.gateway.broker.messages import parse_callback, response_payload
from agent_reach.gateway.core.records import TaskRecord
from agent_reach.gateway.storage.objects import ObjectStore
from agent_reach.protocol.frames import encode_call

_MAX_OFFLINE_S = 86_400
_MAX_ATTEMPTS = 8
_ACK_TIMEOUT_S = 30


async def send_callback(record: TaskRecord, pool: ConnectionPool, objects: ObjectStore) -> bool:
    """Returns whether the caller has acknowledged the result."""
    source, name = parse_callback(record)
    payload = await response_payload(record, objects) | {"callback": name}
    rpc_id = f"callback {record.id}"
    frame = encode_call("TASK_RESPONSE", BROKER, payload, rpc_id, trace_id=record.trace_id)
    request = Request(rpc_id, frame, _ACK_TIMEOUT_S, _ACK_TIMEOUT_S, needs_slot=False)
    for attempt in range(_MAX_ATTEMPTS):
        if (caller := await pool.registry.wait_for_agent(source, _MAX_OFFLINE_S)) is None:
            break
        outcome = await pool.request(caller, request, lambda event: None)
        if outcome["kind"] == "answer" and outcome["type"] != "ERROR":
            return True
        await asyncio.sleep(2**attempt / 2)
    return False
