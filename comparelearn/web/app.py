"""Assemble the app, and turn every error into a JSON `Problem`."""

import mimetypes
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Receive, Scope, Send

from comparelearn import __version__
from comparelearn.errors import (
    BackboneError,
    ComparelearnError,
    QueryError,
    RemovalError,
    StoreError,
    UnknownImageError,
)
from comparelearn.utils.arguments import on_command_line
from comparelearn.utils.printable import printable
from comparelearn.web.guard import Guard
from comparelearn.web.routes import checks, concepts, hits, images, teaching
from comparelearn.web.schemas import Problem
from comparelearn.web.state import AppState

_STATIC = Path(__file__).parent / "static"
_LABELS = {
    "within": "“In the folder”",
    "since": "“Taken since”",
    "until": "“Taken until”",
    "distinct": "“One hit for copies”",
    "top": "a smaller download",
    "changes": "“Like this, but”",
    "like": "an image",
    "threshold": "The threshold",
    "save": "Saving a threshold",
    "keep": "Keeping the answers",
}

# Windows may have .js registered as plain text, which a browser refuses to run.
mimetypes.add_type("text/javascript", ".js")


def create_app(state: AppState, token: str) -> FastAPI:
    app = FastAPI(
        title="comparelearn",
        version=__version__,
        summary="Search an index of images, and teach concepts by marking them.",
        description="Every call needs the header `Authorization: Bearer TOKEN`.",
        docs_url=None,  # Both pages would load their scripts from a CDN.
        redoc_url=None,
        responses={"default": {"model": Problem, "description": "A refusal"}},
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.served = state
    for part in (checks, concepts, hits, images, teaching):
        app.include_router(part.router, prefix="/api")
    app.add_api_route("/", _page, include_in_schema=False)
    app.mount("/static", StaticFiles(directory=_STATIC))
    for kind in (ComparelearnError, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, _refuse)
    app.add_middleware(_worded_for_command_line)
    app.add_middleware(Guard, token=token)
    return app


def _worded_for_command_line(app: ASGIApp) -> ASGIApp:
    """Have messages name the page's fields, or else commands: the app is started from a shell."""

    async def worded(scope: Scope, receive: Receive, send: Send) -> None:
        with on_command_line(_LABELS):
            await app(scope, receive, send)

    return worded


async def _page() -> FileResponse:
    return FileResponse(_STATIC / "index.html")


async def _refuse(request: Request, error: Exception) -> JSONResponse:
    status, message, details = 400, str(error), dict[str, Any]()
    if isinstance(error, QueryError):
        message = error.problem
        details = {"position": error.position, "as_text": error.as_text, "meant": error.meant}
    elif isinstance(error, RemovalError):
        status, details = 409, {"removed": error.removed}
    elif isinstance(error, StoreError | BackboneError):
        status = 503
    elif isinstance(error, UnknownImageError):
        status = 404
    elif isinstance(error, HTTPException):
        status, message = error.status_code, error.detail
    elif isinstance(error, RequestValidationError):
        first = error.errors()[0]
        status, message = 422, f"{first['loc'][-1]}: {first['msg']}."
    message = "\n".join(map(printable, message.split("\n")))
    return JSONResponse(Problem(message=message, **details).model_dump(), status)
