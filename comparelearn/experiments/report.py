"""The parts of an experiment's report, and their rendering as one self-contained HTML page."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import yaml
from PIL import Image

from comparelearn.inputs.images.thumbnails import jpeg_thumbnail
from comparelearn.utils.html_pages import data_url, render_template

if TYPE_CHECKING:
    import matplotlib.figure

_THUMBNAIL, _RASTER_DPI = 128, 150


@dataclass(frozen=True)
class Figure:
    """A mean over seeds, with their standard deviation if there are several."""

    mean: float
    spread: float | None = None
    digits: int = 3

    @classmethod
    def of(cls, values: Sequence[float | None], digits: int = 3) -> "Figure | None":
        if not (known := [value for value in values if value is not None]):
            return None
        spread = float(np.std(known, ddof=1)) if len(known) > 1 else None
        return cls(float(np.mean(known)), spread, digits)

    def __str__(self) -> str:
        spread = "" if self.spread is None else f" ± {self.spread:.{self.digits}f}"
        return f"{self.mean:,.{self.digits}f}{spread}"


@dataclass(frozen=True)
class Table:
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str | Figure | None]]


@dataclass(frozen=True)
class Plot:
    caption: str
    svg: str

    @classmethod
    def of(cls, caption: str, figure: "matplotlib.figure.Figure") -> "Plot":
        import matplotlib

        file = io.StringIO()
        # Text stays text, for an editor. The salt and the lack of a date make the file repeatable.
        with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "comparelearn"}):
            figure.savefig(file, format="svg", dpi=_RASTER_DPI, metadata={"Date": None})
        return cls(caption, file.getvalue())

    @property
    def source(self) -> str:
        return data_url("image/svg+xml", self.svg.encode())


@dataclass(frozen=True)
class Picture:
    source: str
    label: str
    is_right: bool | None = None

    @classmethod
    def of(cls, image: str | Image.Image, label: str, is_right: bool | None = None) -> "Picture":
        """Make a thumbnail of an image, given as a path or already decoded."""
        jpeg = jpeg_thumbnail(Path(image) if isinstance(image, str) else image, _THUMBNAIL)
        return cls(data_url("image/jpeg", jpeg), label, is_right)


@dataclass(frozen=True)
class Gallery:
    caption: str
    pictures: Sequence[Picture]


Block: TypeAlias = Table | Plot | Gallery


@dataclass(frozen=True)
class Section:
    title: str
    text: str
    blocks: Sequence[Block]
    folded: Sequence[Block] = ()
    """Blocks that are collapsed until the reader opens them."""


def render(
    title: str,
    data: str,
    sections: Sequence[Section],
    config: dict[str, Any],
    versions: dict[str, str],
) -> str:
    """The report as HTML. `data` is a sentence about the data set."""
    settings = yaml.safe_dump({**config, "versions": versions}, sort_keys=False, allow_unicode=True)
    return render_template(
        "experiments/report.html", title=title, data=data, sections=sections, settings=settings
    )
