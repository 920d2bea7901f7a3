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

    def f1_of_words(self, name):
        return {w: each.draws[0] for w, each in self.line(name, "typed").measures["F1"].items()}


@pytest.fixture(scope="session")
def default(shared_data):
    return Scorecard(Library.open(shared_data))


@pytest.fixture(scope="session")
def fast(shared_data):
    return Scorecard(Library.open(shared_data, "fast"))


@pytest.fixture(params=["default", "fast"])
def scorecard(request, default, fast):
    """Both are asked for by name, since one that opened later would get a test's empty cache."""
    return {"default": default, "fast": fast}[request.param]


def assert_reaches(figures, **floors):
    """`worst_recall=0.4` is a floor on the figure "worst recall"."""
    found = {name: figures[name.replace("_", " ")] for name in floors}
    assert {name: value for name, value in found.items() if value < floors[name]} == {}
