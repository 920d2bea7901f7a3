"""Files for the images that have none of their own, such as the rows of a Parquet shard.

The copies of one source share a folder, and each is named after its row and its content. So a hit
has a path like any other, and that path tells where it came from.
"""

import contextlib
import hashlib
import json
import os
import re
import shutil
import uuid
from collections.abc import Collection, Iterable, Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import NamedTuple

from comparelearn.errors import StoreError
from comparelearn.utils.permissions import private_folder, restrict_to_owner
from comparelearn.utils.saving import replacing, sync_folder
from comparelearn.utils.spellings import as_on_disk

FORMAT_VERSION = 1

_RECORD = "source.json"
_FOLDER = re.compile(r"[\w-]*-[0-9a-f]{12}")
_COPY = re.compile(r"(\d+)-[0-9a-f]{16}\.[a-z]+")
_PARTIAL = re.compile(r"\.[0-9a-f]{32}\.partial")


class Encoded(NamedTuple):
    content: bytes
    suffix: str


@dataclass(frozen=True)
class Source:
    """The data set, table or list that a folder's copies came from."""

    name: str
    """The absolute path of a source on disk, which identifies it. Any other is identified by its
    content, and its name is only a label."""
    split: str | None = None
    stamp: str | None = None
    """While it stays the same, the source is not read again."""
    rows: int | None = None
    """The number of rows, once the source is copied."""

    @property
    def is_on_disk(self) -> bool:
        return os.path.isabs(self.name)

    def supersedes(self, earlier: "Source") -> bool:
        """Whether the images that both have are the same rows, and not two copies of a picture.

        That is so if the earlier source is gone from the disk, as after a rename; or if both are in
        memory under one name, as a list is that has grown.
        """
        if earlier.is_on_disk:
            return not os.path.exists(earlier.name) or as_on_disk(earlier.name) != earlier.name
        return (self.name, self.split) == (earlier.name, earlier.split)


class Copies:
    def __init__(self, parent: Path) -> None:
        self.folder = Path(os.path.realpath(parent / "copies"))

    def add(self, source: Source, images: Iterable[Encoded | str]) -> list[str]:
        """Copy a source's images, and return each row's file. One given as a path is not copied."""
        restrict_to_owner(self.folder)
        if known := self._unchanged(source):
            return known
        identity = hashlib.sha256(os.fsencode(source.name))
        # Any other source's folder can be named only once it is read.
        is_named = source.is_on_disk
        folder = self._folder_of(source, identity.hexdigest()) if is_named else self._partial()
        try:
            entries = [_keep(folder, row, image) for row, image in enumerate(images)]
            if not is_named and folder.exists():
                identity.update(os.fsencode("\0".join([source.split or "", *entries])))
                folder = _merge(folder, self._folder_of(source, identity.hexdigest()))
        except BaseException:
            if not is_named:
                shutil.rmtree(folder, ignore_errors=True)
            raise
        if folder.exists():
            for stale in _copies_in(folder).keys() - set(entries):
                (folder / stale).unlink(missing_ok=True)
            record = {"version": FORMAT_VERSION, **asdict(replace(source, rows=len(entries)))}
            with replacing(folder / _RECORD) as file:
                file.write(json.dumps(record).encode())
            sync_folder(self.folder)
            sync_folder(self.folder.parent)
        return [os.path.join(folder, entry) for entry in entries]

    def sources(self) -> dict[Path, Source]:
        return {folder: source for folder in self.folders() if (source := source_of(folder))}

    def folders(self) -> list[Path]:
        return sorted(path for path in self.folder.glob("*") if _FOLDER.fullmatch(path.name))

    def counterparts(self, old: Path, new: Path) -> dict[str, str]:
        """The path of each copy in `old` -> that of a copy of the same content in `new`."""
        names = _copies_in(new)
        by_content = {name.partition("-")[2]: name for name in sorted(names, reverse=True)}
        return {
            str(old / name): str(new / twin)
            for name in _copies_in(old)
            if (twin := name if name in names else by_content.get(name.partition("-")[2]))
        }

    def remove_files(self, folder: Path, paths: Collection[str]) -> None:
        """Remove these of a folder's copies, and the folder with the last of them."""
        self.remove(
            folder, {name for name in _copies_in(folder) if str(folder / name) not in paths}
        )

    def remove(self, folder: Path, kept: Collection[str] = ()) -> int:
        """Remove one folder's copies, except those named in `kept`. Returns the bytes freed."""
        copies = [folder / name for name in _copies_in(folder)]
        unused = [path for path in copies if path.name not in kept]
        if len(unused) == len(copies):
            unused += folder.glob(_RECORD)
        freed = sum(map(_remove, [*unused, *_partials_in(folder)]))
        with contextlib.suppress(OSError):
            folder.rmdir()
        return freed

    def remove_unused(self, used: Iterable[str]) -> int:
        """Remove what killed writers left, and the copies not `used`. Returns the bytes freed."""
        folders = [*self.folders(), *_partials_in(self.folder)]
        kept: dict[str, set[str]] = {str(folder): set() for folder in folders}
        for parent, name in map(os.path.split, used):
            kept.get(parent, set()).add(name)
        return sum(self.remove(folder, kept[str(folder)]) for folder in folders)

    def _unchanged(self, source: Source) -> list[str] | None:
        folders = self.folder.glob(f"{_label(source)}-*") if source.stamp else []
        for folder in folders:
            if (found := source_of(folder)) and replace(found, rows=None) == source:
                rows = _copies_in(folder)
                has_all = sorted(rows.values()) == list(range(found.rows or 0))
                if has_all and not any(_has_lost_content(folder, name) for name in rows):
                    return [os.path.join(folder, n) for n in sorted(rows, key=rows.__getitem__)]
        return None

    def _folder_of(self, source: Source, identity: str) -> Path:
        return self.folder / f"{_label(source)}-{identity[:12]}"

    def _partial(self) -> Path:
        return self.folder / _partial_name()


def source_of(folder: Path) -> Source | None:
    """Read a folder's record. None if it is unfinished or damaged, which copying again fixes."""
    try:
        record = json.loads((folder / _RECORD).read_bytes())
        if record.pop("version") > FORMAT_VERSION:
            raise StoreError(f"{folder} was saved by a newer comparelearn. Upgrade to open it.")
        return Source(**record)
    except (FileNotFoundError, ValueError, LookupError, TypeError, AttributeError):
        return None


def row_of(name: str) -> int | None:
    return int(match[1]) if (match := _COPY.fullmatch(name)) else None


def _label(source: Source) -> str:
    name = Path(source.name).stem if source.is_on_disk else f"{source.name} {source.split or ''}"
    return "-".join(re.findall(r"[A-Za-z0-9_]+", name))[:60] or "images"


def _keep(folder: Path, row: int, image: Encoded | str) -> str:
    if isinstance(image, str):
        return image
    path = folder / f"{row:06}-{_digest(image.content)}{image.suffix}"
    if not (path.exists() and path.stat().st_size == len(image.content)):
        private_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        partial = folder / _partial_name()  # Not synced: that would cost more than embedding.
        partial.write_bytes(image.content)
        partial.replace(path)
    return path.name


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _has_lost_content(folder: Path, name: str) -> bool:
    """Copies are not synced, so a power cut can leave the latest ones empty."""
    return not os.path.getsize(os.path.join(folder, name)) and _digest(b"") not in name


def _merge(new: Path, folder: Path) -> Path:
    """Move new copies into `folder`. Existing ones stay, so that a scan finds them unchanged."""
    folder.mkdir(exist_ok=True)
    for name in _copies_in(new).keys() - _copies_in(folder).keys():
        (new / name).replace(folder / name)
    shutil.rmtree(new)
    return folder


def _copies_in(folder: Path) -> dict[str, int]:
    """Name -> row."""
    return {name: row for name in os.listdir(folder) if (row := row_of(name)) is not None}


def _partial_name() -> str:
    return f".{uuid.uuid4().hex}.partial"


def _partials_in(folder: Path) -> Iterator[Path]:
    return (path for path in folder.glob(".*") if _PARTIAL.fullmatch(path.name))


def _remove(path: Path) -> int:
    size = path.stat().st_size
    path.unlink()
    return size
