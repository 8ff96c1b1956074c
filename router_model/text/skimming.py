"""The stretches of a message that are worth reading, found in linear time."""

import re
from itertools import islice, pairwise

Span = tuple[int, int]

# Elements that well-known clients write into a user's turn. The tagger learns to pass over any
# other, so this list only saves it from reading them.
_CLIENT_ELEMENT = re.compile(
    r"<(/?)(system-reminder|local-command-(?:stdout|stderr|caveat)|command-(?:name|message)"
    r"|ide_(?:opened_file|selection|diagnostics)|environment_(?:details|context)|mode_notice"
    r"|explicit_instructions|timestamp|tool_(?:result|response|output)|function_results?)(?:\s[^<>]{0,200}+)?>"
)
# A block ends at an empty line, a code fence, or the edge of an element.
_BLOCK_EDGE = re.compile(r"\n(?=[ \t\r]{0,40}+\n|```|<[A-Za-z])|</[\w-]{1,40}+>")
_LETTER = re.compile(r"[^\W\d_]")

_READ_WHOLE = 2000  # characters
_SEARCHED = 1 << 18  # characters at each end of a longer message
_BLOCK_END = 160  # characters that are read at each end of a long block
_OUTER_BLOCKS = 4  # at each end of a message
_INNER_BLOCKS = 4
# These bound the work on a message that is nothing but markup or empty lines.
_MAX_BRACKETS = 1 << 16
_MAX_CLIENT_TAGS = 2000
_MAX_EDGES = 2000  # in what is searched at each end


def outside_client_elements(text: str) -> list[Span]:
    """Return the spans outside the elements that a client wrote. An unclosed tag is plain text."""
    if "<" not in text or text.count("<") > _MAX_BRACKETS:
        return [(0, len(text))] if text else []
    elements: list[Span] = []
    opened: dict[str, int] = {}
    for tag in islice(_CLIENT_ELEMENT.finditer(text), _MAX_CLIENT_TAGS):
        if not tag[1]:
            opened.setdefault(tag[2], tag.start())
        elif (start := opened.pop(tag[2], None)) is not None:
            while elements and elements[-1][1] > start:  # those inside it
                start = min(start, elements.pop()[0])
            elements.append((start, tag.end()))
    edges = [0, *(edge for element in elements for edge in element), len(text)]
    return [(start, end) for start, end in zip(edges[::2], edges[1::2], strict=True) if start < end]


def without_client_elements(text: str) -> str:
    return "\n".join(text[start:end] for start, end in outside_client_elements(text)).strip()


def skim(text: str) -> list[Span]:
    """Return at most about 4,000 characters, in order.

    People put a request before a paste, after it, or apart between two. So of a long message, the
    outer blocks and the shortest inner ones are kept, and of a long block, its two ends.
    """
    if len(text) <= _READ_WHOLE:
        return [(0, len(text))]
    blocks = _blocks(text, 0, len(text))
    if len(inner := blocks[_OUTER_BLOCKS:-_OUTER_BLOCKS]) > _INNER_BLOCKS:
        worded = (block for block in inner if _LETTER.search(text, *block))
        shortest = sorted(worded, key=lambda block: block[1] - block[0])[:_INNER_BLOCKS]
        blocks[_OUTER_BLOCKS:-_OUTER_BLOCKS] = sorted(shortest)
    return [piece for block in blocks for piece in _ends(*block, _BLOCK_END)]


def _blocks(text: str, start: int, end: int, searched: int = _SEARCHED) -> list[Span]:
    blocks: list[Span] = []
    for low, high in _ends(start, end, searched):
        edges = [edge.end() for edge in islice(_BLOCK_EDGE.finditer(text, low, high), _MAX_EDGES)]
        if len(edges) == _MAX_EDGES:
            return _blocks(text, start, end, min(searched, edges[-1] - low) // 4)
        blocks += (block for block in pairwise((low, *edges, high)) if block[1] - block[0] > 1)
    return blocks


def _ends(start: int, end: int, size: int) -> list[Span]:
    return [(start, end)] if end - start <= 2 * size else [(start, start + size), (end - size, end)]
