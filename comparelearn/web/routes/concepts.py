"""The workspace's status, concepts and relations."""

from dataclasses import asdict

from fastapi import APIRouter

from comparelearn.results.relations import Relations
from comparelearn.web.schemas import Concept, Status
from comparelearn.web.state import Served

router = APIRouter(tags=["workspace"])


@router.get("/status")
def status(served: Served) -> Status:
    """The size of the index, and a revision to poll for changes."""
    return Status(**asdict(served.workspace.status()))


@router.get("/concepts")
def concepts(served: Served) -> list[Concept]:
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


@router.get("/relations")
def relations(served: Served) -> Relations:
    """Which concepts imply, exclude or overlap which, as `comparelearn relations` finds."""
    return served.workspace.relations()
