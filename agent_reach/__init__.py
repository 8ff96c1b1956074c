"""The Agent-Reach gateway, and the SDK for agents behind it. Importing this loads no model code."""

from agent_reach.agent import Agent
from agent_reach.base_agent import BaseAgent, Task
from agent_reach.errors import NotMine, ReachError
from agent_reach.handling import TaskRequest, TaskResult
from agent_reach.workflow import Workflow, WorkflowResult, WorkflowStep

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
