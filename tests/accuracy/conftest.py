"""The tests on photographs share the scorecard's cache of embeddings, and each measurement."""

import functools

import pytest

from benchmarks.labelled import Library
from benchmarks.scorecard.parts import Card


class Scorecard:
    def __init__(self, library):
        self.library = library
        self.card = functools.cache(lambda name: Card(library, name, validation=False))
        self._part = functools.cache(lambda name, part: self.card(name).measure(part))

    def line(self, name, part, title=None):
        return self._part(name, part)[title or part]

    def figures(self, name, part, title=None):
        return self.line(name, part, title).figures()


@pytest.fixture(scope="session")
def scorecard(shared_data):
    return Scorecard(Library.open(shared_data))


def assert_reaches(figures, **floors):
    """`worst_recall=0.4` is a floor on the figure "worst recall"."""
    found = {name: figures[name.replace("_", " ")] for name in floors}
    assert {name: value for name, value in found.items() if value < floors[name]} == {}
