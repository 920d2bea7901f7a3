"""The workspace's status, concepts and relations."""

from dataclasses import asdict

from fastapi import APIRouter

from comparelearn import Change, Relations
from comparelearn.utils.arguments import argument, method
from comparelearn.utils.printable import printable
from comparelearn.web.schemas import ChangeNumber, Concept, Renaming, Status
from comparelearn.web.state import Fitted, Served

router = APIRouter(tags=["workspace"])


@router.get("/status")
def status(served: Fitted) -> Status:
    """The size of the index, what is under way, and a revision to poll for changes."""
    workspace = served.workspace
    return Status(
        **asdict(workspace.status()),
        problem=served.fitter.problem,
        indexing=served.indexing,
        index_command=printable(
            f"{method('index', 'photos/')} {argument('folder', workspace.folder)}"
        ),
    )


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
        )
        for each in served.workspace.concept_details()
    ]


@router.post("/rename")
def rename(served: Served, asked: Renaming) -> Change | None:
    """Rename, merge or move a concept or an attribute, as `comparelearn rename` does."""
    return served.workspace.rename(asked.old, asked.new).change


@router.post("/undo")
def undo_change(served: Served, asked: ChangeNumber) -> Change:
    """Take back a change of the history, as `comparelearn undo NUMBER` does."""
    return served.workspace.undo(asked.change)


@router.get("/relations")
def relations(served: Fitted) -> Relations:
    """Which concepts imply, exclude or overlap which, as `comparelearn relations` finds."""
    return served.workspace.relations()
