"""The one shape of an error response."""

from collections.abc import Mapping
from http import HTTPStatus

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from pydantic_core import to_json
from starlette.exceptions import HTTPException

from router_model import RequestError
from server_platform.sqlite_file import StoreUnavailable


class ErrorDetail(BaseModel):
    code: str
    message: str


class ErrorBody(BaseModel):
    error: ErrorDetail


class ApiError(HTTPException):
    def __init__(
        self, status: int, code: str, message: str, headers: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(status, message, headers)
        self.code = code


class Overloaded(ApiError):
    def __init__(self) -> None:
        super().__init__(503, "overloaded", "The server is busy. Try again.", {"Retry-After": "1"})


HANDLED_ERRORS = (HTTPException, RequestError, RequestValidationError, StoreUnavailable)


def to_api_error(error: Exception) -> ApiError:
    """Convert any of `HANDLED_ERRORS`."""
    if isinstance(error, ApiError):
        return error
    if isinstance(error, HTTPException):
        code = HTTPStatus(error.status_code).name.lower()
        return ApiError(error.status_code, code, error.detail, error.headers)
    if isinstance(error, StoreUnavailable):
        return ApiError(503, "store_unavailable", f"{error} Try again.", {"Retry-After": "5"})
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        return ApiError(422, "invalid_request", f"{first['loc'][-1]}: {first['msg']}")
    return ApiError(422, "invalid_request", str(error))


async def error_response(request: Request, error: Exception) -> Response:
    api_error = to_api_error(error)
    body = to_json({"error": {"code": api_error.code, "message": api_error.detail}})
    return Response(body, api_error.status_code, api_error.headers, "application/json")
