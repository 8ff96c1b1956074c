"""What runs in or beside a gateway."""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = ["RoutingBackend"]

if TYPE_CHECKING:
    from gateway_plugin.backend import RoutingBackend
else:

    def __getattr__(name: str) -> object:
        """The service needs only `bodies`, and starts sooner without the backend's HTTP client."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module("gateway_plugin.backend"), name)
