"""What every route works on."""

from typing import Annotated

from fastapi import Depends, Request

from comparelearn.context import Context
from comparelearn.web.lessons import Lessons
from comparelearn.web.rankings import Rankings


class AppState:
    def __init__(self, context: Context) -> None:
        self.store = context.store
        self.rankings = Rankings(context)
        self.lessons = Lessons(context)


async def _of_request(request: Request) -> AppState:
    state: AppState = request.app.state.served
    return state


Served = Annotated[AppState, Depends(_of_request)]
