"""Serves a console's static files."""

import mimetypes
from importlib.resources import files

from fastapi import APIRouter, FastAPI, Response

from server_platform.errors import ApiError

_HEADERS = {
    # Inline scripts and other hosts are forbidden, so injected text could not run.
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def add_static_files(app: FastAPI | APIRouter, package: str) -> None:
    """Serve the frame and the package's `static` folder. Neither holds data or needs a key."""
    folders = (files(name).joinpath("static") for name in (__package__, package))
    static = {file.name: file.read_bytes() for folder in folders for file in folder.iterdir()}

    @app.get("/console/static/{name}", include_in_schema=False)
    async def static_file(name: str) -> Response:
        if name not in static:
            raise ApiError(404, "not_found", "The console has no such file.")
        # Windows takes the type of a script from its registry, where it is often wrong.
        kind = "text/javascript" if name.endswith(".js") else mimetypes.guess_type(name)[0]
        return Response(static[name], media_type=kind, headers=_HEADERS)

    @app.get("/console", include_in_schema=False)
    async def page() -> Response:
        return await static_file("index.html")
