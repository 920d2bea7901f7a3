"""Teaching one concept by marking images."""

from dataclasses import asdict
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response

from comparelearn import MarkedImage, Marks, QueuedMark, Region
from comparelearn.errors import ComparelearnError, StoreError
from comparelearn.utils.printable import printable
from comparelearn.web.schemas import (
    ConceptMarks,
    Estimate,
    Example,
    ExamplePage,
    ExampleRequest,
    Forgetting,
    Mark,
    MarkAnswer,
    Outcome,
    Picture,
    Quality,
    Step,
    Steps,
    StepsAnswer,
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
    found = _marks(served, subject)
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
        change=found.change,
        scarce_likes=found.scarce_likes,
    )


@router.post("/mark")
def mark(served: Served, mark: Mark) -> MarkAnswer:
    """Mark one image. The response comes once the mark is on disk, and fitting follows."""
    subject = mark if mark.since is None else _in_full(served, mark)
    queued = served.workspace.queue_mark(
        subject.name, mark.image, mark.holds, attribute=subject.attribute, author=mark.author
    )
    return _answer(served, subject, queued)


@router.post("/steps")
def take_steps(served: Served, asked: Steps) -> StepsAnswer:
    """Store several marks and undos, in order. A request that got no answer can be sent again."""
    subject = _in_full(served, asked)
    try:
        outcomes = [_take(served, subject, step) for step in asked.steps]
        return StepsAnswer(**dict(marks(served, subject)), outcomes=outcomes)
    finally:
        served.fitter.wake()


@router.post("/undo")
def undo(served: Served, subject: Subject) -> MarkAnswer:
    """Undo this author's last mark of the concept."""
    queued = served.workspace.queue_undo(
        subject.name, attribute=subject.attribute, author=subject.author
    )
    return _answer(served, subject, queued)


@router.post("/forget", status_code=204)
def forget(served: Served, subject: Forgetting, response: Response) -> None:
    """Remove a concept, as `comparelearn forget` does. The header `Change` numbers that."""
    names, attribute = [subject.name], subject.attribute
    if subject.whole:
        attribute = _marks(served, subject).attribute
        details = served.workspace.concept_details()
        names = [each.word for each in details if each.info.attribute == attribute] or names
    if change := served.workspace.forget(names, attribute=attribute).change:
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
    """The examples that `comparelearn audit` finds likelier to be wrong than right."""
    workspace = served.workspace
    concept = workspace.marks(subject.name, attribute=subject.attribute)
    if not concept.taught:
        return []
    marked = workspace.marked_images(concept.word, attribute=concept.attribute)
    images = {each.path: each for each in marked}
    details = workspace.concept_details()
    words = {e.info.name: e.word for e in details if e.info.attribute == concept.attribute}
    return [
        Suspect(
            **_example(images[each.path]).model_dump(),
            suggested=each.suggested,
            suggested_word=words.get(each.suggested),
            probability=each.probability,
        )
        for each in workspace.audit(f"{concept.attribute}:{concept.word}")
        if each.path in images and each.probability >= 0.5
    ]


def _marks(served: AppState, subject: Subject) -> Marks:
    fields = subject.model_dump(include={"attribute", "start", "author", "since"})
    return served.workspace.marks(subject.name, **fields)


def _in_full(served: AppState, subject: Subject) -> Subject:
    """The subject with its attribute, under its present name."""
    found = _marks(served, subject)
    return subject.model_copy(update={"name": found.word, "attribute": found.attribute})


def _take(served: AppState, subject: Subject, step: Step) -> Outcome:
    workspace, word = served.workspace, step.word or subject.name
    whose: dict[str, Any] = {"attribute": subject.attribute, "author": subject.author}
    try:
        if step.is_undo:
            queued = workspace.queue_undo(word, key=step.key, **whose)
        else:
            image = Region(step.image, step.box) if step.box else step.image
            queued = workspace.queue_mark(
                word, image, step.holds, key=step.key, give_back=step.give_back, **whose
            )
    except StoreError:
        raise  # The step itself is sound, and the client sends it again.
    except ComparelearnError as error:
        return Outcome(refusal=printable(str(error)))
    return Outcome(mark=_stored_mark(queued))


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
    name, box = printable(image.path.name), next(iter(image.boxes), None)
    return Example(id=image.id, name=name, other_value=image.other_value, box=box)
