"""Export the index as an .npz file, and take ready embeddings from one."""

import contextlib
import hashlib
import os
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from comparelearn import backbones
from comparelearn.arrays import FINAL, Floats
from comparelearn.data import folders
from comparelearn.errors import BackboneError, ComparelearnError
from comparelearn.jobs.binding import Binding
from comparelearn.results import IndexReport, Skipped
from comparelearn.saving import check_target, replacing
from comparelearn.store import Listing, Snapshot, Stamp

_ROWS_AT_ONCE = 16_384


@dataclass(frozen=True)
class Embeddings:
    source: Path
    paths: list[str]
    vectors: Floats
    backbone: str | None


def export(binding: Binding, target: Path) -> int:
    """Returns the number of images. The vectors stream through, so memory stays small."""
    check_target(target, "an earlier export", _is_export(target))

    def write(snapshot: Snapshot) -> int:
        listings, backbone = list(snapshot.images.listings()), snapshot.images.backbone()
        if not listings or not backbone:
            raise ComparelearnError(f"No image is indexed in {binding.store.folder}.")
        rows = np.array([listing.row for listing in listings])
        width = snapshot.images.features(rows[:1], [FINAL])[FINAL].shape[1]
        with replacing(target) as file:
            np.savez(file, paths=[listing.path for listing in listings], backbone=backbone.name)
            with (
                zipfile.ZipFile(file, "a") as archive,
                archive.open("embeddings.npy", "w", force_zip64=True) as member,
            ):
                header = {"descr": "<f4", "fortran_order": False, "shape": (len(rows), width)}
                np.lib.format.write_array_header_1_0(member, header)
                for part in np.array_split(rows, 1 + len(rows) // _ROWS_AT_ONCE):
                    member.write(snapshot.images.features(part, [FINAL])[FINAL].tobytes())
        return len(rows)

    return binding.store.read(write)


def _is_export(path: Path) -> bool:
    """Workbooks and people's archives are zip files too."""
    with contextlib.suppress(zipfile.BadZipFile):
        if path.is_file():
            with zipfile.ZipFile(path) as archive:
                return set(archive.namelist()) == {"paths.npy", "embeddings.npy", "backbone.npy"}
    return False


def read_embeddings(source: Path) -> Embeddings:
    if not zipfile.is_zipfile(source):
        problem = "is not an .npz file" if source.exists() else "does not exist"
        raise ComparelearnError(f"{source} {problem}.")
    try:
        with np.load(source, allow_pickle=False) as file:
            if absent := {"paths", "embeddings"}.difference(file):
                raise ComparelearnError(f"{source} has no array named {min(absent)!r}.")
            paths, vectors = file["paths"], file["embeddings"]
            backbone = os.fsdecode(file["backbone"].item()) if "backbone" in file else None
    except (ValueError, TypeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise ComparelearnError(
            f"Cannot read {source}: {error}. It must hold plain arrays of strings and numbers; "
            "save paths with np.array(paths, dtype=str)."
        ) from error
    is_table = paths.ndim == 1 and vectors.ndim == 2 and len(paths) == len(vectors)
    if not is_table or paths.dtype.kind not in "US" or vectors.dtype.kind not in "fiu":
        raise ComparelearnError(
            f"{source} must have one path (a string) for each row of numbers, but `paths` is "
            f"{paths.dtype} {paths.shape} and `embeddings` is {vectors.dtype} {vectors.shape}."
        )
    return Embeddings(source, _absolute(source.parent, paths.tolist()), vectors, backbone)


def import_embeddings(binding: Binding, source: Path) -> IndexReport:
    ready = read_embeddings(source)
    from comparelearn.jobs.fitting import refit
    from comparelearn.jobs.scoring import Scorer

    name = binding.name()
    width = binding.store.read(_stored_width) or backbones.embedding_width(name)
    if ready.vectors.shape[1] != width:
        raise BackboneError(
            f"The embeddings in {ready.source} have {ready.vectors.shape[1]} numbers each, but "
            f"those of {name} have {width}. Name their backbone with --backbone."
        )
    scorer, embedded = Scorer(), 0
    skipped: list[Skipped] = []
    for start in range(0, len(ready.paths), _ROWS_AT_ONCE):
        with np.errstate(over="ignore"):
            vectors = ready.vectors[start : start + _ROWS_AT_ONCE].astype("<f2")
        paths = np.array(ready.paths[start : start + _ROWS_AT_ONCE], dtype=object)
        usable = np.isfinite(vectors).all(axis=1) & vectors.any(axis=1)
        reason = "its embedding is all zeros, or not finite in half precision"
        skipped += [Skipped(Path(path), reason) for path in paths[~usable]]
        with binding.store.write() as snapshot:
            binding.record(snapshot, name)
            changed = {
                path: (hashlib.sha256(vector.tobytes()).digest(), vector)
                for path, vector in zip(paths[usable], vectors[usable], strict=True)
                if not _is_stored(snapshot, path, vector)
            }
            new = {d: v for d, v in changed.values() if snapshot.images.row_of(d) is None}
            if new:
                first = len(snapshot.images)
                snapshot.images.append(list(new), {FINAL: np.stack(list(new.values()))})
                # These images have no middle layer, so no model may go on reading it.
                taught = snapshot.concepts.attributes().values()
                stale = [
                    a for a in taught if scorer.model(snapshot, a.model_file).layers != [FINAL]
                ]
                refit(binding, snapshot, stale)
                scorer.score(snapshot, snapshot.concepts.attributes(), first)
            snapshot.images.put_listings(
                Listing(path, _stamp(path), snapshot.images.row_of(digest))
                for path, (digest, _) in changed.items()
            )
        embedded += len(new)
        binding.progress("Importing", start + len(paths), len(ready.paths))
    return IndexReport(embedded, len(ready.paths) - embedded - len(skipped), 0, skipped)


def _absolute(base: Path, paths: list[str | bytes]) -> list[str]:
    """As `folders.absolute`, but resolving each folder once, for a million paths."""
    resolved: dict[str, str] = {}
    result = []
    for path in paths:
        folder, name = os.path.split(os.fsdecode(path))
        if not name or "\0" in folder + name:
            raise ComparelearnError(f"{path!r} is not the path of a file.")
        if folder not in resolved:
            resolved[folder] = os.path.realpath(base / folder)
        result.append(os.path.join(resolved[folder], name))
    return result


def _stored_width(snapshot: Snapshot) -> int | None:
    if not len(snapshot.images):
        return None
    return int(snapshot.images.features(slice(0, 1), [FINAL])[FINAL].shape[1])


def _is_stored(snapshot: Snapshot, path: str, vector: Floats) -> bool:
    listing = snapshot.images.listing(path)
    if not listing or listing.row is None or not listing.present:
        return False
    stored = snapshot.images.features(slice(listing.row, listing.row + 1), [FINAL])[FINAL]
    return np.array_equal(stored[0], vector)


def _stamp(path: str) -> Stamp | None:
    """With a stamp, a later scan of the folder need not embed the file again."""
    with contextlib.suppress(OSError):
        return folders.stamp(path)
    return None
