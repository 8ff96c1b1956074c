"""Reading a gateway's configuration and the files that it names, with errors that give the line."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from agent_reach.gateway.config.schema import AgentConfig, Config, Section, ToolUse
from agent_reach.protocol.envelope import Mode
from router_model import InputError, RuleSet, load_rules
from router_model.agents.capabilities import SUFFIXES
from router_model.agents.other_formats import entries_of
from router_model.bundle.layout import MANIFEST
from router_model.config.document import Node, read_documents, suggestion
from router_model.config.files import find_files
from router_model.rules.conditions import all_of
from router_model.rules.loading import conditions_of
from router_model.rules.policy import Rule

_NAMED = ("agents", "tools", "cohorts", "agent_keys")  # their keys are names, and keep their case

_Parsed = TypeVar("_Parsed", bound=BaseModel)


@dataclass(frozen=True)
class Setup:
    config: Config
    folder: Path  # relative paths start here
    match_rules: RuleSet
    rule_modes: dict[str, Mode]
    rules: RuleSet | None
    tools: dict[str, dict[str, ToolUse]]  # by agent, and by name
    files: list[Path]  # all that it was made from

    def located(self, place: str) -> str:
        return place if "://" in place else str(self.folder / place)


class _RuleOptions(Section):
    mode: Mode | None = None
    priority: int | None = None


class _ToolList(BaseModel):
    tools: list[ToolUse]


def load_setup(path: Path | None) -> Setup:
    """With no file, the defaults: a broker for agents that connect."""
    if path is None:
        return Setup(Config(), Path(), RuleSet(), {}, None, {}, [])
    documents = read_documents(path)
    if len(documents) != 1:
        raise InputError(f'{path}: expected one document, with the agents under "agents:".')
    root, folder = documents[0], path.parent
    sections = root.fields("a configuration")
    root.only(Config.model_fields)
    nodes = sections["agents"].fields("agents") if "agents" in sections else {}
    for node in nodes.values():
        node.only(AgentConfig.model_fields)
    config = _parsed(Config, root)
    ranked = sorted(
        (ruled for node in nodes.values() for ruled in _rules_of(node, config.agents[node.key])),
        key=lambda ruled: (-ruled[0].priority, -config.agents[ruled[0].agent].weight),
    )
    described = find_files(folder / config.capabilities, SUFFIXES) if config.capabilities else []
    tools = {name: {tool.name: tool for tool in at.tools} for name, at in config.agents.items()}
    for name, listed in (found for file in described for found in _tool_lists(file)):
        tools[name] = {tool.name: tool for tool in listed} | tools.get(name, {})
    _check_names(config, sections, nodes)
    bundle = config.router and "://" not in config.router and f"{config.router}/{MANIFEST}"
    return Setup(
        config=config,
        folder=folder,
        match_rules=RuleSet(tuple(rule for rule, _ in ranked)),
        rule_modes={rule.name: mode for rule, mode in ranked if mode},
        rules=load_rules(folder / config.rules) if config.rules else None,
        tools=tools,
        files=[
            path,
            *described,
            *(folder / at for at in (config.rules, config.capabilities, bundle) if at),
        ],
    )


def _rules_of(node: Node, agent: AgentConfig) -> Iterator[tuple[Rule, Mode | None]]:
    fields = node.fields("an agent")
    entries = fields["match_rules"].items() if "match_rules" in fields else []
    for number, entry in enumerate(entries, 1):
        tests = entry.fields("a match rule")
        own = {key: tests.pop(key) for key in _RuleOptions.model_fields if key in tests}
        options = _parsed(_RuleOptions, Node(own, entry.place))
        matches = all_of(conditions_of(Node(tests, entry.place)))
        priority = agent.priority if options.priority is None else options.priority
        yield Rule(f"{node.key}#{number}", node.key, matches, priority, pinned=True), options.mode


def _tool_lists(file: Path) -> Iterator[tuple[str, list[ToolUse]]]:
    for entry in (entry for root in read_documents(file) for entry in entries_of(root)):
        fields = entry.fields("an agent")
        if "tools" in fields and (name := fields.get("name") or fields.get("agent_name")):
            yield name.text("name").strip(), _parsed(_ToolList, entry).tools


def _check_names(config: Config, sections: dict[str, Node], nodes: dict[str, Node]) -> None:
    named = [(sections["default_agent"], config.default_agent)] if config.default_agent else []
    named += [(at, name) for at in nodes.values() for name in config.agents[at.key].may_call or ()]
    for node, name in named:
        # Any other name may be that of an agent that connects, so only a likely slip is refused.
        is_known = name in config.agents or any(fnmatchcase(name, at) for at in config.agent_keys)
        if not is_known and get_close_matches(name, config.agents, cutoff=0.85):
            raise node.error(f'unknown agent "{name}". {suggestion(name, config.agents)}')


def _parsed(kind: type[_Parsed], node: Node) -> _Parsed:
    try:
        return kind.model_validate(_plain(node))
    except ValidationError as error:
        fault = error.errors(include_input=False)[0]
        message = fault["msg"].removeprefix("Value error, ").rstrip(".")
        name = ".".join(map(str, fault["loc"]))
        raise _nearest(node, fault["loc"]).error(f"{name}: {message}.") from None


def _plain(node: Node, *, named: bool = False) -> Any:
    """A key with no value is absent."""
    if isinstance(node.value, list):
        return list(map(_plain, node.value))
    if not isinstance(node.value, dict):
        return node.value
    return {
        child.key if named else key: _plain(child, named=not named and key in _NAMED)
        for key, child in node.value.items()
        if named or child.value is not None
    }


def _nearest(node: Node, steps: Sequence[int | str]) -> Node:
    for step in steps:
        if isinstance(node.value, dict) and str(step).lower() in node.value:
            node = node.value[str(step).lower()]
        elif isinstance(node.value, list) and isinstance(step, int):
            node = node.value[step]
    return node
