"""Embed again the images whose features lie in damaged blocks of a data file.

The rows are written in place, so their numbers stay valid. A block counts as damaged until all its
rows are back, so an interrupted repair leaves nothing that passes for correct.
"""

import functools
from dataclasses import dataclass

import numpy as np

from comparelearn.arrays import Features, View
from comparelearn.engine.concepts.recording import counted
from comparelearn.engine.context import Context
from comparelearn.engine.index.embed_again import embed_again, stored_images, with_stand_ins
from comparelearn.errors import ComparelearnError
from comparelearn.store import Snapshot
from comparelearn.store.checksums import Block
from comparelearn.store.history import warn_of_expiry
from comparelearn.store.matrix import Matrix
from comparelearn.utils.arguments import argument, method
from comparelearn.utils.parallel import batched
from comparelearn.utils.printable import list_problems

_TASK = "Repairing features"
_ROWS_A_COMMIT = 512


def repair_features(context: Context, view: View, layer: str) -> str | None:
    """Repair one layer, and say how. None if it is intact. Raises if needed images have no file."""
    store, repair, lost = context.store, _LayerRepair(view, layer), set[int]()
    with store.same_rows():
        rows = store.update(repair.damaged_rows)
        if rows is None:
            return None
        for number, part in enumerate(batched(rows, _ROWS_A_COMMIT)):
            context.progress(_TASK, number * _ROWS_A_COMMIT, len(rows))
            images = store.read(functools.partial(stored_images, rows=part))
            embedded = embed_again(context, view, images)
            lost |= store.update(functools.partial(repair.write, part, embedded))
        context.progress(_TASK, len(rows), len(rows))
        problems = store.update(functools.partial(repair.finish, set(rows), lost))
    if problems:
        heading = (
            f"It held the features of {counted(len(problems), 'image')} without a file to embed "
            f"again. Bring the files back, restore the workspace from a backup, or go on without "
            f"them with `{method('reindex')}` and {argument('drop_missing', True)}. "
            f"`{method('examples')}` still lists every example."
        )
        raise ComparelearnError(list_problems(heading, problems))
    return f"Embedded {counted(len(rows) - len(lost), 'image')} again."


@dataclass(frozen=True)
class _LayerRepair:
    """The steps of a repair, each of which is one write transaction."""

    view: View
    layer: str

    def damaged_rows(self, snapshot: Snapshot) -> list[int] | None:
        """The rows to embed, or None if nothing is damaged."""
        matrix = self._matrix(snapshot)
        was_missing = matrix.create()
        snapshot.checksums.expect(matrix.path, snapshot.needed_size(matrix.path.name))
        blocks = snapshot.checksums.damaged_blocks(matrix.path)
        if not (blocks or was_missing):
            return None
        has_layer = snapshot.images.have_layer(self.layer)
        return sorted({row for each in blocks for row in _rows(matrix, each) if has_layer[row]})

    def write(self, rows: list[int], embedded: dict[int, Features], snapshot: Snapshot) -> set[int]:
        """Write the rows that can be had, and return the others."""
        if self.view == snapshot.images.view():
            values = {rows[position]: each[self.layer] for position, each in embedded.items()}
        else:
            features = with_stand_ins(snapshot, self.view, np.array(rows), embedded)
            values = dict(zip(rows, features[self.layer], strict=True))
        self._matrix(snapshot).overwrite(values)
        return set(rows).difference(values)

    def finish(self, tried: set[int], lost: set[int], snapshot: Snapshot) -> dict[str, str]:
        """Accept the blocks that lack no needed row. Returns path -> use, for the rows that do.

        A block that matches its old checksum again is whole, whether or not its files were found.
        """
        matrix, images = self._matrix(snapshot), snapshot.images
        needed = {row: (paths[0], "indexed") for row, paths in images.paths_with([*lost]).items()}
        needed |= {row: (path, "an example") for row, path in snapshot.examples.paths_of(lost)}
        has_layer, problems = images.have_layer(self.layer), dict[str, str]()
        for block in snapshot.checksums.damaged_blocks(matrix.path):
            rows = {row for row in _rows(matrix, block) if has_layer[row]}
            if lacking := sorted(rows & needed.keys()):
                problems.update(needed[row] for row in lacking)
            elif rows <= tried:
                images.disown(rows & lost)
                snapshot.checksums.accept(matrix.path, block)
        warn_of_expiry(snapshot.history.expire_without_images())
        return problems

    def _matrix(self, snapshot: Snapshot) -> Matrix:
        return snapshot.images.matrices(self.view)[self.layer]


def _rows(matrix: Matrix, block: Block) -> range:
    return range(block.start // matrix.row_bytes, -(-block.end // matrix.row_bytes))
