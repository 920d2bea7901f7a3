"""Embed files on a Ray cluster: workers read and embed them, and the driver alone stores them.

Files go through in rounds, which bounds the driver's memory. In each, the workers hash the files,
the driver picks those whose content is new, and the workers embed these.
"""

import contextlib
import dataclasses
import functools
import math
from collections.abc import Callable, Generator, Sequence

from comparelearn.arrays import View
from comparelearn.engine.cluster.connection import connected
from comparelearn.engine.cluster.replica import Replica
from comparelearn.engine.cluster.spreading import Slots, spread
from comparelearn.engine.context import Context
from comparelearn.engine.index.committer import Committer, OnCommit
from comparelearn.engine.index.file_features import ImageFile, encode_files, identify, identify_all
from comparelearn.engine.index.skip_known import KnownContentFilter
from comparelearn.errors import ComparelearnError
from comparelearn.inputs.images import folders
from comparelearn.utils.parallel import batched, map_ahead

_FILES_IN_A_CPU_TASK, _FILES_IN_A_GPU_TASK = 256, 2048
_TASKS_FOR_EACH_SLOT = 16
"""Each round has this many small tasks for a slot, so that few slots are idle at its end."""
_MOST_FILES_IN_A_ROUND = 250_000
_STEP = 16
"""Task sizes are multiples of the CPU's fp32 batch, since batching affects the last digit."""
_STAMPERS = 8
"""The threads that call `stat`, which is a round trip on a network file system."""


def embed_files(context: Context, paths: Sequence[str], on_commit: OnCommit, address: str) -> int:
    """Store the files' features, committing every few seconds. Returns how many were embedded."""
    with connected(address), context.store.same_rows():
        return _Embedding(context, paths, on_commit).run()


class _Embedding:
    def __init__(self, context: Context, paths: Sequence[str], on_commit: OnCommit) -> None:
        self._context, self._paths = context, paths
        self._committer = Committer(context, on_commit)
        self._known = KnownContentFilter(context, self._committer, len(paths))
        self._use_gpus = context.device != "cpu" and context.asked_precision != "int8"

    def run(self) -> int:
        done = 0
        while done < len(self._paths):
            slots = Slots.of_cluster(self._use_gpus)  # Machines may have joined or left.
            size = _TASKS_FOR_EACH_SLOT * slots.count * _most_in_a_task(slots)
            paths = self._paths[done : done + min(size, _MOST_FILES_IN_A_ROUND)]
            if new := list(self._known.to_embed(self._identified(paths))):
                self._embed(new, slots)
            self._committer.commit()
            done += len(paths)
        return self._committer.embedded

    def _identified(self, paths: Sequence[str]) -> list[ImageFile]:
        stamped = map_ahead(_stamped, batched(paths, _FILES_IN_A_CPU_TASK), _STAMPERS)
        unread = [file for batch in stamped for file in batch]
        files = []
        for file in _on_workers("hash", identify_all, unread, Slots.of_cluster(use_gpus=False)):
            files.append(file)
            self._context.progress("Reading", len(files), len(paths))
        return files

    def _embed(self, files: list[ImageFile], slots: Slots) -> None:
        """Embed and store the files in order, so that they get the rows of a local run."""
        own = self._context.backbone()
        precision = "fp16" if slots.gpus and own.precision == "int8" else own.precision
        self._committer.precision = precision
        replica = Replica(own.name, own.fingerprint, precision, slots.device)
        encode = functools.partial(_encode, replica, self._context.views(), slots.cpus)
        with contextlib.closing(_on_workers("embed", encode, files, slots)) as encoded:
            for sent, file in zip(files, encoded, strict=True):
                self._known.finish(sent.digest, file)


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
            yield _verified(sent, seen, done.machine)


def _verified(sent: ImageFile, seen: ImageFile, machine: str) -> ImageFile:
    """Check that a worker has `seen` the same file that the driver `sent`, and return it.

    A problem that only the worker has is an error, and not a reason to skip the file.
    """
    if seen.stamp and seen.stamp == sent.stamp:
        return seen
    own = identify(sent.path)
    if own.problem:
        return own
    if own.stamp != sent.stamp:
        return ImageFile(sent.path, problem="changed while it was being read")
    if seen.stamp and seen.digest == own.digest:  # The worker has a copy, with other times.
        return dataclasses.replace(seen, stamp=own.stamp)
    raise ComparelearnError(
        f"The cluster's machine {machine} does not see {sent.path} as this one does "
        f"({seen.problem or 'it has other content'}). Every machine must have the images under "
        "the same path, as on a shared file system."
    )


def _encode(replica: Replica, views: list[View], threads: int, paths: list[str]) -> list[ImageFile]:
    """Embed files on a worker. They are hashed again, since another machine hashed them first."""
    backbone = replica.load()
    files = list(map_ahead(identify, paths, threads))
    encoded = encode_files(backbone, [file for file in files if not file.problem], views, threads)
    by_path = {file.path: file for file in encoded}
    return [by_path.get(file.path, file) for file in files]
