"""The names under which logs keep a request, its label and its session."""

import re
from collections.abc import Iterable
from functools import lru_cache

from router_model.text.normalisation import normalise

# Best first. A later name serves only where the earlier ones are absent.
TEXT = (
    *("text", "query", "question", "utterance", "request", "prompt", "input", "user_input"),
    *("user_query", "user_message", "message", "sentence", "content"),
    *("问题", "文本", "请求", "用户问题", "用户输入", "提问", "查询", "输入", "内容"),
)
MESSAGES = ("messages", "conversation", "对话")
LABEL = (
    *("agent", "agent_name", "target_agent", "label", "intent", "route", "category", "class"),
    *("智能体", "意图", "标签", "类别", "分类"),
)
# The other names serve as often for a topic, a channel or an address.
SURE_LABEL = ("agent", "agent_name", "target_agent", "label", "intent", "智能体", "意图", "标签")
SESSION = ("session_id", "sessionid", "conversation_id", "session", "会话id", "会话")
LABELLED_BY = ("labelled_by", "labeled_by")
USER = ("user_id", "userid", "用户id")

DETAILS = ("context", "feedback_at", "current_agent", "sample", "incumbent", *LABELLED_BY, *USER)
KNOWN = frozenset((*TEXT, *MESSAGES, *LABEL, *SESSION, *DETAILS))


@lru_cache(maxsize=4096)
def column_name(header: str) -> str:
    return re.sub(r"[\s-]+", "_", normalise(header).strip(" \"':*"))


def has_request(names: Iterable[str]) -> bool:
    return any(name in TEXT or name in MESSAGES for name in names)


def has_label(names: Iterable[str]) -> bool:
    return any(name in LABEL for name in names)
