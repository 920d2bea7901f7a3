"""Embed files on a Ray cluster: workers read and embed them, and the driver alone stores them.

Files go through in rounds, which bounds the driver's memory. In each, the workers hash the files,
the driver picks those whose content is new, and the workers embed these.
"""

import contextlib
import dataclasses
import functools
import math
from collections.abc import Callable, Generator, Sequence

from comparelearn.cluster.connection import connected
from comparelearn.cluster.replica import Replica
from comparelearn.cluster.spreading import Slots, spread
from comparelearn.context import Context
from comparelearn.errors import ComparelearnError
from comparelearn.images import folders
from comparelearn.index.embed_files import Committer, OnCommit
from comparelearn.index.file_features import ImageFile, encode_files, identify
from comparelearn.parallel import batched, map_ahead

_FILES_IN_A_CPU_TASK, _FILES_IN_A_GPU_TASK = 256, 2048
_TASKS_FOR_EACH_SLOT = 16
"""In a round, so that few slots stand idle at its end."""
_MOST_FILES_IN_A_ROUND = 250_000
_STEP = 16
"""A task is whole batches of a CPU in fp32, where a vector's last digit depends on its batch."""
_STAMPERS = 8
"""Threads, since each `stat` on a network file system is a round trip."""


def embed_files(context: Context, paths: Sequence[str], on_commit: OnCommit, address: str) -> int:
    """Store the files' features, committing every few seconds. Returns how many were embedded."""
    with connected(address), context.store.same_rows():
        return _Embedding(context, paths, on_commit).run()


class _Embedding:
    def __init__(self, context: Context, paths: Sequence[str], on_commit: OnCommit) -> None:
        self._context, self._paths = context, paths
        self._committer = Committer(context, on_commit)
        self._use_gpus = context.device != "cpu" and context.asked_precision != "int8"
        self._done = 0

    def run(self) -> int:
        while self._done < len(self._paths):
            slots = Slots.of_cluster(self._use_gpus)  # Machines may have come or gone.
            size = _TASKS_FOR_EACH_SLOT * slots.count * _most_in_a_task(slots)
            paths = self._paths[self._done : self._done + min(size, _MOST_FILES_IN_A_ROUND)]
            self._store(self._identified(paths), slots)
            self._committer.commit()  # So that the next round finds this one's contents.
        return self._committer.embedded

    def _identified(self, paths: Sequence[str]) -> list[ImageFile]:
        stamped = map_ahead(_stamped, batched(paths, _FILES_IN_A_CPU_TASK), _STAMPERS)
        unread = [file for batch in stamped for file in batch]
        files = []
        for file in _on_workers("hash", _identify, unread, Slots.of_cluster(use_gpus=False)):
            files.append(file)
            self._context.progress("Reading", len(files), len(paths))
        return files

    def _store(self, files: list[ImageFile], slots: Slots) -> None:
        """In the order of the files, so that the rows are those of a local run."""
        digests = [file.digest for file in files]
        stored = self._context.store.read(lambda snapshot: snapshot.images.rows_with(digests))
        firsts: dict[bytes, ImageFile] = {}
        for file in files:
            if not file.problem and file.digest not in stored:
                firsts.setdefault(file.digest, file)
        problems: dict[bytes, str | None] = {}
        with contextlib.closing(self._encoded(list(firsts.values()), slots)) as encoded:
            for file in files:
                if firsts.get(file.digest) is file:
                    digest, file = file.digest, next(encoded)
                    problems[digest] = file.problem
                elif problem := problems.get(file.digest):
                    file = ImageFile(file.path, problem=problem)  # A copy of one that failed.
                self._finish(file)

    def _finish(self, file: ImageFile) -> None:
        self._committer.add(file)
        self._done += 1
        self._context.progress("Embedding", self._done, len(self._paths))

    def _encoded(self, files: list[ImageFile], slots: Slots) -> Generator[ImageFile, None, None]:
        """A generator, so that a round with nothing new loads no backbone."""
        own = self._context.backbone()
        precision = "fp16" if slots.gpus and own.precision == "int8" else own.precision
        self._committer.precision = precision
        replica = Replica(own.name, own.fingerprint, precision, slots.device)
        encode = functools.partial(_encode, replica, slots.cpus)
        yield from _on_workers("embed", encode, files, slots)


def _most_in_a_task(slots: Slots) -> int:
    return _FILES_IN_A_GPU_TASK if slots.gpus else _FILES_IN_A_CPU_TASK


def _stamped(paths: list[str]) -> list[ImageFile]:
    files = [*map(ImageFile, paths)]
    for file in files:
        with contextlib.suppress(OSError):
            file.stamp = folders.stamp(file.path)
    return files


def _on_workers(
    name: str, work: Callable[[list[str]], list[ImageFile]], files: list[ImageFile], slots: Slots
) -> Generator[ImageFile, None, None]:
    even = len(files) / (_TASKS_FOR_EACH_SLOT * slots.count)
    size = min(_STEP * math.ceil(even / _STEP), _most_in_a_task(slots))
    batches = list(batched(files, size))
    paths = [[file.path for file in batch] for batch in batches]
    for done in spread(name, work, paths, slots, in_order=True):
        for sent, seen in zip(batches[done.number], done.result, strict=True):
            yield _vouched_for(sent, seen, done.machine)


def _vouched_for(sent: ImageFile, seen: ImageFile, machine: str) -> ImageFile:
    """What a worker has `seen`, if it was the driver's file. Its faults are not the file's."""
    if seen.stamp and seen.stamp == sent.stamp:
        return seen
    own = identify(sent.path)
    if own.problem:
        return own
    if own.stamp != sent.stamp:
        return ImageFile(sent.path, problem="changed while it was being read")
    if seen.stamp and seen.digest == own.digest:  # A copy, whose times are its own.
        return dataclasses.replace(seen, stamp=own.stamp)
    raise ComparelearnError(
        f"The cluster's machine {machine} does not see {sent.path} as this one does "
        f"({seen.problem or 'it has other content'}). Every machine must have the images under "
        "the same path, as on a shared file system."
    )


def _identify(paths: list[str]) -> list[ImageFile]:
    return [*map(identify, paths)]


def _encode(replica: Replica, threads: int, paths: list[str]) -> list[ImageFile]:
    """Hashes again, since the machine that did may have seen other files."""
    backbone = replica.load()
    files = list(map_ahead(identify, paths, threads))
    encoded = encode_files(backbone, [file for file in files if not file.problem], threads)
    by_path = {file.path: file for file in encoded}
    return [by_path.get(file.path, file) for file in files]
