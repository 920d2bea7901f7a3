"""Teaching one concept by marking images."""

from dataclasses import asdict
from typing import Annotated

from fastapi import APIRouter, Query

from comparelearn.errors import ComparelearnError
from comparelearn.printable import printable
from comparelearn.results.teaching import Marks
from comparelearn.web.schemas import (
    ConceptMarks,
    Estimate,
    Mark,
    Picture,
    Quality,
    Subject,
    SuggestionRequest,
)
from comparelearn.web.state import AppState, Served

router = APIRouter(prefix="/lesson", tags=["teaching"])


@router.get("", name="lesson")
def marks(served: Served, subject: Annotated[Subject, Query()]) -> ConceptMarks:
    """A concept's likes and unlikes, whether they were marked here or taught with `teach`."""
    found = served.history.with_waiting(_markable(served, subject))
    return ConceptMarks(
        attribute=found.attribute,
        word=found.word,
        taught=found.taught,
        query=found.query,
        likes=found.likes,
        unlikes=found.unlikes,
        can_undo=served.history.can_undo(found),
        revision=found.revision,
    )


@router.post("/mark")
def mark(served: Served, mark: Mark) -> ConceptMarks:
    """Mark one image. The response comes once the whole index has been scored again."""
    concept = _markable(served, mark)
    served.history.mark(concept, mark.image, mark.holds)
    return marks(served, _in_full(concept, mark))


@router.post("/undo")
def undo(served: Served, subject: Subject) -> ConceptMarks:
    """Undo the last mark that was made through this server."""
    concept = _markable(served, subject)
    served.history.undo(concept)
    return marks(served, _in_full(concept, subject))


@router.post("/forget", status_code=204)
def forget(served: Served, subject: Subject) -> None:
    """Remove a concept, as `comparelearn forget` does."""
    served.history.forget(_stored(served, subject))


@router.get("/offers", name="offers")
def suggestions(served: Served, asked: Annotated[SuggestionRequest, Query()]) -> list[Picture]:
    """Suggest unmarked images to mark next. Before the first like, the best hits of `start`."""
    skip = [*asked.skip, *served.history.waiting(_stored(served, asked))]
    suggested = served.workspace.suggest(
        asked.name, attribute=asked.attribute, start=asked.start, skip=skip
    )
    return [Picture(id=each.id, name=printable(each.path.name)) for each in suggested]


@router.get("/quality")
def quality(served: Served, subject: Annotated[Subject, Query()]) -> Estimate:
    """A cross-validated estimate, once there are enough marks for one."""
    estimate = served.workspace.estimate_quality(subject.name, attribute=subject.attribute)
    quality = None
    if found := estimate.quality:
        quality = Quality(**asdict(found), balanced_accuracy=found.balanced_accuracy)
    return Estimate(available=estimate.available, least_marks=estimate.least_marks, quality=quality)


def _stored(served: AppState, subject: Subject) -> Marks:
    return served.workspace.marks(subject.name, attribute=subject.attribute, start=subject.start)


def _markable(served: AppState, subject: Subject) -> Marks:
    concept = _stored(served, subject)
    if concept.refusal:
        raise ComparelearnError(concept.refusal)
    return concept


def _in_full(concept: Marks, subject: Subject) -> Subject:
    """Add the attribute, as a bare name may mean another concept once this one is added or gone."""
    return Subject(name=concept.word, attribute=concept.attribute, start=subject.start)
