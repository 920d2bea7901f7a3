"""Date the indexed images by the files beside them."""

import functools
from collections.abc import Iterable

from comparelearn.inputs.images.sidecars import sidecar_date, sidecars_in
from comparelearn.store import Snapshot, Store
from comparelearn.utils.parallel import batched

_IMAGES_A_COMMIT = 8192


def add_sidecar_dates(store: Store, folders: Iterable[str]) -> None:
    """Date the images that have no date inside. A sidecar may arrive after its image."""

    def undated(snapshot: Snapshot, paths: list[str]) -> dict[str, int]:
        listings = snapshot.images.listings_at(paths).values()
        rows = {each.path: each.row for each in listings if each.row is not None}
        taken = snapshot.images.dates_taken([*rows.values()])
        return {path: row for path, row in rows.items() if not taken[row]}

    found = (each for folder in folders for each in sidecars_in(folder).items())
    for sidecars in map(dict, batched(found, _IMAGES_A_COMMIT)):
        rows = store.read(functools.partial(undated, paths=[*sidecars]))
        dates = {r: d for p, r in rows.items() for d in map(sidecar_date, sidecars[p]) if d}
        if dates:
            with store.write() as snapshot:
                snapshot.images.set_dates(dates)
