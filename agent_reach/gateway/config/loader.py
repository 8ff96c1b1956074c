"""The configuration in force, with the files that it names. It is reloaded when they change."""

import logging
import threading
from collections.abc import Iterator
from dataclasses import dataclass, replace
from difflib import get_close_matches
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from agent_reach.gateway.config.schema import AgentConfig, Config, Section, ToolUse
from agent_reach.protocol.envelope import Mode
from gateway_plugin import RoutingBackend
from router_model import InputError, RuleSet, load_rules
from router_model.agents.capabilities import SUFFIXES
from router_model.agents.other_formats import entries_of
from router_model.bundle.layout import MANIFEST
from router_model.config.document import Node, read_documents, suggestion
from router_model.config.files import find_files
from router_model.rules.loading import condition_of
from router_model.rules.policy import Rule
from server_platform.auth import is_loopback
from server_platform.watch import Watched

# The keys of these sections are names, and keep their case.
_NAME_KEYED = ("agents", "tools", "cohorts", "agent_keys", "api_keys", "admin_keys")

_Model = TypeVar("_Model", bound=BaseModel)
logger = logging.getLogger(__name__)

_DRAIN_S = 60  # how long running tasks can still use a replaced routing backend


@dataclass(frozen=True)
class Snapshot:
    """A snapshot is one version of the configuration, with everything that it refers to."""

    config: Config
    folder: Path  # relative paths start here
    match_rules: RuleSet
    rule_modes: dict[str, Mode]
    rules: RuleSet | None
    tools: dict[str, dict[str, ToolUse]]  # by agent, and by name
    files: list[Path]  # every file that was read
    backend: RoutingBackend | None = None  # only a running gateway connects to its router

    def locate(self, location: str) -> str:
        return location if "://" in location else str(self.folder / location)


class _RuleOptions(Section):
    mode: Mode | None = None
    priority: int | None = None


class _ToolList(BaseModel):
    tools: list[ToolUse]


def load_config(path: Path | None) -> Snapshot:
    """With no file, the defaults apply, which make a broker for agents that connect."""
    if path is None:
        return Snapshot(Config(), Path(), RuleSet(), {}, None, {}, [])
    documents = read_documents(path)
    if len(documents) != 1:
        raise InputError(f'{path}: expected one document, with the agents under "agents:".')
    root, folder = documents[0], path.parent
    sections = root.fields("a configuration")
    root.only(Config.model_fields)
    nodes = sections["agents"].fields("agents") if "agents" in sections else {}
    for node in nodes.values():
        node.only(AgentConfig.model_fields)
    config = _validate(Config, root)
    ranked = sorted(
        (entry for node in nodes.values() for entry in _rules_of(node, config.agents[node.key])),
        key=lambda entry: (-entry[0].priority, -config.agents[entry[0].agent].weight),
    )
    files = find_files(folder / config.capabilities, SUFFIXES) if config.capabilities else []
    tools = {name: {use.name: use for use in agent.tools} for name, agent in config.agents.items()}
    for name, listed in (found for file in files for found in _tool_lists(file)):
        tools[name] = {use.name: use for use in listed} | tools.get(name, {})
    _check_names(config, sections, nodes)
    bundle = config.router and "://" not in config.router and f"{config.router}/{MANIFEST}"
    files += [folder / name for name in (config.rules, config.capabilities, bundle) if name]
    return Snapshot(
        config=config,
        folder=folder,
        match_rules=RuleSet(tuple(rule for rule, _ in ranked)),
        rule_modes={rule.name: mode for rule, mode in ranked if mode},
        rules=load_rules(folder / config.rules) if config.rules else None,
        tools=tools,
        files=[path, *files],
    )


def _rules_of(node: Node, agent: AgentConfig) -> Iterator[tuple[Rule, Mode | None]]:
    fields = node.fields("an agent")
    entries = fields["match_rules"].items() if "match_rules" in fields else []
    for number, entry in enumerate(entries, 1):
        tests = entry.fields("a match rule")
        option_nodes = {key: tests.pop(key) for key in _RuleOptions.model_fields if key in tests}
        options = _validate(_RuleOptions, Node(option_nodes, entry.place))
        matches = condition_of(Node(tests, entry.place))
        priority = agent.priority if options.priority is None else options.priority
        yield Rule(f"{node.key}#{number}", node.key, matches, priority, pinned=True), options.mode


def _tool_lists(file: Path) -> Iterator[tuple[str, list[ToolUse]]]:
    for entry in (entry for root in read_documents(file) for entry in entries_of(root)):
        fields = entry.fields("an agent")
        if "tools" in fields and (name := fields.get("name") or fields.get("agent_name")):
            yield name.text("name").strip(), _validate(_ToolList, entry).tools


def _check_names(config: Config, sections: dict[str, Node], nodes: dict[str, Node]) -> None:
    named = [(sections["default_agent"], config.default_agent)] if config.default_agent else []
    for node in nodes.values():
        named += [(node, name) for name in config.agents[node.key].may_call or ()]
    for node, name in named:
        # Any other name may be that of an agent that connects, so only a likely typo is refused.
        is_reserved = any(fnmatchcase(name, pattern) for pattern in config.agent_keys)
        is_known = is_reserved or name in config.agents
        if not is_known and get_close_matches(name, config.agents, cutoff=0.85):
            raise node.error(f'unknown agent "{name}". {suggestion(name, config.agents)}')


def _validate(model: type[_Model], node: Node) -> _Model:
    try:
        return model.model_validate(_to_python(node))
    except ValidationError as error:
        problem = error.errors(include_input=False)[0]
        message = problem["msg"].removeprefix("Value error, ").rstrip(".")
        name = ".".join(map(str, problem["loc"]))
        raise node.descendant(problem["loc"]).error(f"{name}: {message}.") from None


def _to_python(node: Node, *, named: bool = False) -> Any:
    """A key with no value is absent."""
    if isinstance(node.value, list):
        return list(map(_to_python, node.value))
    if not isinstance(node.value, dict):
        return node.value
    return {
        child.key if named else key: _to_python(child, named=not named and key in _NAME_KEYED)
        for key, child in node.value.items()
        if named or child.value is not None
    }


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
