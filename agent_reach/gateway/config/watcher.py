"""The configuration in force, which follows its files."""

import logging
import threading
from contextlib import AbstractContextManager
from pathlib import Path

from agent_reach.gateway.config.loader import load_setup
from agent_reach.gateway.core.job import Current
from gateway_plugin import RoutingBackend
from router_model import InputError
from serving.platform.auth import is_loopback
from serving.platform.periodic import periodically
from serving.platform.watch import POLL_S, Watched

logger = logging.getLogger(__name__)

_OLD_BACKEND_KEPT_S = 60


class FollowedConfig(Watched[Current]):
    def __init__(self, path: Path | None, host: str, *, no_auth: bool) -> None:
        self._path, self._host, self.no_auth = path, host, no_auth
        self._sources = load_setup(path).files
        super().__init__(lambda: self._sources, self._current)

    def following(self) -> AbstractContextManager[None]:
        return periodically(POLL_S, self._reload)

    def _current(self) -> Current:
        setup = load_setup(self._path)
        config, self._sources = setup.config, setup.files
        if not (config.api_keys or self.no_auth or is_loopback(self._host)):
            raise InputError(
                f"Listening on {self._host} would let anyone use the agents. "
                f"Add api_keys to {self._path or 'gateway.yaml'}, or pass --no-auth if something "
                "else guards it."
            )
        if config.agent_keys and not config.api_keys:
            raise InputError(f"{self._path}: agent_keys guard nothing without api_keys. Add one.")
        if config.tools and not config.api_keys:
            logger.warning(
                "With no api_keys, an agent can pose as a caller and grant itself tools."
            )
        if not config.router:
            return Current(setup, None)
        backend = RoutingBackend(
            setup.located(config.router),
            rules=setup.rules,
            timeout_ms=config.router_timeout_ms,
            api_key=config.router_key,
        )
        return Current(setup, backend)

    def _reload(self) -> None:
        old = self.value.backend
        if self.refresh():
            logger.info("Loaded the configuration")
            if old:
                closing = threading.Timer(_OLD_BACKEND_KEPT_S, old.close)
                closing.daemon = True
                closing.start()
