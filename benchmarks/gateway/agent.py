"""An agent that costs next to nothing: `python -m benchmarks.gateway.agent PORT`.

It answers with its path, at once or, at /slow, after a second.
"""

import asyncio
import sys

import uvicorn


async def app(scope, receive, send) -> None:
    while (await receive()).get("more_body"):
        pass
    if scope["path"] == "/slow":
        await asyncio.sleep(1)
    body = b'{"status": "succeeded", "output": "%b"}' % scope["raw_path"]
    headers = [(b"content-length", b"%d" % len(body))]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    await send({"type": "http.response.body", "body": body})


if __name__ == "__main__":
    uvicorn.run(app, port=int(sys.argv[1]), lifespan="off", log_level="critical")
