"""For tests that use vendors' own libraries, which must reach nothing but a test's server."""

import json
import os
from contextlib import contextmanager
from unittest import mock

from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route

from tests.support.threads import serving

_THEIRS = ("OPENAI_", "ANTHROPIC_", "AWS_", "GOOGLE_", "GEMINI_", "LANGCHAIN_", "LANGSMITH_")
# No tracing, no telemetry, and no search for the developer's credentials.
OFFLINE = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    "BOTO_CONFIG": os.devnull,
    "LANGSMITH_TRACING": "false",
    "OPENAI_AGENTS_DISABLE_TRACING": "true",
    "OPENAI_API_KEY": "dummy",
    "OTEL_INSTRUMENTATION_A2A_SDK_ENABLED": "false",
    "NO_PROXY": "127.0.0.1",
}


class Vendor:
    """Keeps each body as it was sent, and gives the answers of a script in turn."""

    def __init__(self):
        self.url, self.bodies, self.answers = None, [], []

    def will_answer(self, *answers):
        self.bodies, self.answers = [], list(answers)

    async def answer(self, request):
        self.bodies.append(await request.body())
        answer = self.answers.pop(0)
        answer = answer(json.loads(self.bodies[-1])) if callable(answer) else answer
        # A library's shared pool would keep the connection past the end of a test's event loop.
        return JSONResponse(answer, headers={"Connection": "close"})


@contextmanager
def vendor_server():
    vendor = Vendor()
    app = Starlette(routes=[Route("/{path:path}", vendor.answer, methods=["POST"])])
    kept = {name: value for name, value in os.environ.items() if not name.startswith(_THEIRS)}
    with serving(app) as vendor.url:
        variables = kept | OFFLINE | {"OPENAI_BASE_URL": vendor.url}
        with mock.patch.dict(os.environ, variables, clear=True):
            yield vendor


def response(*output):
    """An answer of OpenAI's Responses API."""
    settings = {"parallel_tool_calls": False, "tool_choice": "auto", "tools": [], "model": "m"}
    return {"id": "resp_1", "object": "response", "created_at": 0, "output": output, **settings}


def said(text):
    content = [{"type": "output_text", "text": text, "annotations": []}]
    fields = {"id": "msg_1", "role": "assistant", "status": "completed", "content": content}
    return {"type": "message", **fields}


def called(tool):
    return {"type": "function_call", "call_id": f"call_{tool}", "name": tool, "arguments": "{}"}
