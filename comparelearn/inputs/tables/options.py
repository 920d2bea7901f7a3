"""What a user may tell the reader of labels."""

from collections.abc import Sequence
from dataclasses import dataclass

from comparelearn.utils.paths import PathLike


@dataclass(frozen=True)
class TableOptions:
    """Settles what the reader cannot tell from the labels themselves.

    Attributes:
        images: The folder of the images. By default, that of the labels file.
        file_column: The column that names the images. By default, the one that names files.
        tags: The columns whose cells list several tags. By default they are detected, and an
            empty list means that there are none.
    """

    images: PathLike | None = None
    file_column: str | None = None
    tags: Sequence[str] | None = None


NO_OPTIONS = TableOptions()
