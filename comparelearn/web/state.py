"""The state that all routes share."""

from typing import Annotated

from fastapi import Depends, Request

from comparelearn.web.mark_history import MarkHistory
from comparelearn.workspace import Workspace


class AppState:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.history = MarkHistory(workspace)


async def _of_request(request: Request) -> AppState:
    state: AppState = request.app.state.served
    return state


Served = Annotated[AppState, Depends(_of_request)]
