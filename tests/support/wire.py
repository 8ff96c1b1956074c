"""Protocol 2.0 with no SDK, frame by frame, and a wire that can fail."""

import json
import socket
import threading
from contextlib import suppress
from queue import Queue
from uuid import uuid4

from websockets import ConnectionClosed
from websockets.sync.client import connect


def message(kind, payload=None, **more):
    return {"version": "2.0", "message_type": kind, "payload": payload or {}, **more}


class Raw:
    def __init__(self, url, key="key", answers_pings=True):
        headers = {"Authorization": f"Bearer {key}"}
        self.socket = connect(
            url.replace("http", "ws") + "/ws", additional_headers=headers, proxy=None
        ).__enter__()
        self._frames, self._answers_pings = Queue(), answers_pings
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        with suppress(ConnectionClosed):
            for frame in map(json.loads, self.socket):
                if frame.get("method") != "PING":
                    self._frames.put(frame)
                elif self._answers_pings:
                    self.notify("PONG")
        self._frames.put("closed")

    def next(self, seconds=20):
        return self._frames.get(timeout=seconds)

    def is_quiet(self):
        """Whether nothing has come before the answer to a ping of its own."""
        return self.ask("PING").get("result", {}).get("message_type") == "PONG"

    def send(self, **frame):
        self.socket.send(json.dumps({"jsonrpc": "2.0", **frame}))

    def notify(self, kind, payload=None, **more):
        self.send(method=kind, params=message(kind, payload, **more))

    def ask(self, kind, payload=None, **more):
        self.send(id=1, method=kind, params=message(kind, payload, **more))
        return self.next()

    def register(self, **said):
        reply = self.ask("REGISTER", {"id": uuid4().hex} | said)
        self.id = reply["result"]["payload"]["id"]
        return self

    def request(self, value, given="hello", kind="capability", target=None, payload=None, **more):
        task_id = uuid4().hex
        fields = {"task_id": task_id, "input_data": given} | (payload or {})
        target = {"type": kind, "value": value} | (target or {})
        params = message("TASK_REQUEST", fields, target=target, **more)
        self.send(id=task_id, method="TASK_REQUEST", params=params)
        return task_id

    def answer(self, request, success=True):
        payload = {"success": success, "output_data": self.id}
        self.send(id=request["id"], result=message("TASK_RESPONSE", payload))

    def outcome(self):
        """The next task's output, or its error's code."""
        frame = self.next()
        if "error" in frame:
            return frame["error"]["data"]["code"]
        payload = frame["result"]["payload"]
        return payload["output_data"] if payload["success"] else payload["error"]["code"]

    def is_waiting(self):
        return not self._frames.empty()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.socket.close()


class Wire:
    """A TCP relay to one of the test's own servers."""

    def __init__(self, url):
        self._target = int(url.rpartition(":")[2])
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"ws://127.0.0.1:{self._listener.getsockname()[1]}"
        self.loses_next_over = None  # bytes: the client's next write that is larger is lost
        self.connections = 0
        self._open, self._frozen = [], set()
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        for one in self._open:
            with suppress(OSError):
                one.shutdown(socket.SHUT_RDWR)

    def freeze(self):
        """The open connections carry nothing more, and do not close."""
        self._frozen = set(self._open)

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self.cut()

    def _accept(self):
        with suppress(OSError):
            while True:
                near, _ = self._listener.accept()
                far = socket.create_connection(("127.0.0.1", self._target))
                self._open += [near, far]
                self.connections += 1
                for ends in ((near, far, True), (far, near, False)):
                    threading.Thread(target=self._carry, args=ends, daemon=True).start()

    def _carry(self, source, sink, outward):
        with suppress(OSError):
            while data := source.recv(1 << 16):
                if outward and len(data) > (self.loses_next_over or len(data)):
                    self.loses_next_over = None
                elif source not in self._frozen:
                    sink.sendall(data)
            if source not in self._frozen:
                sink.shutdown(socket.SHUT_WR)
