"""The limits on what one request may cost, from its first byte, in both servers.

`connections` limits time and all that is not body, and `bodies` limits size and memory.
"""

from server_platform.limits.bodies import (
    LARGE_BODY,
    MAX_BUFFERED_BYTES,
    BodyBudgetMiddleware,
    read_body,
    weight_of,
)
from server_platform.limits.connections import LimitedHttpProtocol, is_gone

__all__ = [
    "LARGE_BODY",
    "MAX_BUFFERED_BYTES",
    "BodyBudgetMiddleware",
    "LimitedHttpProtocol",
    "is_gone",
    "read_body",
    "weight_of",
]
