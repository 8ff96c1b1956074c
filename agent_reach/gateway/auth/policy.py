"""Which ids an agent's key may register, and which agents an agent may call."""

import hmac

from agent_reach.gateway.config.schema import Config
from agent_reach.gateway.core.job import Job
from agent_reach.protocol.errors import ReachError

_MAX_DEPTH = 8  # of agents that call agents


def id_patterns_for(key: str, config: Config) -> list[str]:
    return [
        pattern
        for pattern, keys in config.agent_keys.items()
        if any(hmac.compare_digest(key.encode(), known.encode()) for known in keys)
    ]


def may_call(job: Job, name: str) -> bool:
    """An agent may call those on its `may_call` list, unless they are already waiting for it."""
    caller = job.config.agents.get(job.caller.agent) if job.caller else None
    allowed = caller is None or caller.may_call is None or name in caller.may_call
    return allowed and name not in job.callers


def check_call(job: Job) -> None:
    if job.caller is None:
        return
    route = job.envelope.route
    if len(job.callers) >= _MAX_DEPTH or route.target_agent in job.callers:
        chain = " > ".join([*job.callers, route.target_agent or "..."])
        raise ReachError("CALL_LOOP", f"These calls loop, or are over {_MAX_DEPTH} deep: {chain}.")
    for name in filter(None, (route.target_agent, route.capability, *route.fallback_agents)):
        if not may_call(job, name):
            message = f'"{job.caller.agent}" may not call "{name}".'
            raise ReachError("CALL_PERMISSION_DENIED", message)
