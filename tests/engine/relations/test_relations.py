import base64
import itertools
import re
import sys
from pathlib import Path
from xml.etree import ElementTree

import networkx
import numpy as np
import pytest
import scipy.stats
from hypothesis import given, settings
from hypothesis import strategies as st

from comparelearn import ComparelearnError, Workspace
from comparelearn.engine.relations import find, hypergraph
from comparelearn.store import Attribute, Listing, Store


def store_with(folder, truths, unlisted=0):
    """Attribute -> word -> whether it holds of each image. The last images are not indexed."""
    store = Store(Path(folder))
    with store.write() as snapshot:
        count = len(next(iter(next(iter(truths.values())).values())))
        digests = [row.to_bytes(4) for row in range(count)]
        snapshot.images.append(digests, {"final": np.ones((count, 2))})
        snapshot.images.put_listings(Listing(f"/{n}", None, n) for n in range(count - unlisted))
        for name, words in truths.items():
            model = snapshot.concepts.save_model({})
            snapshot.concepts.put_attribute(Attribute(name, [*words], "discriminant"), model)
            chances = np.column_stack([*words.values(), np.zeros(count)]) * 0.8 + 0.01
            chances[:, -1] = 1 - chances[:, :-1].sum(axis=1)
            snapshot.concepts.attributes()[name].scores.write(0, chances)
    return store


def relations_of(store, *names, threshold=0.5):
    return store.read(lambda snapshot: find.relations(snapshot, names, threshold))


def pairs(relations):
    return {(each.first, each.second) for each in relations}


@pytest.fixture
def zoo():
    rng = np.random.default_rng(0)
    kind, coat = rng.integers(4, size=2000), rng.integers(2, size=2000)
    dog = (kind == 0) ^ (rng.random(2000) < 0.005)
    truths = {
        "animal": (kind < 2) ^ (rng.random(2000) < 0.01),
        "dog": dog,
        "car": kind == 2,
        "tabby": (kind == 1) & (coat == 0),
        "comet": np.arange(2000) < 8,
        "eclipse": np.arange(2000) >= 1992,
        "photo": rng.random(2000) < 0.99,
    }
    alone = {name: {name: holds} for name, holds in truths.items()}
    return store_with("zoo", alone | {"coat": {"dark": coat == 0, "light": coat == 1}})


def test_rules_are_found_through_a_few_errors_and_not_made_up(zoo):
    found = relations_of(zoo)
    assert pairs(found.implications) == {("dog", "animal"), ("tabby", "animal"), ("tabby", "dark")}
    assert pairs(found.exclusions) == {
        ("animal", "car"),
        ("dog", "car"),
        ("dog", "tabby"),
        ("car", "tabby"),
    }
    assert pairs(found.entailed_exclusions) == {("tabby", "light")}
    assert found.attributes == {"coat": ["dark", "light"]}
    assert {("dog", "dark"), ("dog", "photo")} <= pairs(found.overlaps)
    assert not {("dark", "light"), ("comet", "eclipse")} & pairs(found.overlaps)


def test_names_and_threshold_narrow_the_census(zoo):
    assert list(relations_of(zoo, "Coat", "dog").concepts) == ["dark", "light", "dog"]
    assert set(relations_of(zoo, threshold=0.9).concepts.values()) == {0}
    with pytest.raises(ComparelearnError, match="Did you mean dog"):
        relations_of(zoo, "dogs")
    with pytest.raises(ComparelearnError, match="`threshold` must be"):
        relations_of(zoo, threshold=0)


def test_many_independent_concepts_show_no_rule(monkeypatch):
    monkeypatch.setattr(find, "_NUMBERS_AT_ONCE", 10_000)
    rng = np.random.default_rng(1)
    truth = rng.random((600, 70)) < rng.choice([0.01, 0.05, 0.5, 0.97], 70)
    alone = {f"c{n}": {f"c{n}": column} for n, column in enumerate(truth.T)}
    found = relations_of(store_with("many", alone, unlisted=100))
    assert found.implications == found.exclusions == []
    assert (found.images, len(found.overlaps)) == (500, find.MAX_RELATIONS)
    shared = truth[:500].T.astype(int) @ truth[:500]
    assert found.left_out == np.triu(shared > 1, 1).sum() - find.MAX_RELATIONS
    assert all(r.both == shared[int(r.first[1:]), int(r.second[1:])] for r in found.overlaps)


@settings(max_examples=15)
@given(st.lists(st.tuples(st.booleans(), st.booleans(), st.booleans()), min_size=1, max_size=30))
def test_combinations_partition_the_images(tmp_path_factory, rows):
    alone = {name: {name: np.array(rows)[:, n]} for n, name in enumerate("abc")}
    found = relations_of(store_with(tmp_path_factory.mktemp("store"), alone))
    counted = {tuple(itertools.compress("abc", row)): rows.count(row) for row in rows}
    assert {tuple(each.concepts): each.images for each in found.combinations} == counted


def test_the_chance_is_hypergeometric():
    shared = np.arange(6)
    chances = find._overlap_probability(shared, np.array(40), np.array(70), 300)
    assert chances == pytest.approx(scipy.stats.hypergeom.pmf(shared, 300, 40, 70))


def test_the_hypergraph_weighs_its_nodes(zoo):
    workspace = Workspace(zoo.folder)
    graph, counts = workspace.hypergraph(), workspace.relations().concepts
    weights = {e: sum(graph.nodes[node].weight for node in graph.edges[e]) for e in graph.edges}
    assert weights == counts
    assert len(graph.nodes) < 60


def test_names_may_come_as_a_list_but_not_an_empty_one(zoo):
    workspace = Workspace(zoo.folder)
    names = list(workspace.relations().concepts)[:3]
    assert list(workspace.relations(names[:2], names[2]).concepts) == names
    with pytest.raises(ComparelearnError, match="list of names is empty"):
        workspace.relations([])


def test_the_lattice_orders_concepts_by_implication(zoo):
    found = relations_of(zoo)
    lattice = hypergraph.implication_lattice(found)
    node_of = {name: node for node, names in lattice.nodes(data="names") for name in names}
    below = {
        (a, b)
        for a, b in itertools.permutations(found.concepts, 2)
        if networkx.has_path(lattice, node_of[a], node_of[b])
    }
    assert below == pairs(found.implications)


def test_the_command_and_its_page(command, monkeypatch):
    name, holds = "<i>$\\bad$ 猫", np.arange(200) < 50
    many = {f"c{n}": {f"c{n}": np.arange(200) % (n + 2) == 0} for n in range(25)}
    store_with(".comparelearn", {name: {name: holds}, "cat": {"cat": holds}, **many})
    assert f"cat implies {name}" in command("relations", "--out", "page.html").out
    page = Path("page.html").read_text(encoding="utf-8")
    assert "<i>" not in page
    assert "<b>cat</b> implies <b>&lt;i&gt;" in page
    assert "24 of the 27 concepts" in page
    for plot in re.findall('base64,([^"]+)', page):
        assert name in "".join(ElementTree.fromstring(base64.b64decode(plot)).itertext())
    assert command.json("relations", "cat", "c0")["overlaps"] == [
        {"first": "cat", "second": "c0", "both": 25, "expected": 25}
    ]
    command("relations", "cat", "--threshold", "1", "--out", "page.html")
    Path("mine.html").write_text("Mine")
    assert "Choose another name" in command.refusal("relations", "--out", "mine.html")
    monkeypatch.setitem(sys.modules, "hypernetx", None)
    assert "pip install '.[relations]'" in command.refusal("relations", "--out", "page.html")
    assert "Nothing is taught" in command.refusal("relations", "--workspace", "empty")
