"""The options of the commands that read labels."""

from dataclasses import dataclass
from pathlib import Path

from cyclopts import Parameter


@Parameter(name="*", group="Options for reading labels")
@dataclass(frozen=True, kw_only=True)
class Reading:
    attributes: str | None = None
    """Only these columns, as a,b."""
    split: str | None = None
    """Only the rows of this split."""
    images: Path | None = None
    """The folder of the images that the labels name. By default, that of the labels file."""
    file_column: str | None = None
    """The column that names the images, if it is not found by itself."""
    tags: str | None = None
    """Columns whose cells list several tags, as a,b. Each tag becomes a yes/no concept."""


READING = Reading()
