"""Labelled features to draw lessons from: a data set's training rows, or made-up ones."""

import functools
import zlib
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from benchmarks.labelled import Labelled, Library, Split
from comparelearn.arrays import (
    FINAL,
    MIDDLE,
    REGION_SCALE,
    REGIONS,
    Features,
    Floats,
    Ints,
    unit_rows,
)
from comparelearn.data.labels import Name
from comparelearn.engine.context import Context
from comparelearn.scoring.discriminant.linear import Terms
from comparelearn.scoring.text.names import linear_name
from comparelearn.store import Store
from comparelearn.utils.progress import silent

_STRANGERS, _REGIONS = 60, 6


class World(NamedTuple):
    features: Features
    halves: tuple[Ints, Ints]
    strangers: Ints
    """The rows of images of quite another kind."""
    truth: dict[str, Floats]
    """Word -> 1, 0 or NaN for each row."""
    attributes: dict[str, list[str]]
    read: Callable[[str, Features], Name]
    """Reads a text as a name, in an index."""


def of_data_set(library: Library, name: str) -> World:
    """The halves are those of the scorecard's validation, and the strangers are from other sets."""
    data = Labelled(library, name, validation=True)
    parts = [library.features_of(name, each.paths.tolist()) for each in (data.train, data.test)]
    for other in [each for each in library.names() if each != name] or [name]:
        paths = Split.read(library.source(other) / "train.csv").paths
        parts.append(library.features_of(other, paths[:: 1 + len(paths) // _STRANGERS].tolist()))
    features = {layer: np.concatenate([each[layer] for each in parts]) for layer in parts[0]}
    ends = np.cumsum([len(data.train.paths), len(data.test.paths)])
    first, second, strangers = np.split(np.arange(len(features[FINAL])), ends)
    # A stranger may show a thing, but has none of an attribute's values.
    unknown = np.full(len(strangers), 0 if data.train.attributes else np.nan)
    truth = {w: np.hstack([data.train.truth[w], data.test.truth[w], unknown]) for w in data.words}

    def read(text: str, index: Features) -> Name:
        return linear_name(_context(library).text_reader().phrase(text, index), index)

    return World(features, (first, second), strangers, truth, data.train.attributes, read)


@functools.cache
def _context(library: Library) -> Context:
    """One for all sets, so that the text encoder is loaded once."""
    return Context(Store(library.home / library.features / library.names()[0]), None, None, silent)


def made_up(seed: int) -> World:
    """Each word has a direction in each layer. Everything else is drawn from a wide range, so that
    the calibrator holds for other backbones and images than those at hand."""
    rng = np.random.default_rng([seed, 1])
    count, width = 2 * int(rng.choice([40, 100, 300, 600])), int(rng.choice([24, 48, 96, 192]))
    attributes, shown = (_objects if rng.random() < 0.55 else _scenes)(rng, count)
    shown = np.vstack([shown, np.zeros((_STRANGERS, shown.shape[1]))])
    words = [f"word {number}" for number in range(shown.shape[1])]
    directions = unit_rows(rng.normal(size=(len(words), width)))
    features = {FINAL: _layer(rng, shown, directions)}
    if rng.random() < 0.6:
        features[MIDDLE] = _layer(rng, shown, unit_rows(rng.normal(size=directions.shape)))
    if rng.random() < 0.6:
        places = rng.integers(_REGIONS, size=shown.shape)[:, None] == np.arange(_REGIONS)[:, None]
        in_regions = shown[:, None] * (places | (rng.random() < 0.3))
        own = _layer(rng, in_regions.reshape(-1, len(words)), directions, strangers=0)
        regions = own.reshape(len(shown), _REGIONS, -1) + rng.uniform() * features[FINAL][:, None]
        features[REGIONS] = np.rint(REGION_SCALE * unit_rows(regions)).astype(np.int8)
    truth, roughness = dict(zip(words, shown.T, strict=True)), np.exp(rng.uniform(-1.2, 1.5))

    def read(text: str, index: Features) -> Name:
        own = np.random.default_rng([seed, zlib.crc32(text.encode())])
        direction = roughness * unit_rows(own.normal(size=width))
        direction = unit_rows(direction + (directions[words.index(text)] if text in truth else 0))
        in_region = 0.8 * (REGIONS in index)
        scores = Terms.of_names([Name(direction, in_region * direction, 0)], index)(index)
        share = truth[text].mean() if text in truth else 10 ** own.uniform(-3, -0.3)
        slope = float(own.uniform(0.5, 3) / (scores.std() + 1e-6))
        bias = own.normal(-0.5, 1) - slope * np.quantile(scores, 1 - share)
        return Name(slope * direction, slope * in_region * direction, float(bias))

    first, second, strangers = np.split(np.arange(len(shown)), [count // 2, count])
    named = {f"attribute {n}": words[own] for n, own in enumerate(attributes)}
    return World(features, (first, second), strangers, truth, named, read)


def _objects(rng: np.random.Generator, count: int) -> tuple[list[slice], Floats]:
    """Each image has one value of each attribute. -> their columns, and (images, words)."""
    sizes = rng.choice([2, 2, 3, 3, 4, 6, 12, 30], rng.integers(1, 5)).clip(max=count // 16)
    shares = [rng.dirichlet(np.full(size, rng.choice([2, 50]))) for size in sizes]
    tables = [rng.multinomial(1, each, count) for each in shares]
    return [*map(slice, sizes.cumsum() - sizes, sizes.cumsum())], np.hstack(tables, dtype=float)


def _scenes(rng: np.random.Generator, count: int) -> tuple[list[slice], Floats]:
    shares = np.exp(rng.uniform(np.log(0.02), np.log(rng.uniform(0.1, 0.6)), rng.integers(5, 40)))
    return [], 1.0 * (rng.random((count, len(shares))) < shares)


def _layer(
    rng: np.random.Generator, shown: Floats, directions: Floats, strangers: int = _STRANGERS
) -> Floats:
    """The words' directions at varying strengths, around a centre, with two kinds of noise."""
    (count, words), width = shown.shape, directions.shape[1]
    of_words = rng.lognormal(0, rng.uniform(0, 0.7), words)
    strengths = of_words * rng.lognormal(0, rng.uniform(0, 0.4), shown.shape)
    few = rng.normal(size=(count, 4)) @ unit_rows(rng.normal(size=(4, width)))
    points = (shown * strengths) @ directions + rng.uniform(0, 0.7) * few
    points += np.exp(rng.uniform(-4, -0.5)) * rng.normal(size=points.shape)
    centres = rng.uniform(0, 4) * points.std() * rng.normal(size=(2, width))
    return unit_rows(points + centres[(np.arange(count) >= count - strangers).astype(int)])
