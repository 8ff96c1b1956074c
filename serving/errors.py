"""The one shape in which the service refuses a request."""

from collections.abc import Mapping
from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from pydantic_core import to_json
from starlette.exceptions import HTTPException

from router_model import RequestError
from router_model.sqlite_file import StoreUnavailable


class ErrorDetail(BaseModel):
    code: str
    message: str


class ErrorBody(BaseModel):
    error: ErrorDetail


class Refusal(HTTPException):
    def __init__(
        self, status: int, code: str, message: str, headers: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(status, message, headers)
        self.code = code


REFUSED = (HTTPException, RequestError, RequestValidationError, StoreUnavailable)


def refusal_of(error: Exception) -> Refusal:
    """For any of `REFUSED`."""
    if isinstance(error, Refusal):
        return error
    if isinstance(error, HTTPException):
        code = HTTPStatus(error.status_code).name.lower()
        return Refusal(error.status_code, code, error.detail, error.headers)
    if isinstance(error, StoreUnavailable):
        return Refusal(503, "store_unavailable", f"{error} Try again.", {"Retry-After": "5"})
    if isinstance(error, RequestValidationError):
        fault = error.errors()[0]
        return Refusal(422, "invalid_request", f"{fault['loc'][-1]}: {fault['msg']}")
    return Refusal(422, "invalid_request", str(error))


def refused(error: Exception) -> Response:
    refusal = refusal_of(error)
    body = to_json({"error": {"code": refusal.code, "message": refusal.detail}})
    return Response(body, refusal.status_code, refusal.headers, "application/json")


async def _answer(request: Request, error: Exception) -> Response:
    return refused(error)


def answer_errors(app: FastAPI) -> None:
    for kind in REFUSED:
        app.add_exception_handler(kind, _answer)
