"""Read the concepts' names as text, or take them from the concept files that have kept them."""

import logging
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from comparelearn.arrays import FINAL, REGIONS, Features, Ints
from comparelearn.data.labels import Examples, Name
from comparelearn.engine.context import Context
from comparelearn.logic import Concept, Vocabulary
from comparelearn.scoring.shared_work import SharedFeatures
from comparelearn.scoring.text.names import linear_name
from comparelearn.scoring.text.phrases import SAMPLE_SIZE
from comparelearn.store import Snapshot
from comparelearn.utils.cache import digest
from comparelearn.utils.parallel import batched

_LOG = logging.getLogger(__name__)
_NAMES, _NAMES_AT_ONCE = "names", 64
_FEWEST_IMAGES = 32
"""In a smaller index, a name is fitted on the examples too."""
_OLD_SLOPE, _OLD_REGION_WEIGHT, _OLD_BIAS = 15.3, 0.8, -4.15
"""Concept files of format 2 have a direction for each name, which these made log-odds."""


class Names:
    """Serves one transaction. A name depends on the index, as the same free text does."""

    def __init__(self, context: Context, snapshot: Snapshot, layers: Sequence[str]) -> None:
        self._context, self._snapshot = context, snapshot
        self._layers = [layer for layer in layers if layer in (FINAL, REGIONS)]
        self._current: dict[str, Name] = {}
        self._outdated: dict[str, Name] = {}
        self._has_warned = False

    def take_from(self, tree: Mapping[str, Any], of_any_index: bool = False) -> None:
        """By default, those of another index serve only if no text encoder can read them again."""
        if (saved := tree.get(_NAMES)) is None:
            return
        if isinstance(saved, np.ndarray):
            whole = _OLD_SLOPE * saved
            parts = whole, _OLD_REGION_WEIGHT * whole, np.full(len(whole), _OLD_BIAS)
            saved = {"index": None, "parts": parts}
        known = self._current if of_any_index or saved["index"] == self._index else self._outdated
        words = (word for _, word in tree["concepts"])
        known.update(zip(words, map(Name, *saved["parts"]), strict=True))

    def to_tree(self, examples: Examples) -> dict[str, Any]:
        """What a concept file keeps, so that the next example needs no text encoder."""
        if not examples.names:
            return {}
        names = [examples.names[each] for each in examples.labels.vocabulary]
        is_current = all(each.word in self._current for each in examples.labels.vocabulary)
        parts = [*map(np.array, zip(*names, strict=True))]
        return {_NAMES: {"index": self._index if is_current else None, "parts": parts}}

    def of(self, vocabulary: Vocabulary, examples: Features) -> dict[Concept, Name] | None:
        """None unless all of them can be had."""
        known = self._outdated | self._current
        new = [each.word for each in vocabulary if each.word not in self._current]
        if new and self._context.has_text_encoder():
            known |= self._read(new, examples)
        elif not known.keys() >= {*new}:
            self._warn()
            return None
        return {concept: known[concept.word] for concept in vocabulary}

    def _read(self, words: Sequence[str], examples: Features) -> dict[str, Name]:
        reader, sample, found = self._context.text_reader(), self._sample, dict[str, Name]()
        if len(self._rows) < _FEWEST_IMAGES:
            sample = SharedFeatures(
                {n: np.concatenate([each, examples[n][:SAMPLE_SIZE]]) for n, each in sample.items()}
            )
        for part in batched(words, _NAMES_AT_ONCE):
            reader.read_ahead(part)
            found |= {word: linear_name(reader.phrase(word, sample), sample) for word in part}
            if len(words) > _NAMES_AT_ONCE:
                self._context.progress("Reading the names", len(found), len(words))
        if sample is self._sample:
            self._current |= found
        return found

    @cached_property
    def _rows(self) -> Ints:
        return self._snapshot.images.sample(SAMPLE_SIZE)

    @cached_property
    def _sample(self) -> Features:
        return SharedFeatures(self._snapshot.images.features(self._rows, self._layers))

    @cached_property
    def _index(self) -> str:
        """Changes with the sample's features, and so with the backbone too."""
        return digest(self._layers, self._sample[FINAL])

    def _warn(self) -> None:
        if self._has_warned:
            return
        self._has_warned = True
        _LOG.warning(
            "The backbone %s is not on this machine, so the concepts are learned from their "
            "examples alone, without their names.",
            self._context.name(),
        )
