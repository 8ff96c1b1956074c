"""Clients that upload in the ways that an HTTP library would not."""

import socket
from http.client import HTTPResponse
from pathlib import Path
from urllib.parse import urlsplit


def connect(url):
    address = urlsplit(url)
    return socket.create_connection((address.hostname, address.port), timeout=120)


def head(path, size=None, *more):
    """With no size, the body is chunked."""
    framing = "Transfer-Encoding: chunked" if size is None else f"Content-Length: {size}"
    lines = [f"POST {path} HTTP/1.1", "Host: localhost", framing, *more, "\r\n"]
    return "\r\n".join(lines).encode()


def answer_of(connection):
    """The answer, with its body read into `data`."""
    answer = HTTPResponse(connection)
    answer.begin()
    answer.data = answer.read()
    return answer


def upload(url, path, *pieces, chunked=False, before_last=lambda: None):
    """The pieces are not copied, so many clients may share one large body."""
    with connect(url) as connection:
        connection.sendall(head(path, None if chunked else sum(map(len, pieces))))
        for piece in pieces:
            if piece is pieces[-1]:
                before_last()
            for data in (b"%x\r\n" % len(piece), piece, b"\r\n") if chunked else [piece]:
                connection.sendall(data)
        if chunked:
            connection.sendall(b"0\r\n\r\n")
        return answer_of(connection)


def added_megabytes(process):
    """Returns a function that gives how far the process's memory has since peaked, on Linux."""

    folder = Path("/proc", str(process.pid))

    def peak():
        return int((folder / "status").read_text().partition("VmHWM:")[2].split()[0]) * 1024 / 1e6

    (folder / "clear_refs").write_text("5")  # this resets the peak
    before = peak()
    return lambda: peak() - before
