"""Agents as other tools describe them: A2A cards, MCP tool lists, semantic-router's routes."""

from router_model.config.document import Node

_NAMES = ("name", "agent_name")


def entries_of(root: Node) -> list[Node]:
    """One for each agent that a document describes."""
    if not isinstance(root.value, dict):
        lists = [item for item in root.items() if isinstance(item.value, dict)]
        return (
            [at for item in lists for at in entries_of(item)] if lists == root.items() else [root]
        )
    fields = root.fields("an agent")
    if "agents" in root.value:
        return root.value["agents"].items()
    if not fields.keys() & _NAMES:
        if "result" in fields:
            return entries_of(fields["result"])
        # An MCP server does not give its name, so each of its tools is an agent.
        for key in ("routes", "tools"):
            if key in fields:
                return fields[key].items()
    return [root]


def is_cut_short(documents: list[Node]) -> bool:
    """Whether these are pages of MCP's `tools/list`, and every one points to a next."""
    answers = [item.plain() for root in documents for item in root.items()]
    results = [at.get("result", at) for at in answers if isinstance(at, dict)]
    pages = [at for at in results if isinstance(at, dict) and "tools" in at and "name" not in at]
    return bool(pages) and all(page.get("nextcursor") for page in pages)


def in_own_terms(fields: dict[str, Node]) -> dict[str, Node]:
    """An entry's fields, with what other tools call skills, tools and utterances added to ours."""
    added: dict[str, list[Node]] = {"good_at": [], "scenarios": [], "examples": []}
    if "utterances" in fields:
        added["examples"] += fields["utterances"].items()
    listed = [item for key in ("skills", "tools") if key in fields for item in fields[key].items()]
    for ability in (item.fields("a skill") for item in listed if isinstance(item.value, dict)):
        if "description" in ability:  # a bare name is a permission, and describes nothing
            texts = [ability[key].value for key in ("name", "description") if key in ability]
            statement = ": ".join(text for text in texts if isinstance(text, str) and text)
            added["good_at"].append(Node(statement, ability["description"].place))
        if tags := [str(tag.value) for tag in ability["tags"].items()] if "tags" in ability else []:
            added["scenarios"].append(Node(", ".join(tags), ability["tags"].place))
        if "examples" in ability:
            added["examples"] += ability["examples"].items()
    merged = {
        key: Node([*(fields[key].items() if key in fields else ()), *nodes], nodes[0].place)
        for key, nodes in added.items()
        if nodes
    }
    renamed = {"name": fields["agent_name"]} if "agent_name" in fields else {}
    return renamed | fields | merged
