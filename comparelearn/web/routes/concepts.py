"""What the workspace holds."""

from collections import defaultdict

from fastapi import APIRouter

from comparelearn.concepts import listing
from comparelearn.logic import grammar
from comparelearn.relations import find
from comparelearn.results import Relations
from comparelearn.store import Snapshot
from comparelearn.web.rankings import revision
from comparelearn.web.schemas import Concept, Status
from comparelearn.web.state import Served

router = APIRouter(tags=["workspace"])

_EXAMPLES_SHOWN = 4


@router.get("/status")
def status(served: Served) -> Status:
    """Cheap enough to ask every few seconds."""
    return served.store.read(
        lambda now: Status(images=int(now.images.searchable().sum()), revision=revision(now))
    )


@router.get("/concepts")
def concepts(served: Served) -> list[Concept]:
    """Every taught concept."""
    return served.store.read(_concepts)


@router.get("/relations")
def relations(served: Served) -> Relations:
    """Which concepts imply, exclude or overlap which, as `comparelearn relations` finds."""
    return served.store.read(find.relations)


def _concepts(snapshot: Snapshot) -> list[Concept]:
    vocabulary, indexed = snapshot.concepts.vocabulary(), snapshot.images.searchable()
    likes = defaultdict(list)
    for attribute in vocabulary.attributes:
        for example in snapshot.examples.of(attribute):
            if example.holds:
                likes[example.concept].append(example.row)

    def shown(rows: list[int]) -> list[str]:
        """Spread over all of them, as neighbours tend to look alike. Only indexed ones show."""
        rows = [row for row in rows if indexed[row]] or rows
        spread = rows[:: max(1, len(rows) // _EXAMPLES_SHOWN)][:_EXAMPLES_SHOWN]
        return [snapshot.images.digest_of(row).hex() for row in spread]

    return [
        Concept(
            name=info.name,
            spelling=grammar.spell(concept, vocabulary),
            attribute=concept.attribute,
            word=concept.word,
            learner=info.learner,
            likes=info.examples,
            unlikes=info.counter_examples,
            examples=shown(likes[concept]),
        )
        for concept, info in zip(vocabulary, listing.list_concepts(snapshot), strict=True)
    ]
