"""The Agent-Reach gateway, and the SDK for agents behind it. Importing this loads no model code."""

from agent_reach.protocol.errors import NotMine, ReachError
from agent_reach.sdk.agent import Agent
from agent_reach.sdk.base_agent import BaseAgent, Task
from agent_reach.sdk.task_runner import TaskRequest, TaskResult
from agent_reach.sdk.workflow import Workflow, WorkflowResult, WorkflowStep

__all__ = [
    "Agent",
    "BaseAgent",
    "NotMine",
    "ReachError",
    "Task",
    "TaskRequest",
    "TaskResult",
    "Workflow",
    "WorkflowResult",
    "WorkflowStep",
]
