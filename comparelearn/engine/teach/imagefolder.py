"""Write described images as an "imagefolder", which the `datasets` library loads."""

import contextlib
import io
import json
import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from comparelearn.engine.index.given_images import InMemory
from comparelearn.engine.results.predictions import Descriptions
from comparelearn.errors import ComparelearnError, UnreadableImageError
from comparelearn.inputs.images.decode import common_suffix, decode
from comparelearn.utils.saving import check_target

_SPLIT = "train"
"""Without such a folder, `datasets` would take a file such as test-1.jpg for a split."""
_LONGEST_STEM = 50


class ImageFolder:
    """Pass the images through `copying`, and then `finish` with their descriptions."""

    def __init__(self, draft: Path) -> None:
        self._folder, self._names = draft / _SPLIT, list[str]()
        self._folder.mkdir(parents=True)

    def copying(self, images: Iterable[str | InMemory]) -> Iterator[str | InMemory]:
        for image in images:
            with contextlib.suppress(UnreadableImageError, FileNotFoundError):  # Refused later.
                self._names.append(self._copy(image))
            yield image

    def finish(self, described: Descriptions) -> None:
        if len(self._names) < len(described):
            raise ComparelearnError("Some of the images have no readable file to copy.")
        columns: dict[str, list[Any]] = {"file_name": self._names}
        for heading, cells in described.answers().items():
            # `datasets` takes these headings for images.
            while heading in (*columns, "image") or heading.endswith(("file_name", "file_names")):
                heading += "_"
            columns[heading] = cells
        rows = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
        (self._folder / "metadata.jsonl").write_text("".join(f"{json.dumps(r)}\n" for r in rows))

    def _copy(self, image: str | InMemory) -> str:
        """A picture that Pillow alone would not show as we do becomes a PNG."""
        content = Path(image).read_bytes() if isinstance(image, str) else image.content
        stem = Path(image).stem[:_LONGEST_STEM] if isinstance(image, str) else "image"
        plain = "".join(each if each.isalnum() or each in "-_" else "_" for each in stem)
        suffix = common_suffix(io.BytesIO(content))
        target = self._folder / f"{len(self._names):06}-{plain}{suffix or '.png'}"
        if suffix:
            target.write_bytes(content)
        else:
            decode(Path(image) if isinstance(image, str) else io.BytesIO(content)).save(target)
        return target.name


@contextlib.contextmanager
def new_imagefolder(target: Path) -> Iterator[ImageFolder]:
    """The folder appears once it is complete. Only its owner can open it."""
    if not (target.is_dir() and not os.listdir(target)):
        if os.path.lexists(target):
            raise ComparelearnError(f"{target} exists and is not an empty folder. Choose another.")
        check_target(target, "a folder", is_of_kind=False)
    draft = target.with_name(f".{uuid.uuid4().hex}.partial")
    draft.mkdir(0o700)
    try:
        yield ImageFolder(draft)
        target.mkdir(0o700, exist_ok=True)
        (draft / _SPLIT).rename(target / _SPLIT)
    finally:
        shutil.rmtree(draft)
