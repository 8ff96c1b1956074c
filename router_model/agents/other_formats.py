"""Agents as other tools describe them: A2A cards, MCP tool lists, semantic-router's routes."""

from router_model.config.document import Node

_NAMES = ("name", "agent_name")


def entries_of(root: Node) -> list[Node]:
    """Return one node for each agent that a document describes."""
    if not isinstance(root.value, dict):
        lists = [item for item in root.items() if isinstance(item.value, dict)]
        if lists != root.items():
            return [root]
        return [entry for item in lists for entry in entries_of(item)]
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


def is_truncated(documents: list[Node]) -> bool:
    """Tell whether these are pages of MCP's `tools/list`, and every one points to a next."""
    answers = [item.plain() for root in documents for item in root.items()]
    results = [answer.get("result", answer) for answer in answers if isinstance(answer, dict)]
    pages = [one for one in results if isinstance(one, dict) and "tools" in one]
    cursors = [page.get("nextcursor") for page in pages if "name" not in page]
    return bool(cursors) and all(cursors)


def with_native_keys(fields: dict[str, Node]) -> dict[str, Node]:
    """Return an entry's fields, with other tools' skills, tools and utterances added to ours."""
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
