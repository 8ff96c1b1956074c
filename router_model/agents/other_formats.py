"""Agents as other tools describe them: A2A cards, lists of tools, semantic-router's routes."""

from dataclasses import replace

from router_model.config.document import Node

_NAMES = ("name", "agent_name")
_TOOL_LISTS = ("tools", "functions", "functiondeclarations", "function_declarations")
_WRAPPERS = ("function", "toolspec")  # OpenAI Chat's and Bedrock's
_SCHEMAS = {"inputschema", "input_schema", "parameters"}
_FOREIGN_KEYS = {"agent_name", "utterances", "skills", "protocolversion", "supportedinterfaces"}
_LOG_EXPORTS = {"luis_schema_version": "LUIS", "projectfileversion": "Azure CLU"}
READ_KEYS = {"agent_name", "utterances", "skills", "tools"}  # besides a capability's own


def entries_of(root: Node) -> list[Node]:
    """Return one node for each agent that a document describes."""
    if not isinstance(root.value, dict):
        lists = [item for item in root.items() if isinstance(item.value, dict)]
        if lists != root.items():
            return [root]
        return [entry for item in lists for entry in entries_of(item)]
    fields = root.fields("an agent")
    for key in fields.keys() & _LOG_EXPORTS.keys():
        raise root.error(f"this export of {_LOG_EXPORTS[key]} is a log. Give it with --logs.")
    if "agents" in root.value:
        return root.value["agents"].items()
    if fields.keys() & _NAMES:
        return [root]
    for key in ("result", "toolconfig"):
        if key in fields:
            return entries_of(fields[key])
    if "routes" in fields:
        return [replace(route, key="routes") for route in fields["routes"].items()]
    # A list of tools does not say whose they are, so each tool is an agent.
    is_tools = fields.keys() & {*_TOOL_LISTS, *_WRAPPERS} or fields.keys() == {"type"}
    return _tools_in(root) if is_tools else [root]


def _tools_in(node: Node) -> list[Node]:
    """Unwrap tools. A vendor's built-in one, as `{"type": "web_search"}`, has no name or use."""
    if isinstance(node.value, list):
        return [tool for item in node.value for tool in _tools_in(item)]
    fields = node.fields("a tool") if isinstance(node.value, dict) else {}
    if "name" not in fields:
        if inner := [fields[key] for key in (*_TOOL_LISTS, *_WRAPPERS) if key in fields]:
            return [tool for one in inner for tool in _tools_in(one)]
        if "type" in fields and fields["type"].value != "function":
            return []
    return [replace(node, key="tools")]


def is_tool(entry: Node) -> bool:
    fields = entry.fields("an agent")
    is_function = "type" in fields and fields["type"].value == "function"
    return entry.key == "tools" or is_function or bool(fields.keys() & _SCHEMAS)


def is_foreign(entry: Node) -> bool:
    """Tell whether another tool wrote this entry, with keys of its own that mean nothing here."""
    has_foreign_key = bool(entry.fields("an agent").keys() & _FOREIGN_KEYS)
    return has_foreign_key or entry.key == "routes" or is_tool(entry)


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
    listed = [one for key in ("skills", "tools") if key in fields for one in _tools_in(fields[key])]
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
