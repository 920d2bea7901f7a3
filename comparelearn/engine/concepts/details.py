"""List the concepts with what a user interface shows of them: their spelling, and a few likes."""

from collections import defaultdict

from comparelearn.engine.concepts.listing import list_concepts
from comparelearn.engine.results.teaching import ConceptDetails
from comparelearn.logic import grammar
from comparelearn.store import Snapshot

_LIKES_SHOWN = 4


def concept_details(snapshot: Snapshot) -> list[ConceptDetails]:
    vocabulary, indexed = snapshot.concepts.vocabulary(), snapshot.images.searchable()
    likes = defaultdict(list)
    for attribute in vocabulary.attributes:
        for example in snapshot.examples.of(attribute):
            if example.holds:
                likes[example.concept].append(example.row)

    def sample(rows: list[int]) -> list[str]:
        """Evenly spaced, since neighbours look alike. An indexed file is likelier to be there."""
        if len(listed := [row for row in rows if indexed[row]]) >= _LIKES_SHOWN:
            rows = listed
        spaced = rows[:: max(1, len(rows) // _LIKES_SHOWN)][:_LIKES_SHOWN]
        return [snapshot.images.digest_of(row).hex() for row in spaced]

    return [
        ConceptDetails(info, each.word, grammar.spell(each, vocabulary), sample(likes[each]))
        for each, info in zip(vocabulary, list_concepts(snapshot), strict=True)
    ]
