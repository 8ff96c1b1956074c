"""What runs in or beside a gateway or an agent framework."""

from gateway_plugin.backend import RoutingBackend
from gateway_plugin.frameworks import RouterEdge, Triage, TriageChoice

__all__ = ["RouterEdge", "RoutingBackend", "Triage", "TriageChoice"]
