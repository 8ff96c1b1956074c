"""The HTML reader, and the tag scanner, whose few spans lie in order inside the text."""

from itertools import pairwise

from router_model.text.markup import without_html
from router_model.text.normalisation import well_formed
from router_model.text.skimming import outside_client_elements, skim
from router_model.text.units import lead_in, units_of

_MAX_READ = 4000  # characters

SEEDS = [
    b"\0" + text.encode()
    for text in (
        "<system-reminder>a<timestamp>9</timestamp></system-reminder>\nbook a room",
        '<ide_selection file="a.py">x</ide_selection><userQuery>订 会议室</userQuery><br/>',
        "see https://a.example/b/c?d=1, report.pdf and <@U1> /help\n\n```\n1,000.5\n```\n<a:b>",
        "<html><style>a</style><p>&#35746;<o:p></o:p><br><pre><code>a &lt; b</code></pre><li>c</p>",
        "<tool_result><function_results></tool_result></function_results>it’s R&D ﷺ e\u0301",
    )
]
TOKENS = [
    *(f"<{end}{name}>" for end in ("", "/") for name in ("timestamp", "tool_result", "a", "_")),
    *(
        "<timestamp ",
        "/>",
        "\n\n",
        "\n```",
        "https://",
        "www.",
        ".pdf",
        "<@",
        "订",
        "\u200b",
        "\ufdfa",
    ),
]


def check(data: bytes) -> None:
    """The first byte repeats the text, since a long one is read in another way."""
    text = well_formed(data[1:].decode(errors="ignore"))
    if not text:  # it is read whole, as one empty span
        return
    if data[0] >= 0xF0:
        text *= 1 << (data[0] % 8)
    assert len(without_html(text)) <= 2 * len(text)
    outside, read = outside_client_elements(text), skim(text)
    for spans in (outside, read):
        assert all(0 <= start < end <= len(text) for start, end in spans)
        assert all(first[1] <= second[0] for first, second in pairwise(spans))
    assert sum(end - start for start, end in read) <= _MAX_READ
    units = units_of(text)
    assert all(0 <= unit.start < unit.end <= len(text) for unit in units)
    assert all(first.start <= second.start for first, second in pairwise(units))
    assert lead_in(text)
