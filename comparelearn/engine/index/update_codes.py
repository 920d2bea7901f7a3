"""Keep the compact codes of a large index up to date. A search scans them before any features."""

import numpy as np

from comparelearn.arrays import FINAL, REGION_SCALE, REGIONS, Floats, Ints, unit_rows
from comparelearn.engine.context import Context
from comparelearn.scoring.codebooks import Codebook
from comparelearn.store import Snapshot
from comparelearn.store.matrix import Matrix
from comparelearn.utils.parallel import map_rows
from comparelearn.utils.progress import Progress

FEWEST_IMAGES = 65_536
"""A smaller index is scanned exactly in about the same time."""

_BITS_A_NUMBER = {FINAL: 1.0, REGIONS: 0.5}
"""Regions are many, and half of their principal axes hold nineteen twentieths of their variance."""
_GROWTH = 2
"""A codebook is fitted again once the index is this many times as large."""
_SAMPLE_VECTORS, _VECTORS_AT_ONCE = 16_384, 8192


def update_codes(context: Context) -> None:
    """Give every image its codes, if the index is large enough."""

    def write(snapshot: Snapshot) -> None:
        for layer in _behind(snapshot):
            _encode(snapshot, layer, context.progress)

    if context.store.read(_behind):
        context.store.update(write)


def remake_codes(context: Context, file: str) -> str:
    """Replace a damaged file of codes, and say how."""
    context.store.update(lambda snapshot: snapshot.codes.remove(file))
    update_codes(context)
    return "The codes that speed up a search were made again from the features."


def _behind(snapshot: Snapshot) -> list[str]:
    """The layers in which some images lack a code."""
    count, matrices = len(snapshot.images), snapshot.images.matrices()
    layers = snapshot.images.common_layers() if count >= FEWEST_IMAGES else []
    codes = {name: snapshot.codes.of(matrices[name]) for name in layers if name in _BITS_A_NUMBER}
    return [name for name, each in codes.items() if not each or each.rows < count]


def _encode(snapshot: Snapshot, layer: str, progress: Progress) -> None:
    count, source = len(snapshot.images), snapshot.images.matrices()[layer]
    vectors = source.regions or 1
    codes = snapshot.codes.of(source)
    if not codes or count >= _GROWTH * codes.fitted_on:
        rows = np.unique(np.linspace(0, count - 1, _SAMPLE_VECTORS // vectors, dtype=np.intp))
        bits = 8 * max(1, round(source.width * _BITS_A_NUMBER[layer] / 8))
        fitted = Codebook.fit(_vectors(source, rows).reshape(-1, source.width), bits)
        snapshot.codes.start(source, fitted.vectors, fitted.code_bytes, count)
        codes = snapshot.codes.of(source)
    assert codes is not None
    codebook, done = Codebook(codes.codebook), codes.rows
    step = 1 + _VECTORS_AT_ONCE // vectors
    for part in map_rows(lambda rows: codebook.encode(_vectors(source, rows)), done, count, step):
        codes.matrix.write(done, part)
        done += len(part)
        progress(f"Compacting the layer {layer}", done, count)
    snapshot.codes.set_rows(source, count)


def _vectors(source: Matrix, rows: Ints | slice) -> Floats:
    """The vectors as a search scores them."""
    stored = source.read(rows)
    return stored / np.float32(REGION_SCALE) if source.regions else unit_rows(stored)
