"""What runs in or beside a gateway."""

from gateway_plugin.backend import RoutingBackend

__all__ = ["RoutingBackend"]
