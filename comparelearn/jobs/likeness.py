"""How far each image is from a given one, which may first have some attributes changed."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from comparelearn.arrays import FINAL, Floats, Ints, unit_rows
from comparelearn.errors import ComparelearnError
from comparelearn.logic import Concept, Vocabulary, grammar, normalise
from comparelearn.store import Snapshot

_ROWS_AT_ONCE = 8192
_MOST_EXAMPLES = 5000


@dataclass(frozen=True)
class Like:
    path: str
    row: int
    changes: Mapping[str, str | bool]
    """Attribute -> the value that it should have."""


def outcomes_of(changes: Mapping[str, str | bool], vocabulary: Vocabulary) -> dict[str, int]:
    """Attribute -> the index of its new value. One past the last is the "no" of a lone concept."""
    outcomes = {}
    for given, value in changes.items():
        attribute, word = normalise(given), normalise(str(value))
        if attribute not in vocabulary.attributes:
            taught = ", ".join(vocabulary.attributes) or "nothing yet"
            raise ComparelearnError(f"Cannot set {attribute!r}: not a taught attribute ({taught}).")
        values = vocabulary.attributes[attribute]
        if values == [Concept(attribute, attribute)]:
            if word not in ("yes", "true", "no", "false"):
                raise ComparelearnError(f"Set {attribute!r} to yes or no, not {word!r}.")
            outcomes[attribute] = int(word in ("no", "false"))
        else:
            outcomes[attribute] = values.index(grammar.look_up(word, vocabulary, attribute))
    return outcomes


def distances(snapshot: Snapshot, like: Like) -> Floats:
    """(rows,): between unit-length embeddings, or with changes, between orthogonal latents."""
    attributes, count = snapshot.concepts.attributes(), len(snapshot.images)

    def embeddings(rows: Ints | slice) -> Floats:
        return snapshot.images.features(rows, [FINAL])[FINAL]

    def outcomes(rows: Ints | slice) -> dict[str, Floats]:
        return {name: attribute.scores.read(rows) for name, attribute in attributes.items()}

    changes = outcomes_of(like.changes, snapshot.concepts.vocabulary())
    chunks = [slice(n, min(count, n + _ROWS_AT_ONCE)) for n in range(0, count, _ROWS_AT_ONCE)]
    own = np.array([like.row])
    if changes:
        from comparelearn.latent.editing import EditableLatent

        examples = _example_rows(snapshot)
        latent = EditableLatent.fit(embeddings(examples), outcomes(examples))
        target = latent.encode(embeddings(own), outcomes(own))
        for attribute, outcome in changes.items():
            target = latent.assign(target, attribute, outcome)
        points = (latent.encode(embeddings(rows), outcomes(rows)) for rows in chunks)
    else:
        target, points = (
            unit_rows(embeddings(own)),
            (unit_rows(embeddings(rows)) for rows in chunks),
        )
    return np.concatenate([np.linalg.norm(chunk - target, axis=1) for chunk in points])


def _example_rows(snapshot: Snapshot) -> Ints:
    """The examples, and for concepts that were compared with the index, a sample of that too."""
    rng, attributes = np.random.default_rng(0), snapshot.concepts.attributes()
    rows = np.unique([each.row for name in attributes for each in snapshot.concepts.examples(name)])
    rows = rng.permutation(rows)[:_MOST_EXAMPLES]
    if any(attribute.against_index for attribute in attributes.values()):
        indexed = rng.permutation(np.flatnonzero(snapshot.images.searchable()))
        rows = np.concatenate([rows, indexed[:_MOST_EXAMPLES]])
    return np.unique(rows)
