"""What the benchmarks on large indexes share: options, and made-up inputs that can be kept."""

import argparse
import contextlib
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import TypeVar

from benchmarks.made_up import MadeUp, image_path
from benchmarks.timing import timed

_Result = TypeVar("_Result")
_LABELLED, _EXAMPLES_A_VALUE = 2000, 5


def options(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="as for benchmarks.set_cards")
    parser.add_argument("--keep", type=Path, help="a folder for the inputs, for the next run too")
    return parser


def apart(work: Callable[..., _Result], *arguments: object) -> _Result:
    """Run in another process, so that its memory counts for no command that is timed later."""
    with ProcessPoolExecutor(1) as process:
        result = process.submit(work, *arguments).result()
    os.sync()  # Or the disk would still be busy with it.
    return result


class Inputs:
    """Each input is made when it is first asked for."""

    def __init__(self, data: Path, folder: Path) -> None:
        self._data, self.folder = data.resolve(), folder.resolve()

    @classmethod
    @contextlib.contextmanager
    def of(cls, arguments: argparse.Namespace) -> Iterator["Inputs"]:
        with tempfile.TemporaryDirectory() as scratch:
            yield cls(arguments.data, arguments.keep or Path(scratch))

    def image(self, number: int) -> str:
        return image_path(self.folder, number)

    def with_regions(self, count: int) -> Path:
        """A workspace with every layer. It takes 10 GB for a million images."""
        return self._made(f"regions-{count}", MadeUp.fill, count)

    def embeddings(self, count: int) -> Path:
        return self._made(f"final-{count}.npz", MadeUp.save_embeddings, count)

    def imported(self, count: int, command: tuple[object, ...], name: str) -> Path:
        """A workspace with the final layer alone, as this command imports it."""
        target = self.folder / f"final-{count}-{name}"
        if not target.exists():
            timed(*command, "index", "--embeddings", self.embeddings(count), "--workspace", target)
        return target

    def words(self) -> Path:
        return self._made("words.csv", MadeUp.words_table, _LABELLED)

    def concepts(self, count: int) -> Path:
        return self._made(f"{count}-concepts.csv", MadeUp.yes_or_no_table, count, _LABELLED)

    def values(self, count: int) -> Path:
        return self._made(f"{count}-values.csv", MadeUp.values_table, count, _EXAMPLES_A_VALUE)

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
            apart(_make, self._data, self.folder, make, target, *arguments)
            is_whole.touch()
        return target


def _make(data: Path, folder: Path, make: Callable[..., None], *arguments: object) -> None:
    make(MadeUp(data, folder), *arguments)
