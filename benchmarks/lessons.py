"""Random lessons that look like what people do, made from the features of training rows.

The calibrator is fitted on them. When a case fails, add it here, and to the scorecard.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

import numpy as np

from benchmarks.worlds import World
from comparelearn.arrays import (
    FINAL,
    REGION_SCALE,
    REGIONS,
    Features,
    Floats,
    Ints,
    take,
    unit_rows,
)
from comparelearn.data.labels import Examples, Labels, Name
from comparelearn.logic import NO, UNKNOWN, YES, Concept, Vocabulary
from comparelearn.scoring.discriminant.linear import Terms
from comparelearn.scoring.shared_work import SharedFeatures

MOST_ASKED = 640

_MEANINGLESS = "c1", "c7", "wanted", "mine", "good", "type b", "keep", "defect"
_INDEXES = {
    **{"whole": 30, "a sample": 12, "small": 6, "tiny": 4, "none": 5, "with strangers": 9},
    **{"lacking the word": 7, "mostly the word": 4, "final layer": 7, "other half": 16},
}
"""Each with how often it comes up."""
_TINY, _UNINDEXED, _WEIGHT_OF_A_STRANGER = 9, 24, 4.0
_WEIGHT_OF_UNSAMPLED = 0.15
"""The true images of a word that a large index's sample lacks are rarer than they are in a set."""
_OTHER_SOURCE = {"best hits": 0, "marks": 0, "one kind": 0.15}
"""How often a kind of lesson has examples from another source, if not three times in ten."""
_Item = TypeVar("_Item")


class Lesson(NamedTuple):
    kind: str
    examples: Examples
    searched: Features
    truth: Floats
    """(searched images, words)"""
    weights: Floats
    """The same shape, and 0 where the truth is unknown or the image is an example."""


@dataclass
class Index:
    """Rows of a `World`. Examples come from the `pool`, and a fit sees the `sample`."""

    kind: str
    pool: Ints
    searched: Ints
    sample: Ints
    asked: Ints
    """The searched rows, and some strangers that are not indexed. `features` are theirs."""
    words: list[str]
    features: Features
    collection: Features | None
    names: dict[str, Name] = field(default_factory=dict)


class Lessons:
    """Draws them from one world."""

    def __init__(self, world: World) -> None:
        self.world, self.points = world, unit_rows(world.features[FINAL])
        self.index = functools.cache(self._index)

    def lesson(self, seed: int) -> Lesson:
        rng = np.random.default_rng(seed)
        while True:
            drawing = _Drawing(self, self.index(_pick(rng, _INDEXES)), rng)
            subjects = {drawing.of_one_word: 60, drawing.of_values: 20, drawing.of_one_kind: 30}
            if lesson := _pick(rng, subjects)():
                return lesson

    def name(self, index: Index, text: str) -> Name:
        """A tiny index takes its names from the whole one, as its examples would give them."""
        index = index if len(index.sample) > _TINY else self.index("whole")
        if text not in index.names:
            assert index.collection is not None
            index.names[text] = self.world.read(text, index.collection)
        return index.names[text]

    def _index(self, kind: str) -> Index:
        (every, halves, strangers, truth, *_), number = self.world, [*_INDEXES].index(kind)
        rng, words = np.random.default_rng(number), [*truth]
        pool, searched = halves[:: 1 if number % 2 == 0 else -1]
        sample = searched = rng.permutation(searched)[: MOST_ASKED - _UNINDEXED]
        sizes = {"a sample": len(searched) // 2, "small": 40, "tiny": _TINY, "none": 0}
        by_share = sorted(words, key=lambda word: np.nanmean(truth[word][searched]))
        unindexed, indexed = np.split(rng.permutation(strangers), [_UNINDEXED])
        if kind == "with strangers":
            mixed = rng.permutation(np.append(searched, indexed[: len(searched) // 2]))
            sample = searched = mixed[: MOST_ASKED - _UNINDEXED]
        elif kind == "lacking the word":
            words = by_share[: len(words) // 2 + 1 : 3]
            sample = searched[~np.any([truth[word][searched] == 1 for word in words], axis=0)]
        elif kind == "mostly the word":
            shows = truth[(words := by_share[-1:])[0]][searched] == 1
            sample = searched = searched[shows | (rng.random(len(shows)) < shows.mean() / 2)]
        layers = {FINAL: every[FINAL]} if kind == "final layer" else every
        sample, asked = sample[: sizes.get(kind)], np.append(searched, unindexed)
        collection = SharedFeatures(take(layers, sample)) if len(sample) else None
        return Index(kind, pool, searched, sample, asked, words, take(layers, asked), collection)


class _Drawing:
    """Draws one lesson, or None if the rows do not allow what it tried."""

    def __init__(self, lessons: Lessons, index: Index, rng: np.random.Generator) -> None:
        self.lessons, self.world, self.index, self.rng = lessons, lessons.world, index, rng
        namings = {"own": 62, "meaningless": 15, "misleading": 8, "opposite": 4, "no": 11}
        self.naming = _pick(rng, namings)

    def of_one_word(self) -> Lesson | None:
        world, rng, word = self.world, self.rng, str(self.rng.choice(self.index.words))
        truth = world.truth[word]
        if len(world.attributes) > 1 and rng.random() < 0.3:
            truth, self.naming = self._shared_by_a_row(int(rng.integers(2, 8))), "meaningless"
        likes = int(rng.choice([1, 1, 2, 3, 5, 5, 5, 10, 10, 10, 20, 50]))
        unlikes = int(rng.choice([0, 0, 0, 0, 1, 3, likes, likes, likes, likes, 20, 96]))
        ways: dict[Callable[..., Ints], int] = {
            **{self._random: 40, self._some_looks: 20, self._one_session: 8, self._near_misses: 6},
            **{self._best_hits: 12, self._marks: 16, self._table: 6},
        }
        way = _pick(rng, ways)
        kind = way.__name__.strip("_").replace("_", " ")
        return self._yes_or_no(kind, way(word, truth, likes, unlikes), word, truth)

    def of_one_kind(self) -> Lesson | None:
        """A few likes or marks of something rare that has no name, such as one product."""
        if len(self.world.attributes) < 2 or self.index.words != [*self.world.truth]:
            return None
        truth, self.naming = self._shared_by_a_row(), _pick(self.rng, {"meaningless": 3, "no": 1})
        if self.rng.random() < 0.25:
            return self._yes_or_no("marks", self._marks("it", truth), "it", truth)
        rows = self._random("it", truth, int(self.rng.choice([3, 4, 5, 5, 6, 10])), 0)
        return self._yes_or_no("one kind", rows, "it", truth)

    def of_values(self) -> Lesson | None:
        """All of an attribute's values or only some, or some things as if they were values."""
        world, rng = self.world, self.rng
        groups = [*world.attributes.values()] or [[*world.truth]]
        words = [w for w in groups[rng.integers(len(groups))] if w in world.truth]
        if not world.attributes or rng.random() < 0.4:
            words = rng.permutation(words)[: rng.integers(2, 5)].tolist()
        truth = np.array([world.truth[word] for word in words]).T
        pool = rng.permutation(self.index.pool)
        sizes = np.full(len(words) + 1, rng.choice([1, 3, 5, 8, 10, 20, 20, 50, 200]))
        if rng.random() < 0.2:
            sizes = rng.choice([2, 5, 20, 96], len(sizes))
        counts = truth[pool].sum(axis=1)
        sides = [*((truth[pool] == 1).T & (counts == 1)), (counts == 0) & (rng.random() < 0.25)]
        rows = np.concatenate([pool[side][:size] for side, size in zip(sides, sizes, strict=True)])
        labels = np.where(truth[rows] == 1, YES, NO)
        if rng.random() < 0.5:  # As after clicks, an unlike is one of a single value.
            labels[(labels == NO).all(axis=1), 1:] = UNKNOWN
        return self._lesson("values", rows, labels, dict(zip(words, truth.T, strict=True)))

    def _shared_by_a_row(self, most_words: int | None = None) -> Floats:
        """Whether each image has all the words of a random one, or this many of them."""
        row = self.rng.choice(self.index.pool)
        shown = [each for each in self.world.truth.values() if each[row] == 1]
        return np.asarray(np.prod(self.rng.permutation(shown)[:most_words], axis=0))

    def _random(self, _: str, truth: Floats, likes: int, unlikes: int) -> Ints:
        return _first(self.rng.permutation(self.index.pool), truth, likes, unlikes)

    def _table(self, *_: object) -> Ints:
        return self.rng.permutation(self.index.pool)[: self.rng.choice([60, 200, 700])]

    def _some_looks(self, word: str, truth: Floats, likes: int, unlikes: int) -> Ints:
        """The likes lack a look that the word has in the index, as with a variety of a fruit."""
        if self.naming != "own":
            return self._random(word, truth, likes, unlikes)
        pool, points = self.rng.permutation(self.index.pool), self.lessons.points
        searched = self.index.searched[truth[self.index.searched] == 1]
        if len(shown := pool[truth[pool] == 1]) and len(searched):
            lacking = points[self.rng.choice(searched)] - points[shown].mean(axis=0)
            count = int(len(shown) * self.rng.uniform(0.3, 0.7))
            pool = pool[~np.isin(pool, shown[np.argsort(-points[shown] @ lacking)[:count]])]
        return _first(pool, truth, likes, unlikes)

    def _one_session(self, word: str, truth: Floats, likes: int, unlikes: int) -> Ints:
        """The images that are most like one of the likes. Only a name says that more is meant."""
        if self.naming != "own":
            return self._random(word, truth, likes, unlikes)
        first, pool = self._random(word, truth, 1, 0), self.index.pool
        nearness = self.lessons.points[pool] @ self.lessons.points[first].sum(axis=0)
        return _first(pool[np.argsort(-nearness)], truth, likes, unlikes)

    def _near_misses(self, word: str, truth: Floats, likes: int, unlikes: int) -> Ints:
        liked, pool = self._random(word, truth, likes, 0), self.index.pool
        ranked = pool[np.argsort(-self._guess(word, liked, pool))]
        return np.append(liked, _first(ranked, truth, 0, max(unlikes, 3)))

    def _best_hits(self, word: str, truth: Floats, *_: int) -> Ints:
        """The app's first round. A large index has better hits than its sample."""
        rows = self.index.pool if self.rng.random() < 0.4 else self.index.searched
        first = self._random(word, truth, int(self.naming != "own"), 0)
        return np.union1d(first, rows[np.argsort(-self._guess(word, first, rows))[:8]])

    def _marks(self, word: str, truth: Floats, *_: int) -> Ints:
        """Further rounds, on the images near a rough model's threshold."""
        marked, rows = self._best_hits(word, truth), self.index.searched
        for _round in range(self.rng.integers(1, 5)):
            if not len(rest := np.setdiff1d(rows, marked)):
                break
            guess = self._guess(word, marked[truth[marked] == 1], rest)
            guess += 0.3 * self.rng.normal(size=len(rest)) + 0.3 * np.nan_to_num(truth[rest])
            aim = np.nansum(truth[rest]) * self.rng.uniform(0.5, 1.6)
            nearest = np.argsort(np.abs(np.arange(len(rest)) - aim))[:8]
            marked = np.append(marked, rest[np.argsort(-guess)[nearest]])
        return marked

    def _guess(self, word: str, likes: Ints, rows: Ints) -> Floats:
        """A rough ranking by the name and the likes, in standard deviations."""
        points = self.lessons.points
        centre = points[self.index.searched].mean(axis=0)
        parts = [(points[rows] - centre) @ (points[likes] - centre).sum(axis=0)]
        if self.naming == "own":
            terms = Terms.of_names([self.lessons.name(self.index, word)], self.world.features)
            parts.append(2 * terms(take(self.world.features, rows))[:, 0])
        return np.asarray(sum(each / (each.std() + 1e-9) for each in parts) / len(parts))

    def _yes_or_no(self, kind: str, rows: Ints, word: str, truth: Floats) -> Lesson | None:
        rows = rows[~np.isnan(truth[rows])]
        labels = np.where(truth[rows] == 1, YES, NO)[:, np.newaxis]
        return self._lesson(kind, rows, labels, {word: truth})

    def _lesson(
        self, kind: str, rows: Ints, labels: Ints, truths: dict[str, Floats]
    ) -> Lesson | None:
        world, index, rng = self.world, self.index, self.rng
        truth = np.array([*truths.values()]).T[index.asked]
        weights = ~np.isnan(truth) & ~np.isin(index.asked, rows)[:, np.newaxis]
        is_comparable = len(index.sample) or (labels == NO).any()
        shown = (labels == YES).any(axis=0).all() and (weights & (truth == 1)).any()
        if not (shown and is_comparable) or (len(truths) < 2 and kind == "values"):
            return None
        place_of = {row: place for place, row in enumerate(index.sample)}
        places = np.array([place_of.get(row, -1) for row in rows])
        features = take({layer: world.features[layer] for layer in index.features}, rows)
        if rng.random() < _OTHER_SOURCE.get(kind, 0.3):
            moved = (labels == YES).any(axis=1) | (rng.random() < 0.7)
            features, kind = self._from_another_source(features, moved), f"{kind}, other source"
        if len(rows) <= 20 and rng.random() < 0.12:
            again = np.repeat(np.arange(len(rows)), rng.choice([2, 2, 10], len(rows)))
            features, kind = self._in_bursts(take(features, again)), "bursts"
            labels, places = labels[again], np.full(len(again), -1)
        vocabulary = Vocabulary(Concept("attribute", word) for word in truths)
        examples = Examples(
            features, Labels(vocabulary, labels), index.collection, places, self._names(vocabulary)
        )
        is_stranger = np.isin(index.asked, world.strangers)
        weights = weights * np.where(is_stranger, _WEIGHT_OF_A_STRANGER, 1)[:, np.newaxis]
        if index.kind == "lacking the word":
            weights = weights * np.where(truth == 1, _WEIGHT_OF_UNSAMPLED, 1)
        return Lesson(
            kind, examples, index.features, np.nan_to_num(truth), weights.astype(np.float32)
        )

    def _names(self, vocabulary: Vocabulary) -> dict[Concept, Name] | None:
        if self.naming == "no":
            return None
        others = _MEANINGLESS if self.naming == "meaningless" else [*self.world.truth]
        is_own = self.naming in ("own", "opposite")
        texts = (each.word if is_own else str(self.rng.choice(others)) for each in vocabulary)
        names = [self.lessons.name(self.index, text) for text in texts]
        if self.naming == "opposite":  # As when "clean" is taught from what is not.
            names = [Name(-whole, -region, -bias) for whole, region, bias in names]
        return dict(zip(vocabulary, names, strict=True))

    def _from_another_source(self, features: Features, moved: np.ndarray) -> Features:
        """One shift for all: partly towards a stranger, and partly as the set itself varies.

        A poorer camera also shows less of what sets an image apart.
        """
        own, rng = self.rng.choice(self.index.pool, 16), self.rng
        if rng.random() < 0.4:
            features = self._faded(features, moved * rng.uniform(0.2, 0.7))
        rows = np.append(own, rng.choice(self.world.strangers))
        mixture = np.append(rng.normal(size=len(own)) / 4, rng.uniform(0, 1))
        return self._shifted(features, rows, np.outer(moved, mixture), rng.uniform(0.25, 1.3))

    def _faded(self, features: Features, shares: Floats) -> Features:
        """Move each image this share of the way to the set's mean."""
        faded = {}
        for layer, values in features.items():
            mean = unit_rows(self.world.features[layer][self.index.pool[:64]]).mean(axis=0)
            share = shares.reshape(-1, *[1] * (values.ndim - 1)).astype(np.float32)
            faded[layer] = (1 - share) * unit_rows(values) + share * mean
        return faded

    def _in_bursts(self, features: Features) -> Features:
        rows = self.rng.choice(self.index.pool, 32)
        mixtures = self.rng.normal(size=(len(features[FINAL]), len(rows)))
        return self._shifted(features, rows, mixtures, self.rng.uniform(0.15, 0.55))

    def _shifted(self, features: Features, rows: Ints, mixtures: Floats, size: float) -> Features:
        """Add mixtures of these rows, of a length that is `size` times the set's own spread."""
        shifted = {}
        for layer, values in features.items():
            source = self.world.features[FINAL if layer == REGIONS else layer]
            own = unit_rows(source[self.index.pool[:64]])
            shifts = unit_rows(mixtures @ (unit_rows(source[rows]) - own.mean(axis=0)))
            shifts *= size * np.sqrt(own.var(axis=0).sum())
            shifted[layer] = unit_rows(
                unit_rows(values) + shifts.reshape(len(values), *[1] * (values.ndim - 2), -1)
            )
        if REGIONS in shifted:
            shifted[REGIONS] = np.rint(REGION_SCALE * shifted[REGIONS]).astype(np.int8)
        return shifted


def _first(rows: Ints, truth: Floats, likes: int, unlikes: int) -> Ints:
    return np.append(rows[truth[rows] == 1][:likes], rows[truth[rows] == 0][:unlikes])


def _pick(rng: np.random.Generator, weights: dict[_Item, int]) -> _Item:
    shares = np.array([*weights.values()])
    return [*weights][rng.choice(len(shares), p=shares / shares.sum())]
