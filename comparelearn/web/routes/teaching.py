"""Teaching one concept by marks."""

import itertools
import re
from dataclasses import asdict
from typing import Annotated

from fastapi import APIRouter, Query

from comparelearn.errors import QueryError
from comparelearn.logic import Concept, Vocabulary, grammar, parse
from comparelearn.store import Snapshot
from comparelearn.teach import suggestions
from comparelearn.teach.marks import check_markable
from comparelearn.teach.names import concept_named
from comparelearn.teach.quality import LEAST_MARKS, can_estimate, estimate
from comparelearn.web.rankings import revision
from comparelearn.web.routes.hits import file_name
from comparelearn.web.schemas import (
    Estimate,
    Lesson,
    Mark,
    Offering,
    Picture,
    Quality,
    Search,
    Subject,
)
from comparelearn.web.state import AppState, Served

router = APIRouter(prefix="/lesson", tags=["teaching"])


@router.get("")
def lesson(served: Served, subject: Annotated[Subject, Query()]) -> Lesson:
    """A concept's marks, whether they were made here or with `comparelearn teach`."""

    def read(snapshot: Snapshot) -> Lesson:
        concept, vocabulary = _markable(snapshot, subject), snapshot.concepts.vocabulary()
        marks = served.lessons.marks(snapshot, concept)
        return Lesson(
            attribute=concept.attribute,
            word=concept.word,
            taught=concept in vocabulary,
            query=_query(concept, subject, vocabulary),
            likes=[digest.hex() for digest, holds in marks.items() if holds],
            unlikes=[digest.hex() for digest, holds in marks.items() if not holds],
            can_undo=served.lessons.can_undo(concept),
            revision=revision(snapshot),
        )

    return served.store.read(read)


@router.post("/mark")
def mark(served: Served, mark: Mark) -> Lesson:
    """Mark one image. The answer comes when the whole index has been ranked anew."""
    concept = served.store.read(lambda snapshot: _markable(snapshot, mark))
    served.lessons.mark(concept, bytes.fromhex(mark.image), mark.holds)
    return lesson(served, _exactly(concept, mark))


@router.post("/undo")
def undo(served: Served, subject: Subject) -> Lesson:
    """Take back the last mark that was made through this server."""
    concept = served.store.read(lambda snapshot: _markable(snapshot, subject))
    served.lessons.undo(concept)
    return lesson(served, _exactly(concept, subject))


@router.post("/forget", status_code=204)
def forget(served: Served, subject: Subject) -> None:
    """Remove a concept, as `comparelearn forget` does."""
    served.lessons.forget(served.store.read(lambda snapshot: _concept(snapshot, subject)))


@router.get("/offers")
def offers(served: Served, asked: Annotated[Offering, Query()]) -> list[Picture]:
    """The unmarked images to learn most from. Before the first like, the best hits of `start`."""
    return served.store.read(
        lambda now: [
            Picture(id=now.images.digest_of(row).hex(), name=file_name(now.images.paths_of(row)[0]))
            for row in _offered_rows(served, now, asked)
        ]
    )


@router.get("/quality")
def quality(served: Served, subject: Annotated[Subject, Query()]) -> Estimate:
    """A cross-validated estimate, once there are enough marks for one."""

    def read(snapshot: Snapshot) -> Estimate:
        concept = _concept(snapshot, subject)
        available = can_estimate(snapshot, concept)
        quality = None
        if available and (found := estimate(snapshot, concept)):
            quality = Quality(**asdict(found), balanced_accuracy=found.balanced_accuracy)
        return Estimate(available=available, least_marks=LEAST_MARKS, quality=quality)

    return served.store.read(read)


def _concept(snapshot: Snapshot, subject: Subject) -> Concept:
    return concept_named(subject.name, subject.attribute, snapshot.concepts.vocabulary())


def _markable(snapshot: Snapshot, subject: Subject) -> Concept:
    concept = _concept(snapshot, subject)
    check_markable(snapshot, concept)
    return concept


def _exactly(concept: Concept, subject: Subject) -> Subject:
    """A bare name may mean another concept once this one has come or gone."""
    return Subject(name=concept.word, attribute=concept.attribute, start=subject.start)


def _query(concept: Concept, subject: Subject, vocabulary: Vocabulary) -> str:
    """A start that is no query, such as `dog` or `salt and pepper`, is read as one phrase."""
    if concept in vocabulary:
        return grammar.spell(concept, vocabulary)
    start = (subject.start or concept.word).strip()
    try:
        parse(start, vocabulary)
    except QueryError:
        text = re.sub('["\u201c\u201d\u201e]', " ", start).strip()
        return f'"{text}"' if text else ""
    return start


def _offered_rows(served: AppState, snapshot: Snapshot, asked: Offering) -> list[int]:
    concept, vocabulary = _concept(snapshot, asked), snapshot.concepts.vocabulary()
    digests = [*map(bytes.fromhex, asked.skip), *served.lessons.marks(snapshot, concept)]
    passed = set(snapshot.images.rows_with(digests).values())
    if concept in vocabulary:
        return [*map(int, suggestions.offer(snapshot, concept, skipped=passed))]
    search = Search(q=_query(concept, asked, vocabulary), threshold=0)
    found = served.rankings.find(snapshot, search)
    best = (entry.row for entry in found.entries(snapshot, 0, len(passed) + suggestions.OFFERED))
    return [*itertools.islice((row for row in best if row not in passed), suggestions.OFFERED)]
