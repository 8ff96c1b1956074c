"""The one shape in which the service refuses a request."""

from collections.abc import Mapping
from http import HTTPStatus

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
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


async def _answer(request: Request, error: Exception) -> JSONResponse:
    if isinstance(error, StoreUnavailable):
        error = Refusal(503, "store_unavailable", f"{error} Try again.", {"Retry-After": "5"})
    elif isinstance(error, RequestValidationError):
        fault = error.errors()[0]
        error = Refusal(422, "invalid_request", f"{fault['loc'][-1]}: {fault['msg']}")
    elif not isinstance(error, HTTPException):
        error = Refusal(422, "invalid_request", str(error))
    code = error.code if isinstance(error, Refusal) else HTTPStatus(error.status_code).name.lower()
    body = ErrorBody(error=ErrorDetail(code=code, message=error.detail))
    return JSONResponse(body.model_dump(), error.status_code, error.headers)


def answer_errors(app: FastAPI) -> None:
    for kind in (HTTPException, RequestError, RequestValidationError, StoreUnavailable):
        app.add_exception_handler(kind, _answer)
