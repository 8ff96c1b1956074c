"""The bodies that only the service has, and the OpenAPI description of all of them."""

from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from pydantic import BaseModel, ConfigDict
from pydantic.json_schema import models_json_schema

from router_model import Agent, Decision, RouteRequest
from serving.errors import ErrorBody

_REFERENCE = "#/components/schemas/{model}"

DECISION_EXAMPLE = {
    "agent": "report_agent",
    "source": "model",
    "reason": "confident",
    "confidence": 0.97,
    "threshold": 0.5,
    "candidates": [
        {"agent": "report_agent", "confidence": 0.97},
        {"agent": "data_query_agent", "confidence": 0.01},
    ],
    "rule": None,
    "parts": None,
    "explanation": None,
    "model_version": "a41c07be",
    "decision_id": "d-62f0a9c4d1e8b735",
    "trace_id": "tr-0b7e52c9a6d3418f9c2e70d5b1a84f63",
}


class Batch(BaseModel):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [{"requests": [{"text": "查销售额"}, {"text": "VPN is down"}]}]
        }
    )

    requests: list[RouteRequest]


class Decisions(BaseModel):
    decisions: list[Decision]


class Agents(BaseModel):
    agents: list[Agent]
    default_agent: str | None


class ModelInfo(BaseModel):
    model_version: str
    format_version: int
    encoder: str
    precision: str
    created_at: str
    data_digest: str
    threshold: float
    agents: int
    rules: int


class Status(BaseModel):
    status: str


def refusals(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": ErrorBody} for status in statuses}


def takes(body: type[BaseModel]) -> dict[str, Any]:
    """Routes parse their own bodies, off the event loop, so FastAPI cannot infer this."""
    schema = {"$ref": _REFERENCE.format(model=body.__name__)}
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}


def describe_api(app: FastAPI, *, needs_keys: bool) -> dict[str, Any]:
    api = get_openapi(title=app.title, version=app.version, routes=app.routes)
    _, bodies = models_json_schema([(Batch, "validation")], ref_template=_REFERENCE)
    api["components"]["schemas"].update(bodies["$defs"])
    api["components"]["schemas"]["Decision"]["examples"] = [DECISION_EXAMPLE]
    if needs_keys:
        api["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        for operations in api["paths"].values():
            for operation in operations.values():
                if "401" in operation["responses"]:
                    operation["security"] = [{"key": []}]
    return api
