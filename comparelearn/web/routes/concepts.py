"""The workspace's status, concepts, history and relations."""

from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Query

from comparelearn import Change, Relations
from comparelearn.utils.arguments import argument, method
from comparelearn.utils.printable import printable
from comparelearn.web.schemas import ChangeNumber, Concept, Renaming, SkippedFile, Status
from comparelearn.web.state import Fitted, Served

router = APIRouter(tags=["workspace"])


@router.get("/status")
def status(served: Fitted) -> Status:
    """The size of the index, what is under way, and a revision to poll for changes."""
    workspace = served.workspace
    found = workspace.status()
    return Status(
        images=found.images,
        revision=found.revision,
        queued_marks=found.queued_marks,
        skipped=found.skipped,
        folder=printable(workspace.folder),
        sources=[*map(printable, found.sources)],
        unfinished=[*map(printable, found.unfinished)],
        index_problem=served.index_problem and printable(" ".join(served.index_problem.split())),
        problem=served.fitter.problem,
        indexing=served.indexing,
        index_command=printable(
            f"{method('index', 'photos/')} {argument('folder', workspace.folder)}"
        ),
    )


@router.get("/skipped")
def skipped(served: Served) -> list[SkippedFile]:
    """The first 100 of the files that could not be indexed."""
    files = served.workspace.skipped()
    return [SkippedFile(path=printable(e.path), reason=printable(e.reason)) for e in files]


@router.get("/folders")
def folders(served: Served) -> list[str]:
    """Folders that hold indexed images, to choose from for a search's `within`."""
    return [name for name in map(str, served.workspace.folders()) if name == printable(name)]


@router.get("/concepts")
def concepts(served: Fitted) -> list[Concept]:
    """Every taught concept."""
    return [
        Concept(
            name=each.info.name,
            spelling=each.spelling,
            attribute=each.info.attribute,
            word=each.word,
            learner=each.info.learner,
            likes=each.info.examples,
            unlikes=each.info.counter_examples,
            examples=each.sample,
            threshold=each.info.threshold,
        )
        for each in served.workspace.concept_details()
    ]


@router.post("/rename")
def rename(served: Served, asked: Renaming) -> Change | None:
    """Rename, merge or move a concept or an attribute, as `comparelearn rename` does."""
    return served.workspace.rename(asked.old, asked.new, may_remove=asked.may_remove).change


@router.get("/history")
def history(served: Fitted, last: Annotated[int, Query(ge=1, le=10**9)] = 100) -> list[Change]:
    """The newest changes to the examples and concepts, newest first."""
    changes = served.workspace.history(last=last)[::-1]
    return [replace(each, summary=printable(each.summary)) for each in changes]


@router.post("/undo")
def undo_change(served: Served, asked: ChangeNumber) -> Change:
    """Take back a change of the history, as `comparelearn undo NUMBER` does."""
    return served.workspace.undo(asked.change, may_remove=asked.may_remove)


@router.get("/relations")
def relations(served: Fitted) -> Relations:
    """Which concepts imply, exclude or overlap which, as `comparelearn relations` finds."""
    return served.workspace.relations()
