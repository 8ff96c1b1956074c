"""The Agent-Reach gateway, and the SDK for agents behind it. Importing this loads no model code."""

from agent_reach.errors import NotMine, ReachError
from agent_reach.sdk import BaseAgent, Task

__all__ = ["BaseAgent", "NotMine", "ReachError", "Task"]
