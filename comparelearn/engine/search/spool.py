"""Hold any number of results in bounded memory, until their reader asks for them."""

import itertools
import pickle
from collections.abc import Iterator
from typing import IO, TypeVar

from comparelearn.utils.parallel import batched

_IN_MEMORY = 4096
_Item = TypeVar("_Item")


def spooled(items: Iterator[_Item]) -> Iterator[_Item]:
    """Take all the items now, and give them back one by one. Most wait in a temporary file."""
    first = [*itertools.islice(items, _IN_MEMORY)]
    if len(first) < _IN_MEMORY:
        return iter(first)
    import tempfile

    file, batches = tempfile.TemporaryFile(), 0  # noqa: SIM115
    try:
        for batch in batched(items, _IN_MEMORY):
            pickle.dump(batch, file)
            batches += 1
    except BaseException:
        file.close()
        raise
    return itertools.chain(first, _read_back(file, batches))


def _read_back(file: IO[bytes], batches: int) -> Iterator[_Item]:
    with file:
        file.seek(0)
        for _ in range(batches):
            yield from pickle.load(file)
