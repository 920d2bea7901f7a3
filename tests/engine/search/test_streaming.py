"""Any number of hits go out in bounded memory."""

import json
import tracemalloc

import pytest

from comparelearn.engine.search import spool


@pytest.fixture
def _little_memory(monkeypatch):
    monkeypatch.setattr(spool, "_IN_MEMORY", 7)


@pytest.mark.usefixtures("_little_memory")
@pytest.mark.parametrize("top", [0, 6, 7, 14, 15])
def test_the_stream_has_the_hits_of_the_list(taught, top):
    options = {"top": top, "threshold": 0}
    assert [*taught.iter_search("red or bar", **options)] == taught.search("red or bar", **options)


@pytest.mark.usefixtures("_little_memory")
def test_the_workspace_may_change_while_hits_are_read(taught):
    expected, hits = taught.search("red", top=0), taught.iter_search("red")
    first = next(hits)
    taught.forget("color")
    assert [first, *hits] == expected


@pytest.mark.usefixtures("_little_memory")
def test_the_command_prints_every_streamed_hit(command, taught):
    expected = [str(hit.path) for hit in taught.search("red", top=0)]
    search = "search", "red", "--top", 0
    assert [hit["path"] for hit in json.loads(command(*search, "--json").out)] == expected
    assert command(*search, "--print0").out.split("\0")[:-1] == expected
    assert [line.split()[1] for line in command(*search).out.splitlines()] == expected
    assert command("search", "red and blue", "--json").out == "[]\n"


def test_a_spool_holds_little_of_what_passes_through_it():
    count, size = 50_000, 1000
    tracemalloc.start()
    total = sum(map(len, spool.spooled(bytes(size) for _ in range(count))))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert total == count * size
    assert peak < total / 3
