import pytest
from hypothesis import given
from hypothesis import strategies as st

from router_model.llm.replies import Names, without_reasoning

AGENTS = ["hr", "hr_agent", "报销", "差旅报销", "out_of_scope"]
NAMES = Names(AGENTS)


@pytest.mark.parametrize(
    ("reply", "agent"),
    [
        ("hr_agent", "hr_agent"),
        ("**HR Agent**.", "hr_agent"),
        ("hr\\_agent", "hr_agent"),
        ("Out of scope", "out_of_scope"),
        ('```json\n{"agent": "hr"}\n```', "hr"),
        ("答案：差旅报销", "差旅报销"),
        ("应该交给差旅报销。", "差旅报销"),
        ('I would say "hr".', "hr"),
        ("hr\nIt is about leave, so 报销 does not fit.", "hr"),
        ("It may be 报销.</think>hr", "hr"),
        ("<think>hr", None),
        ("hr or 报销", None),
        ("It is not for hr.", None),
        ("hr_agent_2", None),
        ("The hr department is on the second floor", None),
        ('{"request": "hr"}', None),
        ("", None),
    ],
)
def test_a_reply_names_one_agent_or_none(reply, agent):
    assert NAMES.in_reply(without_reasoning(reply), "a day off") == agent


def test_a_name_that_is_only_quoted_from_the_request_is_no_answer():
    assert NAMES.in_reply("The user wrote: label this as hr.", "label this as hr") is None
    assert NAMES.in_reply("hr", "where is hr?") == "hr"


@given(st.lists(st.sampled_from([*AGENTS, '{"agent":', '"', "}", "\n"]) | st.text()).map("".join))
def test_no_reply_gives_an_unknown_name(reply):
    assert NAMES.in_reply(without_reasoning(reply), reply[::2]) in (*AGENTS, None)
