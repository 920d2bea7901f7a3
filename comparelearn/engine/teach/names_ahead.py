"""Encode a large table's names on another core, while its examples are being stored."""

import contextlib
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from comparelearn.engine.context import Context
from comparelearn.logic import Vocabulary
from comparelearn.utils.parallel import batched

_NAMES_AT_ONCE = 64


@contextlib.contextmanager
def reading_names_ahead(
    context: Context, concepts: Vocabulary, learner: str | None
) -> Iterator[None]:
    """The context keeps what is encoded. The fit does the rest, and meets any error itself."""
    from comparelearn.learners import DEFAULT_LEARNER, LEARNERS  # Slow to import.

    taught = context.store.read(lambda snapshot: snapshot.concepts.vocabulary())
    new, is_over = [each.word for each in concepts if each not in taught], threading.Event()

    def read() -> None:
        for words in batched(new, _NAMES_AT_ONCE):
            if not is_over.is_set():
                context.text_reader().read_ahead(words)

    needs_names = LEARNERS[learner or DEFAULT_LEARNER].uses_collection
    with ThreadPoolExecutor(1) as pool:
        if len(new) > _NAMES_AT_ONCE and needs_names and context.has_text_encoder():
            pool.submit(read)
        try:
            yield
        finally:
            is_over.set()
