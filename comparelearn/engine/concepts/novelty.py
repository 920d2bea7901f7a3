"""Find the attributes that cannot be answered for an image, as it is unlike all that they saw."""

from collections.abc import Callable

from comparelearn.arrays import Floats, View
from comparelearn.scoring.subspace import Familiarity, subspaces_in
from comparelearn.store import Snapshot


def unknown_attributes(
    snapshot: Snapshot, count: int, embeddings: Callable[[View], Floats]
) -> list[list[str]]:
    """For each of `count` images, whose final layer in a view is given by `embeddings`."""
    found: list[list[str]] = [[] for _ in range(count)]
    taught, own = snapshot.concepts.attributes(), snapshot.images.view()
    for file, view in {each.model_file: each.view or own for each in taught.values()}.items():
        familiarity = Familiarity(subspaces_in(snapshot.concepts.load_model(file)))
        for name, rows, familiar in familiarity(embeddings(view)):
            if name in taught and taught[name].model_file == file:
                for row in rows[familiar < 0.5]:
                    found[row].append(name)
    return [[name for name in taught if name in each] for each in found]
