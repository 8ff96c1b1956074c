"""The bodies that only the service has, and the OpenAPI description of all of them."""

from collections.abc import Awaitable, Callable
from typing import Annotated, Any, Literal, Self

from fastapi import FastAPI, Request
from fastapi.openapi.utils import get_openapi
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator
from pydantic.json_schema import models_json_schema

from router_model import Agent, Decision, RouteRequest
from router_model.agents.capabilities import OUT_OF_SCOPE, is_out_of_scope
from router_model.schema.message import Messages
from router_model.text.normalisation import is_blank
from server_platform.errors import ErrorBody

_Handler = Callable[[Request], Awaitable[object]]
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


def _canonical_label(name: str) -> str:
    if is_blank(name):
        raise ValueError(f'name an agent, or "{OUT_OF_SCOPE}"')
    return OUT_OF_SCOPE if is_out_of_scope(name.strip()) else name.strip()


AgentName = Annotated[str, Field(max_length=256), AfterValidator(_canonical_label)]
DecisionId = Annotated[str, Field(max_length=64)]


class Feedback(BaseModel):
    """A decision's id, or else the request itself, and the agent that should take it."""

    model_config = ConfigDict(
        json_schema_extra={"examples": [{"text": "查销售额", "agent": "data_query_agent"}]}
    )

    agent: AgentName | None = None
    decision_id: DecisionId | None = None
    text: str | None = None
    messages: Messages | None = None
    session_id: str | None = None
    user_id: str | None = None
    context: dict[str, Any] | None = None
    current_agent: str | None = None
    incumbent: AgentName | None = Field(
        None, description="The agent that your present router chose."
    )
    labelled_by: Literal["person", "model"] = Field(
        "person", description="A language model's label never outranks a person's."
    )

    @model_validator(mode="after")
    def _require_request(self) -> Self:
        if self.decision_id is None and self.text is None and self.messages is None:
            raise ValueError('give "decision_id", "text" or "messages"')
        if self.agent is None and not (self.decision_id and self.incumbent):
            raise ValueError('give "agent", or else "decision_id" and "incumbent"')
        return self

    def request(self) -> RouteRequest:
        return RouteRequest.parse(
            {name: own for name, own in self if name in RouteRequest.model_fields}
        )


class Labelled(BaseModel):
    label_id: int | None
    agent: str | None
    known_agent: bool = Field(description="False for a new agent, and for a misspelt one.")
    disputed: bool = Field(description="It waits for an admin in the console's Review page.")


class Deleted(BaseModel):
    decisions: int
    labels: int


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
    context_fields: list[str] = Field(description="The parts of a context that the model reads.")
    converted: str | None = Field(description="A notice, if an earlier release trained it.")
    warnings: list[str] = Field(description="Of rules that look mistaken.")
    reload_error: str | None = Field(description="Why newer files were not put in service.")


class Status(BaseModel):
    status: str


def error_responses(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": ErrorBody} for status in statuses}


def add_post(
    app: FastAPI, path: str, handler: _Handler, body: type[BaseModel], answer: type, *errors: int
) -> None:
    """Also under /v1. Handlers parse their own bodies, so FastAPI cannot infer their schemas."""
    content = {"application/json": {"schema": {"$ref": _REFERENCE.format(model=body.__name__)}}}
    for prefix in ("", "/v1"):
        app.post(
            prefix + path,
            response_model=answer,
            responses=error_responses(*sorted((400, 401, 413, 422, 503, *errors))),
            openapi_extra={"requestBody": {"required": True, "content": content}},
        )(handler)


def openapi_document(app: FastAPI, *, needs_keys: bool) -> dict[str, Any]:
    api = get_openapi(title=app.title, version=app.version, routes=app.routes)
    _, bodies = models_json_schema(
        [(Batch, "validation"), (Feedback, "validation")], ref_template=_REFERENCE
    )
    api["components"]["schemas"].update(bodies["$defs"])
    api["components"]["schemas"]["Decision"]["examples"] = [DECISION_EXAMPLE]
    if needs_keys:
        api["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        for operations in api["paths"].values():
            for operation in operations.values():
                if "401" in operation["responses"]:
                    operation["security"] = [{"key": []}]
    return api
