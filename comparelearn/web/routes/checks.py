"""Checking a query on a sample. The client keeps the answers, and sends them all each time."""

from fastapi import APIRouter

from comparelearn.utils.printable import printable
from comparelearn.web.folders import folders_named
from comparelearn.web.schemas import CheckAnswer, CheckRequest, Picture
from comparelearn.web.state import Fitted

router = APIRouter(tags=["checks"])


@router.post("/check")
def check(served: Fitted, asked: CheckRequest) -> CheckAnswer:
    """The figures from the answers so far, and the images to ask about next."""
    within = folders_named(served.workspace, asked.within)
    found = served.workspace.check(
        asked.q, within=within, **asked.model_dump(exclude={"q", "within"})
    )
    pictures = [Picture(id=e.id, name=printable(e.paths[0].name)) for e in found.unanswered]
    fields = {name: getattr(found, name) for name in CheckAnswer.model_fields}
    return CheckAnswer.model_validate(fields | {"unanswered": pictures})
