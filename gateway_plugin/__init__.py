"""What runs in or beside a gateway or an agent framework."""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = ["RouterEdge", "RoutingBackend", "Triage", "TriageChoice"]

_MODULES = {
    "RouterEdge": "langgraph_edge",
    "RoutingBackend": "backend",
    "Triage": "agents_triage",
    "TriageChoice": "agents_triage",
}

if TYPE_CHECKING:
    from gateway_plugin.agents_triage import Triage, TriageChoice
    from gateway_plugin.backend import RoutingBackend
    from gateway_plugin.langgraph_edge import RouterEdge
else:

    def __getattr__(name: str) -> object:
        """The service needs only `bodies`, and starts sooner without the backend's HTTP client."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"gateway_plugin.{_MODULES[name]}"), name)
