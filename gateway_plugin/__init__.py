"""What runs in or beside a gateway or an agent framework."""

from gateway_plugin.agents_triage import Triage, TriageChoice
from gateway_plugin.backend import RoutingBackend
from gateway_plugin.langgraph_edge import RouterEdge

__all__ = ["RouterEdge", "RoutingBackend", "Triage", "TriageChoice"]
