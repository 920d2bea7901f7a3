"""The state that all routes share."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request

from comparelearn import Workspace
from comparelearn.web.fitter import Fitter
from comparelearn.web.schemas import Task


@dataclass
class AppState:
    workspace: Workspace
    fitter: Fitter
    indexing: Task | None = None
    """How far `serve FOLDER` has come. None once it is done."""
    index_problem: str | None = None
    """Why it could not index."""


async def _at_once(request: Request) -> AppState:
    state: AppState = request.app.state.served
    return state


Served = Annotated[AppState, Depends(_at_once)]


async def _once_fitted(served: Served) -> AppState:
    await served.fitter.caught_up()
    return served


Fitted = Annotated[AppState, Depends(_once_fitted)]
"""For a route whose answer should follow from the marks that were made before its request."""
