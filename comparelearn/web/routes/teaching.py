"""Teaching one concept by marking images."""

from dataclasses import asdict
from typing import Annotated

from fastapi import APIRouter, Query, Response

from comparelearn import MarkedImage, QueuedMark
from comparelearn.errors import ComparelearnError
from comparelearn.utils.printable import printable
from comparelearn.web.schemas import (
    ConceptMarks,
    Estimate,
    Example,
    ExamplePage,
    ExampleRequest,
    Mark,
    MarkAnswer,
    Picture,
    Quality,
    StoredMark,
    Subject,
    SuggestionRequest,
    Suspect,
)
from comparelearn.web.state import AppState, Fitted, Served

router = APIRouter(prefix="/lesson", tags=["teaching"])


@router.get("", name="lesson")
def marks(served: Served, subject: Annotated[Subject, Query()]) -> ConceptMarks:
    """A concept's likes and unlikes, whether they were marked here or taught with `teach`."""
    found = served.workspace.marks(
        subject.name, attribute=subject.attribute, start=subject.start, author=subject.author
    )
    if found.refusal:
        raise ComparelearnError(found.refusal)
    return ConceptMarks(
        attribute=found.attribute,
        word=found.word,
        taught=found.taught,
        query=found.query,
        likes=found.likes,
        unlikes=found.unlikes,
        queued=found.queued,
        dropped=[*map(_stored_mark, found.dropped)],
        can_undo=found.can_undo,
        revision=found.revision,
    )


@router.post("/mark")
def mark(served: Served, mark: Mark) -> MarkAnswer:
    """Mark one image. The response comes once the mark is on disk, and fitting follows."""
    queued = served.workspace.queue_mark(
        mark.name, mark.image, mark.holds, attribute=mark.attribute, author=mark.author
    )
    return _answer(served, mark, queued)


@router.post("/undo")
def undo(served: Served, subject: Subject) -> MarkAnswer:
    """Undo this author's last mark of the concept."""
    queued = served.workspace.queue_undo(
        subject.name, attribute=subject.attribute, author=subject.author
    )
    return _answer(served, subject, queued)


@router.post("/forget", status_code=204)
def forget(served: Served, subject: Subject, response: Response) -> None:
    """Remove a concept, as `comparelearn forget` does. The header `Change` numbers that."""
    if change := served.workspace.forget(subject.name, attribute=subject.attribute).change:
        response.headers["Change"] = str(change.number)


@router.get("/offers", name="offers")
def suggestions(served: Fitted, asked: Annotated[SuggestionRequest, Query()]) -> list[Picture]:
    """Suggest unmarked images to mark next. Before the first like, the best hits of `start`."""
    suggested = served.workspace.suggest(
        asked.name, attribute=asked.attribute, start=asked.start, skip=asked.skip
    )
    return [Picture(id=each.id, name=printable(each.path.name)) for each in suggested]


@router.get("/quality")
def quality(served: Fitted, subject: Annotated[Subject, Query()]) -> Estimate:
    """A cross-validated estimate, once there are enough marks for one."""
    estimate = served.workspace.estimate_quality(subject.name, attribute=subject.attribute)
    quality = None
    if found := estimate.quality:
        quality = Quality(**asdict(found), balanced_accuracy=found.balanced_accuracy)
    return Estimate(available=estimate.available, least_marks=estimate.least_marks, quality=quality)


@router.get("/examples")
def examples(served: Served, asked: Annotated[ExampleRequest, Query()]) -> ExamplePage:
    """One page of a concept's likes or unlikes, by path."""
    images = served.workspace.marked_images(asked.name, attribute=asked.attribute)
    wanted = [each for each in images if each.holds == asked.holds]
    page = wanted[asked.offset : asked.offset + asked.limit]
    return ExamplePage(total=len(wanted), hits=[*map(_example, page)])


@router.get("/suspects")
def suspects(served: Fitted, subject: Annotated[Subject, Query()]) -> list[Suspect]:
    """The examples whose labels are most likely wrong, as `comparelearn audit` lists them."""
    workspace = served.workspace
    concept = workspace.marks(subject.name, attribute=subject.attribute)
    if not concept.taught:
        return []
    marked = workspace.marked_images(concept.word, attribute=concept.attribute)
    images = {each.path: each for each in marked}
    return [
        Suspect(
            **_example(images[each.path]).model_dump(),
            suggested=each.suggested,
            probability=each.probability,
        )
        for each in workspace.audit(f"{concept.attribute}:{concept.word}")
        if each.path in images
    ]


def _answer(served: AppState, subject: Subject, queued: QueuedMark) -> MarkAnswer:
    # A bare name may mean another concept once this one is added or gone.
    in_full = subject.model_copy(update={"name": queued.word, "attribute": queued.attribute})
    try:
        return MarkAnswer(**dict(marks(served, in_full)), mark=_stored_mark(queued))
    finally:  # Only now, or the fit would compete with this answer for the interpreter.
        served.fitter.wake()


def _stored_mark(mark: QueuedMark) -> StoredMark:
    return StoredMark(
        id=mark.id,
        name=printable(mark.path.name) if mark.path else "",
        number=mark.number,
        holds=mark.holds,
        before=mark.before,
        other_value=mark.other_value,
        problem=mark.problem and printable(mark.problem),
    )


def _example(image: MarkedImage) -> Example:
    return Example(id=image.id, name=printable(image.path.name), other_value=image.other_value)
