"""The configuration in force, which is reloaded when its files change."""

import logging
import threading
from dataclasses import replace
from pathlib import Path

from agent_reach.gateway.config.loader import Snapshot, load_config
from gateway_plugin import RoutingBackend
from router_model import InputError
from server_platform.auth import is_loopback
from server_platform.watch import Watched

logger = logging.getLogger(__name__)

_DRAIN_S = 60  # how long running tasks can still use a replaced routing backend


class WatchedConfig(Watched[Snapshot]):
    def __init__(self, path: Path | None, host: str, *, no_auth: bool) -> None:
        self._path, self._host, self.no_auth = path, host, no_auth
        # Only a reading tells which files to watch, so the first one comes before the watch.
        first = [load_config(path)]
        self._sources = first[0].files
        super().__init__(
            lambda: self._sources,
            lambda: self._activate(first.pop() if first else load_config(path)),
        )

    def reload(self) -> None:
        old = self.value.backend
        if self.refresh():
            logger.info("Loaded the configuration")
            if old:
                closing = threading.Timer(_DRAIN_S, old.close)
                closing.daemon = True
                closing.start()

    def _activate(self, snapshot: Snapshot) -> Snapshot:
        """Checks that the configuration is safe on this host, and connects it to its router."""
        config, self._sources = snapshot.config, snapshot.files
        path, is_open = self._path or "gateway.yaml", not (config.has_keys or self.no_auth)
        remedy = f"Add api_keys and admin_keys to {path}, or pass --no-auth to go without."
        if is_open and not is_loopback(self._host):
            raise InputError(f"Listening on {self._host} would let anyone use the agents. {remedy}")
        if is_open and config.tools:
            raise InputError(
                f"With tools and no keys, an agent could approve its own calls. {remedy}"
            )
        if config.agent_keys and not config.has_keys:
            raise InputError(f"{path}: agent_keys guard nothing without api_keys. Add one.")
        for name in config.unset_variables():
            raise InputError(
                f"{path}: a key comes from {name}, which is not set. "
                "Set it in the gateway's environment."
            )
        if not config.router:
            return snapshot
        backend = RoutingBackend(
            snapshot.locate(config.router),
            rules=snapshot.rules,
            timeout_ms=config.router_timeout_ms,
            api_key=config.router_key,
        )
        return replace(snapshot, backend=backend)
