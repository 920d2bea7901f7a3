"""What every route works on."""

from typing import Annotated

from fastapi import Depends, Request

from comparelearn.jobs.binding import Binding
from comparelearn.web.lessons import Lessons
from comparelearn.web.rankings import Rankings


class Context:
    def __init__(self, binding: Binding) -> None:
        self.store = binding.store
        self.rankings = Rankings(binding)
        self.lessons = Lessons(binding)


async def _of_request(request: Request) -> Context:
    context: Context = request.app.state.context
    return context


Served = Annotated[Context, Depends(_of_request)]
