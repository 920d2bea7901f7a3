"""Labelled data sets, whose test images are indexed, to be taught and asked through `Workspace`."""

import csv
import functools
import hashlib
import itertools
import shutil
import tempfile
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import filelock
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from benchmarks.samples import sample_photographs
from comparelearn import Workspace
from comparelearn.arrays import BOXES, REGIONS, Bools, Features, Floats, Ints
from comparelearn.store import Store
from comparelearn.utils.cache import cache_folder
from sola_data import bundle
from sola_data.layout import image_paths

RENDERS = "renders"
Texts: TypeAlias = NDArray[np.str_]

_LEAST_TOGETHER = 13
_PROBES = "astronaut", "chelsea", "page"
"""A square picture, a wide one, and a long one."""


@dataclass(frozen=True)
class Split:
    paths: Texts
    columns: dict[str, Texts]
    """Each has yes and no, or several words. An empty cell is unknown."""

    @classmethod
    def read(cls, table: Path) -> "Split":
        with table.open(newline="") as file:
            (_, *names), *rows = csv.reader(file)
        files, *columns = np.array(rows).T
        paths = np.array([str(table.parent.resolve() / file) for file in files])
        return cls(paths, dict(zip(names, columns, strict=True)))

    def write(self, table: Path) -> Path:
        with table.open("w", newline="") as file:
            rows = zip(self.paths, *self.columns.values(), strict=True)
            csv.writer(file).writerows([["file", *self.columns], *rows])
        return table

    @functools.cached_property
    def attributes(self) -> dict[str, list[str]]:
        """The columns that have several words, with those."""
        words = {name: sorted({*cells.tolist()} - {""}) for name, cells in self.columns.items()}
        return {name: own for name, own in words.items() if not {"yes", "no"}.issuperset(own)}

    @functools.cached_property
    def truth(self) -> dict[str, Floats]:
        """Word -> 1, 0, or NaN where it is unknown."""
        return {
            word: np.where(cells == "", np.nan, cells == ("yes" if word == name else word))
            for name, cells in self.columns.items()
            for word in self.attributes.get(name, [name])
        }

    def take(self, rows: Ints | Bools) -> "Split":
        return Split(self.paths[rows], {name: each[rows] for name, each in self.columns.items()})

    def draw(self, word: str, likes: int, unlikes: int, seed: int) -> tuple[Ints, Ints]:
        """Rows of examples. With the same seed, a larger draw contains a smaller one."""
        rng = np.random.default_rng([seed, zlib.crc32(word.encode())])
        yes, no = (rng.permutation(np.flatnonzero(self.truth[word] == side)) for side in (1, 0))
        return yes[:likes], no[:unlikes]

    def pairs(self, words: Iterable[str]) -> list[tuple[str, str]]:
        """The pairs of these words that enough images show together."""
        return [
            (first, second)
            for first, second in itertools.combinations(words, 2)
            if np.nansum(self.truth[first] * self.truth[second]) >= _LEAST_TOGETHER
        ]


@dataclass(frozen=True)
class Library:
    """The data sets in a folder, and the cache of their embeddings.

    Attributes:
        features: Names the cache. It is a digest of the features of a few sample pictures, so any
            change to the backbone, its precision or the reading of images starts a new one.
    """

    data: Path
    backbone: str | None
    precision: str | None
    home: Path
    features: str

    @classmethod
    def open(
        cls, data: Path, backbone: str | None = None, precision: str | None = None
    ) -> "Library":
        with tempfile.TemporaryDirectory() as scratch:
            probe = Workspace(scratch, backbone=backbone, precision=precision)
            probe.index([path for path in sample_photographs() if path.stem in _PROBES])
            stored = sorted(path.read_bytes() for path in Path(scratch).glob("data/*"))
        features = hashlib.sha256(b"".join(stored)).hexdigest()[:12]
        return cls(
            data.resolve(), backbone, precision, cache_folder().resolve() / "benchmarks", features
        )

    def names(self) -> list[str]:
        tables = sorted(self.data.glob("*/train.csv"))
        return [
            *(each.parent.name for each in tables if each.with_name("test.csv").exists()),
            RENDERS,
        ]

    def source(self, name: str) -> Path:
        """The folder with a set's train.csv and test.csv."""
        is_bundled = name == RENDERS and not (self.data / name).exists()
        return _unpack_renders(self.home / RENDERS) if is_bundled else self.data / name

    def lock(self) -> filelock.BaseFileLock:
        """Hold it to use the cache: a workspace cannot be copied while it is open."""
        return filelock.FileLock(self.home / f"{self.features}.lock")

    def embedded(self, name: str, paths: Sequence[str], shared: Sequence[str] = ()) -> Path:
        """The folder of a workspace that has these images' features, and perhaps others'.

        The `shared` images are embedded once for all the sets that have them.
        """
        if not (folder := self.home / self.features / name).exists() and shared:
            shutil.copytree(self.embedded("shared", shared), folder)
        Workspace(folder, backbone=self.backbone, precision=self.precision).index([*paths, *shared])
        return folder

    def features_of(self, name: str, paths: Sequence[str], with_boxes: bool = False) -> Features:
        with self.lock():
            store = Store(self.embedded(name, paths))
            listed = store.read(lambda now: now.images.listings_at(paths))
            rows = np.array([listed[path].row for path in paths])
            layers = store.read(lambda now: now.images.common_layers())
            layers += [BOXES] * (with_boxes and REGIONS in layers)
            return store.read(lambda now: now.images.features(rows, layers))

    def digits(self, count: int) -> list[str]:
        """Files of MNIST digits, if the data has them."""
        if not (source := self.data / "mnist5k/mnist5k.npz").exists():
            return []
        images = np.load(source)["images"].astype(np.uint8).reshape(-1, 28, 28)
        (folder := self.home / "digits").mkdir(parents=True, exist_ok=True)
        chosen = np.random.default_rng(0).choice(images, min(count, len(images)), replace=False)
        paths = [folder / f"{zlib.crc32(image.tobytes())}.png" for image in chosen]
        for path, image in zip(paths, chosen, strict=True):
            if not path.exists():
                Image.fromarray(image).save(path)
        return [*map(str, paths)]


class Labelled:
    """One data set, with a workspace that has the features of all its images.

    Args:
        validation: Whether half of the training rows stand in for the test rows.
        others: More images to embed, which are not indexed. Other sets have them too.
        derive: Makes yet more from the rows of this set.
    """

    def __init__(
        self,
        library: Library,
        name: str,
        validation: bool = False,
        others: Sequence[str] = (),
        derive: Callable[["Labelled"], list[str]] = lambda _: [],
    ) -> None:
        self.source = source = library.source(name)
        self.train, self.test = Split.read(source / "train.csv"), Split.read(source / "test.csv")
        paths = [*self.train.paths.tolist(), *self.test.paths.tolist()]
        if validation:
            held_out = _half(source, self.train)
            self.train, self.test = self.train.take(~held_out), self.train.take(held_out)
        self.words = [w for w in self.train.truth if _shows(self.train, w) and _shows(self.test, w)]
        paths += derive(self)
        self._scratch = tempfile.TemporaryDirectory()
        own, self._untaught = (Path(self._scratch.name, each) for each in ("own", "untaught"))
        with library.lock():
            self._workspace = Workspace(shutil.copytree(library.embedded(name, paths, others), own))
        # A dropped image keeps its features, so teaching needs no backbone for it.
        self._workspace.drop(Path(paths[0]).anchor)
        self._workspace.index(self.test.paths.tolist())
        shutil.copytree(own, self._untaught)

    def workspace(self) -> Workspace:
        """The same workspace each time, so that it keeps its backbone, but with nothing taught."""
        shutil.rmtree(self._workspace.folder)
        shutil.copytree(self._untaught, self._workspace.folder)
        return self._workspace

    def taught(self, likes: int, unlikes: int, seed: int, names: Mapping[str, str]) -> Workspace:
        """The workspace, with each word taught under its name from one draw of examples."""
        columns = {name: np.full(len(self.train.paths), "", "U3") for name in names.values()}
        for word, name in names.items():
            yes, no = self.train.draw(word, likes, unlikes, seed)
            columns[name][yes], columns[name][no] = "yes", "no"
        is_used = np.any([cells != "" for cells in columns.values()], axis=0)
        return self.taught_table(Split(self.train.paths, columns).take(is_used))

    def taught_table(self, table: Split) -> Workspace:
        workspace = self.workspace()
        shown = {n: c for n, c in table.columns.items() if n in table.attributes or "yes" in c}
        workspace.teach(labels=Split(table.paths, shown).write(workspace.folder / "labels.csv"))
        return workspace


def mean_figures(results: Sequence[Mapping[str, float]]) -> dict[str, float]:
    return {key: float(np.mean([result[key] for result in results])) for key in results[0]}


def report(label: str, figures: Mapping[str, float]) -> None:
    print(f"{label:44}", *(f"{name} {value:.3f} " for name, value in figures.items()), flush=True)


def _shows(split: Split, word: str) -> bool:
    return word in split.truth and bool((split.truth[word] == 1).any())


def _half(source: Path, train: Split) -> Bools:
    """Half of the rows. Where labels.csv has a `group`, such as a camera session, whole groups."""
    rng = np.random.default_rng(0)
    every = Split.read(source / "labels.csv") if (source / "labels.csv").exists() else train
    if "group" not in every.columns:
        return rng.random(len(train.paths)) < 0.5
    group_of = dict(zip(every.paths, every.columns["group"], strict=True))
    groups = [group_of[path] for path in train.paths]
    return np.isin(groups, rng.permutation(np.unique(groups))[::2])


def _unpack_renders(folder: Path) -> Path:
    """The test rows are the withheld pairs of words, and the variations in shade and size."""
    if (folder / "test.csv").exists():
        return folder
    scenes = bundle.bundled_scenes()
    bundle.unpack(folder)
    paths = np.array([image_paths(scene, "webp")[0] for scene in scenes])
    words = np.array([scene.words for scene in scenes]).T
    every = Split(paths, dict(zip(("color", "material", "shape"), words, strict=True)))
    is_test = np.array([s.is_novel for s in scenes]) | ~np.char.startswith(paths, "train/")
    every.take(~is_test).write(folder / "train.csv")
    every.take(is_test).write(folder / "test.csv")
    return folder
