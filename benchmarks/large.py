"""What the benchmarks on large indexes share: options, and made-up inputs that can be kept."""

import argparse
import contextlib
import functools
import multiprocessing
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import TypeVar

from benchmarks.made_up import MadeUp, image_path
from benchmarks.options import data_parser
from benchmarks.timing import Command, timed

_Result = TypeVar("_Result")
_CANDIDATES, _LABELLED, _EXAMPLES_A_VALUE = 50_000, 2000, 5


def options(description: str | None) -> argparse.ArgumentParser:
    parser = data_parser(description)
    parser.add_argument("--keep", type=Path, help="a folder for the inputs, for the next run too")
    return parser


def apart(work: Callable[..., _Result], *arguments: object) -> _Result:
    """Run in another process, so that its memory counts for no command that is timed later."""
    # A fork would hang in OpenMP, if this process has used torch.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        result = process.submit(work, *arguments).result()
    os.sync()  # Or the disk would still be busy with it.
    return result


class Inputs:
    """Each input is made when it is first asked for. The tables label the `first` images."""

    def __init__(self, data: Path, folder: Path, backbone: str | None, first: int) -> None:
        self.folder, self._first = folder.resolve(), first
        self._made_up = functools.partial(MadeUp, data.resolve(), self.folder, backbone)

    @classmethod
    @contextlib.contextmanager
    def of(cls, arguments: argparse.Namespace, images: int) -> Iterator["Inputs"]:
        with tempfile.TemporaryDirectory() as scratch:
            yield cls(
                arguments.data,
                arguments.keep or Path(scratch),
                arguments.backbone,
                min(images, _CANDIDATES),
            )

    def image(self, number: int) -> str:
        return image_path(self.folder, number)

    def with_regions(self, count: int) -> Path:
        """A workspace with every layer. It takes 10 GB for a million images."""
        return self._made(f"regions-{count}", MadeUp.fill, count)

    def embeddings(self, count: int) -> Path:
        return self._made(f"final-{count}.npz", MadeUp.save_embeddings, count)

    def imported(self, count: int, command: Command, name: str) -> Path:
        """A workspace with the final layer alone, as this command imports it."""
        target = self.folder / f"final-{count}-{name}"
        if not target.exists():
            timed(*command, "index", "--embeddings", self.embeddings(count), "--workspace", target)
        return target

    def words(self) -> Path:
        return self._made("words.csv", MadeUp.words_table, min(self._first, _LABELLED))

    def concepts(self, count: int) -> Path:
        return self._made(
            f"{count}-concepts.csv", MadeUp.yes_or_no_table, count, min(self._first, _LABELLED)
        )

    def values(self, count: int) -> Path:
        return self._made(
            f"{count}-values.csv", MadeUp.values_table, count, _EXAMPLES_A_VALUE, self._first
        )

    @contextlib.contextmanager
    def copy(self, workspace: Path) -> Iterator[Path]:
        """A copy to teach in. Teaching never changes a data file, so links to them will do."""
        target = self.folder / f"copy-of-{workspace.name}"
        shutil.rmtree(target, ignore_errors=True)
        shutil.copytree(workspace, target, ignore=shutil.ignore_patterns("data"))
        shutil.copytree(workspace / "data", target / "data", copy_function=os.link)
        os.sync()
        yield target
        shutil.rmtree(target)

    def _made(self, name: str, make: Callable[..., None], *arguments: object) -> Path:
        target, is_whole = self.folder / name, self.folder / f"{name}.whole"
        if not is_whole.exists():
            shutil.rmtree(target, ignore_errors=True)
            apart(_make, self._made_up, make, target, *arguments)
            is_whole.touch()
        return target


def _make(made_up: Callable[[], MadeUp], make: Callable[..., None], *arguments: object) -> None:
    make(made_up(), *arguments)
