"""After a small edit of an attribute with hundreds of values, score only the affected images.

Those are the ones for which an edited value is among the likeliest. The rest keep the probabilities
of the earlier model, which differ a little, until enough has changed to score them all again.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from comparelearn.arrays import REGIONS, Floats, Ints, take
from comparelearn.engine.concepts.probabilities import SCORING, rows_at_once
from comparelearn.engine.concepts.training_data import example_checksums
from comparelearn.learners import Model
from comparelearn.logic import Concept
from comparelearn.store import Attribute, Snapshot, TaughtAttribute
from comparelearn.utils.parallel import batched, map_rows
from comparelearn.utils.progress import Progress

_FEWEST_VALUES = 256
"""With fewer, scoring every image is quick, and gives the same answers by whatever route."""
_MOST_CHANGE = 0.03
"""The share of the examples that may come or go before every image is scored again."""
_MOST_CHANGED_VALUES = 0.1
_SETTLED, _CHECKED_AT_ONCE = 0.004, 64
"""Any edit moves the chance of "none of these" a little, most where it is in doubt. So images are
scored again, from the most doubtful on, until it moves less than this in a whole batch."""
_FITTED_ON, _BY_WORD = "fitted_on", "examples_by_word"
APPLIED = "examples"
"""The key, in a concept file, of the checksums of the examples that its model has."""


def compare(
    snapshot: Snapshot, attribute: Attribute, earlier: dict[str, Any]
) -> tuple[list[Concept], dict[str, Ints]]:
    """Compare the examples with those of the `earlier` concept file.

    Returns the values that have changed, or none if every image must be scored, and what the new
    concept file keeps for the next comparison.
    """
    if len(attribute.words) < _FEWEST_VALUES:
        return [], {}
    checksums, by_word = _checksums(snapshot, attribute)
    afresh = {_FITTED_ON: checksums, _BY_WORD: by_word, APPLIED: checksums}
    if _BY_WORD not in earlier:
        return [], afresh
    before = dict(zip((word for _, word in earlier["concepts"]), earlier[_BY_WORD], strict=True))
    now = zip(attribute.words, by_word, strict=True)
    changed = [Concept(attribute.name, word) for word, each in now if before.get(word) != each]
    is_small = len(np.setxor1d(checksums, earlier[_FITTED_ON])) <= _MOST_CHANGE * len(checksums)
    if is_small and 0 < len(changed) <= _MOST_CHANGED_VALUES * len(attribute.words):
        return changed, afresh | {_FITTED_ON: earlier[_FITTED_ON]}
    return [], afresh


def rescore(
    snapshot: Snapshot,
    before: TaughtAttribute,
    model: Model,
    changed: Sequence[Concept],
    progress: Progress,
) -> None:
    """Fill the attribute's new probabilities from those `before`, where `changed` leaves them."""
    scores, words = snapshot.concepts.attributes()[before.name].scores, model.vocabulary
    matrices, count = snapshot.images.matrices(), len(snapshot.images)
    same = {each.word: words.column(each) for each in {*words}.difference(changed)}
    renumbered = np.array([same.get(word, -1) for word in before.words])
    fresh = [*map(words.column, changed)]

    def revised(rows: slice) -> Floats:
        stored = before.scores.matrix.read(rows)
        numbers = renumbered[scores.numbers_in(stored).astype(np.intp)]
        whole = {n: matrices[n].read(rows) for n in model.layers if n != REGIONS}
        rivals = np.column_stack([numbers[:, -1], np.tile(fresh, (len(stored), 1))])
        preferences = model.learner.preferences(whole, rivals)
        enters = preferences[:, 1:].max(axis=1) >= preferences[:, 0]
        is_stale = enters | (numbers < 0).any(axis=1)
        scores.numbers_in(stored)[:] = numbers

        def score_again(part: Ints) -> float:
            features, earlier = dict(take(whole, part)), stored[part, -1]
            if REGIONS in model.layers:
                features[REGIONS] = matrices[REGIONS].read(rows.start + part)
            stored[part] = scores.encode(model.outcomes(features)[before.name])
            return float(np.abs(stored[part, -1] - earlier).max())

        for part in batched(np.flatnonzero(is_stale), step):
            score_again(np.array(part))
        by_doubt = np.argsort(np.abs(stored[:, -1] - 0.5))
        for part in batched(by_doubt[~is_stale[by_doubt]], _CHECKED_AT_ONCE):
            if score_again(np.sort(part)) < _SETTLED:
                break
        return stored

    read = [matrices[layer] for layer in model.layers]
    step, done = rows_at_once(read, len(words)), 0
    for part in map_rows(revised, 0, count, rows_at_once(read, 0)):
        scores.matrix.write(done, part)
        done += len(part)
        progress(SCORING, done, count)


def _checksums(snapshot: Snapshot, attribute: Attribute) -> tuple[Ints, Ints]:
    """A checksum of each example, and one of each word's examples together."""
    examples = snapshot.examples.of(attribute.name)
    checksums, by_word = example_checksums(examples), np.zeros(len(attribute.words), np.int64)
    columns = {word: column for column, word in enumerate(attribute.words)}
    np.bitwise_xor.at(by_word, [columns[each.concept.word] for each in examples], checksums)
    return checksums, by_word
