"""Each vendor's requests, messages and content parts, translated to the form of `POST /route`.

A reader returns None for what is not in its dialect. It judges nothing: `RouteRequest` checks
what it returns.
"""

from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote

from router_model.schema.json_body import decode_json
from router_model.text.normalisation import well_formed

Fields = Mapping[str, Any]
RoleAndContent = tuple[Any, Any]

# Ours in any body. A mistake in one is an error, since to ignore it could widen the choice.
_CONSTRAINTS = ("agents", "exclude", "threshold", "current_agent")
# Ours too, unless the type shows that the vendor means something else, as Ollama's `options` does.
_OPTIONAL = {"explain": bool, "split": bool, "options": list, "incumbent": str}
_ID_NAMES = {
    "session_id": ("session_id", "sessionId", "litellm_session_id"),
    "user_id": ("user_id", "userId", "user", "safety_identifier"),
}


def translate_request(body: Fields) -> Fields:
    """Return the fields of `/route`. A body in no vendor's dialect only gains its ids."""
    text = body.get("text")
    # `text` or `messages`, as a body of `/route` has, outranks any other field.
    is_chat = body.get("messages") is not None or not isinstance(text, Mapping | None)
    translations = (read(body) for read in (_CHATS if is_chat else _OTHER_REQUESTS))
    if (found := next(filter(None, translations), None)) is None:
        ids = _ids(body, fields_of(body.get("context")))
        return {**body, **{name: ids[name] for name in ids if body.get(name) is None}}
    context = {**found["context"], **fields_of(body.get("context"))}
    optional = {
        name: source[name]
        for source in (found, body)
        for name, kind in _OPTIONAL.items()
        if isinstance(source.get(name), kind)
    }
    if not all(isinstance(name, str) for name in optional.get("options", ())):
        del optional["options"]
    # Beside `messages`, `top_k` is a sampling setting. No vendor has it beside `text`.
    if isinstance(text, str) and body.get("top_k"):
        optional["top_k"] = body["top_k"]
    return {
        **_picked(found, "text", "messages"),
        **_picked(body, *_CONSTRAINTS),
        **optional,
        **_ids(body, found, context),
        "context": context,
    }


def _ids(*places: Fields) -> dict[str, str]:
    """Return the session and the user, from the first place, or its metadata, that names each."""
    places += tuple(fields_of(place["metadata"]) for place in places if "metadata" in place)
    return {
        field: str(value)
        for field, names in _ID_NAMES.items()
        for place in reversed(places)
        for name in reversed(names)
        if type(value := place.get(name)) in (str, int, float) and value != ""
    }


# Azure, Bedrock and Vertex AI name the model in the path, so a chat is known by its other settings.
_CHAT_SETTINGS = {
    *("model", "max_tokens", "max_completion_tokens", "temperature", "top_p", "stream"),
    *("anthropic_version", "system", "stop_sequences", "thinking"),
}
_CHAT_CONTEXT = ("model", "user", "metadata")
_BEDROCK_SETTINGS = {
    *("modelId", "inferenceConfig", "toolConfig", "guardrailConfig", "requestMetadata"),
}
# The server holds the earlier turns, so only a rule on the id can find the conversation's agent.
_EARLIER_TURNS = ("previous_response_id", "previous_interaction_id")
_GEMINI_CONTENT = ("text", "image", "audio", "video", "document")
# Rules may test an envelope's structured input, and the store keeps it. These are no part of it.
_CONVERSATION = ("text", "messages", "system", "system_prompt")


def _chat_request(body: Fields) -> Fields | None:
    """OpenAI's Chat Completions and Completions, which most servers imitate, and Anthropic's."""
    context = _picked(body, *_CHAT_CONTEXT)
    if "model" in body and isinstance(body.get("prompt"), str) and "messages" not in body:
        return {"text": body["prompt"], "context": context}
    if ("messages" in body or "text" in body) and not _CHAT_SETTINGS.isdisjoint(body):
        return _picked(body, "messages", "text") | {"context": context}
    return None


def _vercel_request(body: Fields) -> Fields | None:
    """`useChat` posts the chat's id beside its messages."""
    if not ("messages" in body and "id" in body and "trigger" in body):
        return None
    context = _picked(body, "model", "metadata")
    return {"messages": body["messages"], "context": context, "session_id": body["id"]}


def _bedrock_request(body: Fields) -> Fields | None:
    if "messages" not in body or _BEDROCK_SETTINGS.isdisjoint(body):
        return None
    context = _renamed(body, modelId="model", requestMetadata="metadata")
    return {"messages": body["messages"], "context": context}


def _responses_request(body: Fields) -> Fields | None:
    """OpenAI's Responses. Its `text` holds settings, and the conversation is in `input`."""
    given = body.get("input")
    if given is None and not (body.get("previous_response_id") or fields_of(body.get("prompt"))):
        return None
    conversation = body.get("conversation")
    return {
        "messages" if isinstance(given, list) else "text": "" if given is None else given,
        "context": _picked(body, *_CHAT_CONTEXT, *_EARLIER_TURNS),
        "session_id": fields_of(conversation).get("id", conversation),
    }


def _gemini_request(body: Fields) -> Fields | None:
    """`generateContent`, Interactions, and the runs of Google's Agent Development Kit."""
    contents = _first_set(body, "contents", "newMessage", "new_message")
    given = body.get("input") if contents is None else contents
    items = given if isinstance(given, list) else [given]  # the API takes one item for a list
    first = fields_of(items[0]) if items else {}
    if contents is None and first.get("type") not in _GEMINI_CONTENT:
        return None  # such an interaction has the form of Responses
    are_bare_parts = items and not first.keys() & {"parts", "role"}
    return {
        "messages": [{"role": "user", "content": items}] if are_bare_parts else items,
        "context": _picked(body, "model", *_EARLIER_TURNS) | _renamed(body, labels="metadata"),
    }


def _langchain_request(body: Fields) -> Fields | None:
    """LangServe and LangGraph's server wrap a graph's state in `input`."""
    if "messages" not in (state := fields_of(body.get("input"))):
        return None
    settings = fields_of(fields_of(body.get("config")).get("configurable"))
    # A graph takes one message for a list of them, and a string for a person's message.
    listed = state["messages"] if isinstance(state["messages"], list) else [state["messages"]]
    return {
        "messages": [("human", one) if isinstance(one, str) else one for one in listed],
        "context": _picked(body, "metadata"),
        **_ids(_renamed(settings, thread_id="session_id"), settings),
    }


def _span_request(body: Fields) -> Fields | None:
    """The attributes of a span, by OpenTelemetry's conventions for generative AI."""
    if (messages := body.get("gen_ai.input.messages")) is None:
        return None
    return {
        # An attribute cannot be a list of objects in most exporters, so it is JSON in a string.
        "messages": decode_json(messages) if isinstance(messages, str) else messages,
        "context": _renamed(body, **{"gen_ai.request.model": "model"}),
        "session_id": _first_set(body, "gen_ai.conversation.id", "session.id"),
        "user_id": _first_set(body, "user.id", "enduser.id"),
    }


def _a2a_request(body: Fields) -> Fields | None:
    """A2A 0.3 and 1.0, over JSON-RPC or REST. The REST binding of 0.3 calls the parts `content`."""
    params = fields_of(body.get("params")) or body
    sent = fields_of(params.get("message"))
    if isinstance(parts := _first_set(sent, "parts", "content"), list):
        ids = {
            "taskId": _first_set(sent, "taskId", "task_id"),
            "contextId": _first_set(sent, "contextId", "context_id"),
        }
        return {
            "messages": [{"role": "user", "content": parts}],
            "context": {name: ids[name] for name in ids if ids[name]} | _picked(sent, "metadata"),
            **_ids({"session_id": ids["contextId"]}, sent, params),
        }
    # Such as `tasks/get` in 0.3, and `CancelTask` or `GetTaskPushNotificationConfig` in 1.0.
    method = body.get("method")
    is_on_task = isinstance(method, str) and (method.startswith("tasks/") or "Task" in method)
    task_id = _first_set(fields_of(body.get("params")), "taskId", "task_id", "id")
    return {"text": "", "context": {"taskId": task_id}} if is_on_task and task_id else None


def a2a_task_of(body: Fields) -> Any:
    """Return the id of the task that a call belongs to, if it is an A2A call and has one."""
    return fields_of((_a2a_request(body) or {}).get("context")).get("taskId")


def _envelope_request(body: Fields) -> Fields | None:
    """The Agent-Reach gateway's envelope."""
    if not isinstance(task := body.get("task"), Mapping):
        return None
    given = task.get("input")
    content = {"text": given} if isinstance(given, str) else fields_of(given)
    context = fields_of(task.get("context"))
    text = content.get("text") or ""  # a task with no words is for the rules to decide
    messages = content.get("messages")
    if not messages and isinstance(files := content.get("attachments"), list):
        parts = ({"filename": one} if isinstance(one, str) else {"file": one} for one in files)
        messages = [{"role": "user", "content": [text, *parts]}]
    structured = {key: value for key, value in content.items() if key not in _CONVERSATION}
    return {
        "text": text,
        "messages": messages,
        "context": {**context, "task": {**task, "input": structured}},
        **_picked(context, "incumbent"),
    }


def envelope_target_of(body: Fields) -> str | None:
    """Return the agent that the client asks for."""
    target = fields_of(body.get("route")).get("target_agent")
    return well_formed(target) if isinstance(target, str) and target else None


_CHATS = (_vercel_request, _bedrock_request, _chat_request)
_OTHER_REQUESTS = (
    _envelope_request,
    _a2a_request,
    _gemini_request,
    _langchain_request,
    _responses_request,
    _span_request,
    _chat_request,
)

_A2A_ROLES = {"ROLE_USER": "user", "ROLE_AGENT": "assistant", "agent": "assistant"}
_GEMINI_STEPS = {"user_input": "user", "model_output": "assistant"}
_LANGCHAIN_ROLES = {
    **dict.fromkeys(("human", "user"), "user"),
    **dict.fromkeys(("ai", "assistant"), "assistant"),
    **{role: role for role in ("system", "developer", "tool", "function", "chat")},
}


def translate_message(value: Any) -> RoleAndContent | None:
    """Return a message's role and its content, whose parts are still in their dialect."""
    if pair := _langchain_pair(value):
        return pair
    fields = fields_of(value)
    role, kind = fields.get("role"), fields.get("type")
    parts = _first_set(fields, "parts", "content")
    if isinstance(role, str) and role in _A2A_ROLES and isinstance(parts, list):
        return _A2A_ROLES[role], parts
    if isinstance(kind, str) and kind in _GEMINI_STEPS:
        return _GEMINI_STEPS[kind], fields.get("content")
    if fields.get("parts") is not None and not fields.get("content"):  # Gemini's and Vercel's
        return role or "user", [parts] if fields_of(parts) else parts
    if "role" in fields:
        return role, fields.get("content")
    if found := _langchain_message(fields):
        return found
    # In Responses, a reference has only an id. Calls, their outputs and reasoning have no role.
    if fields.keys() == {"id"}:
        return "item_reference", None
    return (kind, None) if isinstance(kind, str) and kind != "message" else None


def unbatched(messages: Any) -> Any:
    """LangChain's callbacks and traces hold a batch of one conversation."""
    is_batch = isinstance(messages, list) and len(messages) == 1 and isinstance(messages[0], list)
    is_conversation = is_batch and messages[0] and not _langchain_pair(messages[0])
    return messages[0] if is_conversation else messages


def _langchain_message(fields: Fields) -> RoleAndContent | None:
    kind, path = fields.get("type"), fields.get("id")
    if isinstance(path, list) and path:  # `dumpd` names the class, and nests its arguments
        kind, fields = path[-1], fields_of(fields.get("kwargs"))
    elif "content" not in fields and "data" in fields:  # as `messages_to_dict` leaves it
        fields = fields_of(fields["data"])
    role = _langchain_role(kind)
    return (fields.get("role") or role, fields.get("content")) if role else None


def _langchain_pair(value: Any) -> RoleAndContent | None:
    """Read `("human", "words")`, which is a list once it has been JSON."""
    is_pair = isinstance(value, list | tuple) and len(value) == 2
    return (role, value[1]) if is_pair and (role := _langchain_role(value[0])) else None


def _langchain_role(kind: Any) -> str | None:
    """`kind` is a type such as `human`, or a class such as `AIMessageChunk`."""
    if not isinstance(kind, str):
        return None
    return _LANGCHAIN_ROLES.get(kind.lower().removesuffix("chunk").removesuffix("message"))


# A part describes its file itself, or under one of these keys.
_FILE_KEYS = (
    *("file", "document", "source", "fileData", "file_data", "inlineData", "inline_data"),
    *("extras", "metadata"),
)
_FILE_NAMES = ("filename", "displayName", "display_name", "title")
_FILE_ADDRESSES = ("file_url", "fileUri", "file_uri", "fileWithUri", "uri", "url")
_IMAGES = (".png", ".jpg", ".jpeg", ".gif", ".webp")  # whose addresses say nothing
_MAX_FILE_NAME = 255  # characters


def translate_part(value: Any) -> Any:
    """Return a text part, or the type and file name of any other. What is no part is left as is."""
    if not (fields := fields_of(value)) and not isinstance(value, Mapping):
        return value
    kind = fields.get("type") or ("other" if fields.get("text") is None else "text")
    if fields.get("thought") is True:  # Gemini's
        return {"type": "thought"}
    if kind in ("text", "input_text", "output_text"):  # a span has the text in `content`
        return {"type": "text", "text": fields.get("text", fields.get("content"))}
    # The words that Bedrock's guardrail is to check are the user's, unless they are its source.
    guarded = fields_of(fields_of(fields.get("guardContent")).get("text"))
    if guarded and guarded.get("qualifiers") != ["grounding_source"]:
        return {"type": "text", "text": guarded.get("text")}
    return {"type": kind, "filename": None if kind == "search_result" else _file_name(fields)}


def _file_name(part: Fields) -> str | None:
    """Return the name that a part gives its file, or else the one that ends the file's address."""
    inner = [fields_of(part[key]) for key in _FILE_KEYS if key in part]
    names = [place.get(key) for place in (part, *inner) for key in _FILE_NAMES]
    names += [place.get("name") for place in inner]  # a part's own `name` is a tool's
    for address in (_first_set(place, *_FILE_ADDRESSES) for place in (part, *inner)):
        if isinstance(address, str) and not address.startswith("data:"):
            last = address.partition("?")[0].partition("//")[2].split("/")[1:][-1:]
            last = [name for name in last if "." in name and not name.lower().endswith(_IMAGES)]
            names += [unquote(name[-9 * _MAX_FILE_NAME :]) for name in last]
    name = next((name for name in names if isinstance(name, str) and name.strip()), None)
    return name and well_formed(name.strip()[-_MAX_FILE_NAME:].strip())


def fields_of(value: Any) -> Fields:
    """Return the fields of a mapping or of a client library's object, and none for other values."""
    if type(value) is dict or isinstance(value, Mapping):
        return value
    found: Fields = getattr(value, "__dict__", {})
    return found


def _picked(fields: Fields, *names: str) -> dict[str, Any]:
    return {name: fields[name] for name in names if name in fields}


def _renamed(fields: Fields, **names: str) -> dict[str, Any]:
    return {ours: fields[theirs] for theirs, ours in names.items() if theirs in fields}


def _first_set(fields: Fields, *names: str) -> Any:
    """Return the first of these fields that is set. Protocol buffers allow two spellings."""
    for name in names:
        if (value := fields.get(name)) is not None:
            return value
    return None
