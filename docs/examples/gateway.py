import os

import httpx
from fastapi import FastAPI, HTTPException, Request, Response

from gateway_plugin import RoutingBackend
from router_model import RequestError

AGENTS = {
    "report_agent": "http://127.0.0.1:9001/chat",
    "general_agent": "http://127.0.0.1:9002/chat",
}

backend = RoutingBackend(os.environ.get("ROUTER", "http://127.0.0.1:8080"), rules="rules.yaml")
client = httpx.AsyncClient(timeout=60)
app = FastAPI()


@app.post("/chat")
async def chat(request: Request) -> Response:
    body = await request.body()
    try:
        decision = await backend.aroute(body)
    except RequestError as error:
        raise HTTPException(400, str(error)) from error
    if decision.agent not in AGENTS:
        raise HTTPException(404, "No agent takes this request.")
    headers = {"Content-Type": "application/json", "X-Trace-Id": decision.trace_id}
    answer = await client.post(AGENTS[decision.agent], content=body, headers=headers)
    return Response(answer.content, answer.status_code, media_type="application/json")
