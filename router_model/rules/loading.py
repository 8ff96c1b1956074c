"""Reading a rules file, with errors that name the line."""

import re
from pathlib import Path

import re2

from router_model.agents.capabilities import is_out_of_scope
from router_model.config.document import Node, read_documents
from router_model.rules.conditions import TESTS, Condition, all_of, any_of, field_test, negation
from router_model.rules.policy import Rule, RuleSet
from router_model.text.normalisation import is_blank

_GROUPS = ("any", "all", "not")
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def load_rules(path: str | Path) -> RuleSet:
    documents = read_documents(Path(path))
    if len(documents) > 1:
        raise documents[1].error('a second document starts here. Remove the "---" line above.')
    return parse_rules(documents[0]) if documents else RuleSet()


def parse_rules(root: Node) -> RuleSet:
    fields = root.fields("a rules file")
    root.only(("default_agent", "rules"))
    rules: dict[str, Rule] = {}
    for number, entry in enumerate(fields["rules"].items() if "rules" in fields else [], 1):
        rule = _rule(entry, f"rule-{number}")
        if rule.name in rules:
            raise entry.error(f'two rules are named "{rule.name}". Rename one.')
        rules[rule.name] = rule
    return RuleSet(
        rules=tuple(sorted(rules.values(), key=lambda rule: -rule.priority)),
        default_agent=_agent(fields["default_agent"]) if "default_agent" in fields else None,
        source=root.plain(),
    )


def _agent(node: Node) -> str:
    name = node.text("an agent's name").strip()
    if is_out_of_scope(name):
        raise node.error(f'"{name}" is a label, not an agent. Name the agent that should answer.')
    return name


def _rule(entry: Node, fallback_name: str) -> Rule:
    fields = entry.fields("a rule")
    entry.only(("name", "agent", "match", "priority", "pinned"))
    for key in ("agent", "match"):
        if key not in fields:
            raise entry.error(f'this rule has no "{key}". Every rule needs an agent and a match.')
    priority = fields["priority"].text("priority").strip() if "priority" in fields else "0"
    if not re.fullmatch(r"[+-]?\d{1,18}", priority):
        raise fields["priority"].error(f'priority must be a whole number, not "{priority}".')
    pinned = fields["pinned"].text("pinned").strip().lower() if "pinned" in fields else "false"
    if pinned not in _BOOLEANS:
        raise fields["pinned"].error(f'pinned must be true or false, not "{pinned}".')
    return Rule(
        name=fields["name"].text("name").strip() if "name" in fields else fallback_name,
        agent=_agent(fields["agent"]),
        matches=all_of(conditions_of(fields["match"])),
        priority=int(priority),
        pinned=_BOOLEANS[pinned],
    )


def conditions_of(node: Node) -> list[Condition]:
    if not node.items():
        raise node.error("this list is empty. Add a test, such as {field: text, word: invoice}.")
    return [_condition(item) for item in node.items()]


def _condition(node: Node) -> Condition:
    fields = node.fields("a test")
    node.only(("field", *TESTS, *_GROUPS), kind="test")
    conditions = [_test(node, fields, test) for test in TESTS if test in fields]
    if not conditions and ("field" in fields or not fields):
        raise node.error("this line tests nothing. Add equals, contains, word or regex.")
    if "any" in fields:
        conditions.append(any_of(conditions_of(fields["any"])))
    if "all" in fields:
        conditions.extend(conditions_of(fields["all"]))
    if "not" in fields:
        conditions.append(negation(all_of(conditions_of(fields["not"]))))
    return all_of(conditions)


def _test(node: Node, fields: dict[str, Node], test: str) -> Condition:
    if "field" not in fields:
        raise node.error(f'"{test}" needs a field. Add "field: text", or a path into the context.')
    wanted = [item.text(f'each value of "{test}"') for item in fields[test].items()]
    if not wanted or any(map(is_blank, wanted)):
        raise fields[test].error(f'"{test}" has no value. Give it one, or a list.')
    try:
        return field_test(fields["field"].text("field").strip(), test, wanted)
    except re2.error as error:
        cause = error.args[0].decode(errors="replace")
        raise fields[test].error(
            f"not a valid regex ({cause}). The syntax is RE2's: no look-around or back-references."
        ) from error
