"""Export the index's embeddings to an .npz file."""

import contextlib
import zipfile
from pathlib import Path

import numpy as np

from comparelearn.arrays import FINAL
from comparelearn.errors import ComparelearnError
from comparelearn.saving import check_target, replacing
from comparelearn.store import Snapshot, Store

_ROWS_AT_ONCE = 16_384


def export_embeddings(store: Store, target: Path) -> int:
    """Write the file in chunks, so that memory stays small. Returns the number of images."""
    check_target(target, "an earlier export", _is_export(target))

    def write(snapshot: Snapshot) -> int:
        listings, backbone = list(snapshot.images.listings()), snapshot.images.backbone()
        if not listings or not backbone:
            raise ComparelearnError(f"No image is indexed in {store.folder}.")
        rows = np.array([listing.row for listing in listings])
        width = snapshot.images.features(rows[:1], [FINAL])[FINAL].shape[1]
        with replacing(target) as file:
            paths = [listing.path for listing in listings]
            np.savez(
                file,
                paths=paths,
                backbone=backbone.name,
                precision=backbone.precision,
                view=backbone.view,
            )
            with (
                zipfile.ZipFile(file, "a") as archive,
                archive.open("embeddings.npy", "w", force_zip64=True) as member,
            ):
                header = {"descr": "<f4", "fortran_order": False, "shape": (len(rows), width)}
                np.lib.format.write_array_header_1_0(member, header)
                for part in np.array_split(rows, 1 + len(rows) // _ROWS_AT_ONCE):
                    member.write(snapshot.images.features(part, [FINAL])[FINAL].tobytes())
        return len(rows)

    return store.read(write)


def _is_export(path: Path) -> bool:
    """Check the members' names, since workbooks and other archives are zip files too."""
    with contextlib.suppress(zipfile.BadZipFile):
        if path.is_file():
            with zipfile.ZipFile(path) as archive:
                names = set(archive.namelist()) - {"precision.npy", "view.npy"}
                return names == {"paths.npy", "embeddings.npy", "backbone.npy"}
    return False
