"""A reader of server-sent events."""

from collections.abc import AsyncIterable, AsyncIterator


async def sse_data(chunks: AsyncIterable[bytes], max_bytes: int) -> AsyncIterator[bytes]:
    """Yields each event's data. Raises `ValueError` for an event above `max_bytes`."""
    line, data, after_return = bytearray(), bytearray(), False
    async for chunk in chunks:
        pieces = (chunk.removeprefix(b"\n") if after_return else chunk).splitlines(keepends=True)
        after_return = chunk.endswith(b"\r")
        for piece in pieces:
            line += piece
            if len(line) + len(data) > max_bytes:
                raise ValueError("the event is too large")
            if not piece.endswith((b"\n", b"\r")):
                continue
            if line.startswith(b"data:"):
                data += line[5:]
            elif line.isspace() and (event := bytes(data.strip())):
                data.clear()
                yield event
            line.clear()
    # Some servers leave out the blank line after their last event.
    if event := bytes((data + line[5:] if line.startswith(b"data:") else data).strip()):
        yield event
