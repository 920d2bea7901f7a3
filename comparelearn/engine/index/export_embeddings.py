"""Export the index's embeddings to an .npz file."""

import contextlib
import zipfile
from pathlib import Path

import numpy as np

from comparelearn.arrays import Ints
from comparelearn.engine.index.npz_reader import MEMBERS
from comparelearn.errors import ComparelearnError
from comparelearn.store import Snapshot, Store
from comparelearn.store.matrix import Matrix
from comparelearn.utils.arguments import method
from comparelearn.utils.saving import check_target, replacing

_ROWS_AT_ONCE = 16_384


def export_embeddings(store: Store, target: Path) -> int:
    """Write the file in chunks, so that memory stays small. Returns the number of images."""
    check_target(target, "an earlier export", _is_export(target))
    if target.suffix.lower() not in ("", ".npz"):
        raise ComparelearnError(
            f"An export is a NumPy archive of embeddings, so its name must end in .npz, not "
            f"{target.suffix}. For a table, see `{method('examples')}` for the labels, and "
            f"`{method('describe')}` for predictions."
        )

    def write(snapshot: Snapshot) -> int:
        listings, backbone = list(snapshot.images.listings()), snapshot.images.backbone()
        if not listings or not backbone:
            raise ComparelearnError(f"No image is indexed in {store.folder}.")
        rows = np.array([listing.row for listing in listings])
        matrices, common = snapshot.images.matrices(), snapshot.images.common_layers()
        with replacing(target) as file:
            paths = [listing.path for listing in listings]
            np.savez(
                file,
                paths=paths,
                backbone=backbone.name,
                precision=backbone.precision,
                view=backbone.view,
            )
            with zipfile.ZipFile(file, "a") as archive:
                for layer, name in MEMBERS.items():
                    if layer in common:
                        _write_array(archive, name, matrices[layer], rows)
        return len(rows)

    return store.read(write)


def _write_array(archive: zipfile.ZipFile, name: str, matrix: Matrix, rows: Ints) -> None:
    with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
        header = {"descr": "<f4", "fortran_order": False, "shape": (len(rows), matrix.width)}
        np.lib.format.write_array_header_1_0(member, header)
        for part in np.array_split(rows, 1 + len(rows) // _ROWS_AT_ONCE):
            member.write(matrix.read(part).tobytes())


def _is_export(path: Path) -> bool:
    """Check the members' names, since workbooks and other archives are zip files too."""
    with contextlib.suppress(zipfile.BadZipFile):
        if path.is_file():
            with zipfile.ZipFile(path) as archive:
                names = set(archive.namelist()) - {"precision.npy", "view.npy", "middle.npy"}
                return names == {"paths.npy", "embeddings.npy", "backbone.npy"}
    return False
