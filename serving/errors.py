"""The one shape in which the service refuses a request."""

from collections.abc import Mapping
from http import HTTPStatus

from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from router_model import RequestError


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
    if not isinstance(error, HTTPException):
        error = Refusal(422, "invalid_request", str(error))
    code = error.code if isinstance(error, Refusal) else HTTPStatus(error.status_code).name.lower()
    body = ErrorBody(error=ErrorDetail(code=code, message=error.detail))
    return JSONResponse(body.model_dump(), error.status_code, error.headers)


def answer_errors(app: FastAPI) -> None:
    app.add_exception_handler(HTTPException, _answer)
    app.add_exception_handler(RequestError, _answer)
