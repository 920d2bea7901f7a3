"""Make large indexes from a few thousand photographs, by blending their stored features.

A made-up image has some regions of one photograph and the rest of another, and a blend of their
whole-image layers. Differences between random photographs are added as noise. So the vectors vary
as real ones do, and the images have no files.
"""

import csv
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.labelled import Library, Split
from comparelearn.arrays import BOXES, FINAL, MIDDLE, REGIONS, Features, cosines, unit_rows
from comparelearn.engine.context import Context
from comparelearn.engine.index.update_codes import update_codes
from comparelearn.store import Listing, Store
from comparelearn.store.images import digest_of_vector
from comparelearn.utils.progress import silent
from sola_data.vocabulary import ATTRIBUTES

_DATA_SETS = ("voc", "grocery", "trashnet")
_ROWS_AT_ONCE, _PARTS_A_COMMIT, _NOISES = 8192, 16, 32_768
_NOISE = 0.4
"""Times the difference between two photographs."""


def image_path(folder: Path, number: int) -> str:
    return str(folder / "images" / f"{number:07}.jpg")


class MadeUp:
    """The same sequence of images for any size of index.

    Args:
        data: Holds voc/, grocery/ and trashnet/.
        folder: Where the images are said to be.
    """

    def __init__(self, data: Path, folder: Path, backbone: str | None) -> None:
        self._folder = folder
        library = Library.open(data, backbone)
        parts = []
        for name in _DATA_SETS:
            tables = (Split.read(data / name / table) for table in ("train.csv", "test.csv"))
            paths = [path for each in tables for path in each.paths.tolist()]
            parts.append(library.features_of(name, paths, with_boxes=True))
        self._real: Features = {n: np.concatenate([each[n] for each in parts]) for n in parts[0]}
        with library.lock():
            store = Store(library.home / library.features / _DATA_SETS[0])
            record = store.read(lambda now: now.images.backbone())
        assert record is not None
        self._backbone, rng = record, np.random.default_rng(0)
        self._real = {**self._real, **{n: unit_rows(self._real[n]) for n in (FINAL, MIDDLE)}}
        self._noises = {}
        for layer in (FINAL, MIDDLE, REGIONS):
            vectors = self._real[layer].reshape(-1, self._real[layer].shape[-1])
            first, second = vectors[rng.integers(len(vectors), size=(2, _NOISES))]
            self._noises[layer] = (_NOISE * (first.astype(np.float32) - second)).astype(first.dtype)

    def fill(self, workspace: Path, count: int) -> None:
        """Store images with all their layers, as if `index` had embedded them."""
        store, parts = Store(workspace), self._parts(count, [*self._real])
        for _ in range(0, count, _ROWS_AT_ONCE * _PARTS_A_COMMIT):
            with store.write() as now:
                now.images.set_backbone(self._backbone)
                for part in itertools.islice(parts, _PARTS_A_COMMIT):
                    rows = range(len(now.images), len(now.images) + len(part[FINAL]))
                    now.images.append([*map(digest_of_vector, part[FINAL])], part)
                    now.images.put_listings(
                        Listing(image_path(self._folder, row), None, row) for row in rows
                    )
        update_codes(Context(store, None, None, silent))

    def save_embeddings(self, target: Path, count: int) -> None:
        """Write the images' final layer as a file for `index --embeddings`."""
        vectors = np.vstack([part[FINAL].astype("f2") for part in self._parts(count, [FINAL])])
        np.savez(
            target,
            paths=self._paths(range(count)),
            embeddings=vectors,
            backbone=self._backbone.name,
        )

    def yes_or_no_table(self, target: Path, concepts: int, rows: int) -> None:
        """Each concept holds of the tenth of the images that are nearest to some photograph."""
        nearness = self._nearness(rows, concepts, seed=1)
        cells = np.where(nearness > np.quantile(nearness, 0.9, axis=0), "yes", "no")
        columns = {f"thing{number}": column for number, column in enumerate(cells.T)}
        self._table(target, range(rows), columns)

    def words_table(self, target: Path, rows: int) -> None:
        """Each word stands for a photograph, and an image has the nearest of each attribute."""
        columns = {
            name: np.array(words)[self._nearness(rows, len(words), seed).argmax(axis=1)]
            for seed, (name, words) in enumerate(ATTRIBUTES.items())
        }
        self._table(target, range(rows), columns)

    def values_table(self, target: Path, values: int, each: int, among: int) -> None:
        """One attribute, `kind`. A value's examples are the images nearest to some photograph."""
        nearness, rows = self._nearness(among, values, seed=2).T.copy(), list[int]()
        for own in nearness:
            own[rows] = -np.inf
            rows += np.argpartition(own, -each)[-each:].tolist()
        column = [f"kind{number // each}" for number in range(len(rows))]
        self._table(target, rows, {"kind": column})

    def _nearness(self, images: int, photographs: int, seed: int) -> np.ndarray:
        real = self._real[FINAL]
        chosen = np.random.default_rng(seed).choice(real, photographs, replace=False)
        vectors = np.vstack([part[FINAL] for part in self._parts(images, [FINAL])])
        return cosines(vectors - real.mean(axis=0), chosen - real.mean(axis=0))

    def _table(
        self, target: Path, rows: Sequence[int], columns: Mapping[str, Iterable[str]]
    ) -> None:
        cells = zip(self._paths(rows), *columns.values(), strict=True)
        with target.open("w", newline="") as file:
            csv.writer(file).writerows([["file", *columns], *cells])

    def _paths(self, rows: Sequence[int]) -> list[str]:
        return [image_path(self._folder, row) for row in rows]

    def _parts(self, count: int, layers: Sequence[str]) -> Iterator[Features]:
        for start in range(0, count, _ROWS_AT_ONCE):
            yield {layer: self._blend(start, layer)[: count - start] for layer in layers}

    def _blend(self, seed: int, layer: str) -> Any:
        rng, real = np.random.default_rng(seed), self._real[layer]
        first, second = rng.integers(len(real), size=(2, _ROWS_AT_ONCE, 1))
        share = rng.uniform(0.5, 1, (_ROWS_AT_ONCE, 1)).astype(np.float32)
        if layer in (FINAL, MIDDLE):
            noise = self._noises[layer][rng.integers(_NOISES, size=_ROWS_AT_ONCE)]
            return share * real[first[:, 0]] + (1 - share) * real[second[:, 0]] + noise
        places = np.arange(real.shape[1])
        mixed = real[np.where(rng.random((len(share), len(places))) < share, first, second), places]
        if layer == BOXES:
            return mixed
        noise = self._noises[layer][rng.integers(_NOISES, size=mixed.shape[:2])]
        return np.add(mixed, noise, dtype=np.int16).clip(-127, 127).astype(np.int8)
