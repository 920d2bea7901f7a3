"""Add likes to one of hundreds of values, without fitting them all again.

The value and its nearest rivals are fitted with the new likes and without them. What its weights
gain there is added to those in the whole model. `revision` says when a whole fit is due. An unlike
takes a whole fit too: its effect among a few values says little of its effect among all.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from comparelearn.engine.concepts.learner_choice import new_learner
from comparelearn.engine.concepts.revision import APPLIED
from comparelearn.engine.concepts.training_data import TrainingData, example_checksums
from comparelearn.learners import Model
from comparelearn.learners.discriminant import Discriminant
from comparelearn.logic import Concept
from comparelearn.store import Attribute, Snapshot
from comparelearn.training.lessons import Lesson

_RIVALS = 31


def adjusted(
    snapshot: Snapshot,
    data: TrainingData,
    attribute: Attribute,
    earlier: Mapping[str, Any],
    changed: Sequence[Concept],
) -> Model | None:
    """None unless the edit has only given one known value more likes: whole, unlabelled images."""
    if len(changed) != 1 or [word for _, word in earlier["concepts"]] != attribute.words:
        return None
    examples = snapshot.examples.of(attribute.name)
    is_old = np.isin(example_checksums(examples), earlier.get(APPLIED, ()))
    rows, is_plain = np.array([(each.row, each.holds and not each.boxes) for each in examples]).T
    is_relabelled = np.isin(rows[~is_old], rows[is_old]).any()
    is_only_added = 0 < is_old.sum() == len(earlier.get(APPLIED, ())) and not is_relabelled
    if not (is_only_added and is_plain[~is_old].all()):
        return None
    model, (value,) = Model.from_tree(dict(earlier)), changed
    if not isinstance(whole := model.learner, Discriminant):
        return None
    few = [replace(attribute, words=whole.nearest_words(value, 1 + _RIVALS))]
    without = np.flatnonzero(~np.isin(data.labelled(few)[0], rows[~is_old]))
    before, after = new_learner(attribute), new_learner(attribute)
    before.learn(Lesson.of(data.examples(few, without)))
    after.learn(Lesson.of(data.examples(few)))
    assert isinstance(before, Discriminant)
    assert isinstance(after, Discriminant)
    return model if whole.take_change(value, before, after) else None
