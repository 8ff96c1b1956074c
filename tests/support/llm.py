"""A language model whose replies a test decides, since no real one fails or limits on demand."""

import json
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Call:
    path: str
    headers: dict
    body: dict
    time: float

    @property
    def prompt(self):
        return self.body["messages"][-1]["content"]

    @property
    def request(self):
        return json.loads(self.prompt.partition("\n")[0])["request"]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        self.server.calls.append(call := Call(self.path, headers, body, time.monotonic()))
        reply = self.server.reply(call)
        if isinstance(reply, str):
            reply = {"message": {"role": "assistant", "content": reply}, "finish_reason": "stop"}
        status, headers, content = (
            (200, {}, {"choices": [reply]}) if isinstance(reply, dict) else reply
        )
        content = (content if isinstance(content, str) else json.dumps(content)).encode()
        with suppress(OSError):  # a caller may have stopped waiting
            self.send_response(status)
            for name, value in (headers | {"content-length": len(content)}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

    def do_CONNECT(self):
        """As a proxy, it notes where it was to connect, and refuses."""
        self.server.calls.append(Call(self.path, {}, {}, time.monotonic()))
        self.send_error(403)

    def log_message(self, *arguments):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


@contextmanager
def scripted_endpoint(reply=lambda call: "billing", host="127.0.0.1"):
    """`reply` gives a text, a choice, or a status with headers and a body."""
    with _Server((host, 0), Handler) as server:
        server.url = f"http://{host}:{server.server_port}/v1"
        server.calls, server.reply = [], reply
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
