"""Concepts as the hyperedges of a hypernetx hypergraph, and the lattice of their implications."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from comparelearn.engine.results.relations import Combination, Relations
from comparelearn.utils.extras import import_extra


def import_hypernetx() -> Any:
    return import_extra("hypernetx", "The hypergraph of concepts", "relations")


def hypergraph(combinations: Sequence[Combination]) -> Any:
    """Build a hypergraph with a hyperedge for each concept and a node for each combination.

    Nodes are numbered as given, and weighted by their number of images. The empty combination is
    in no hyperedge, so it has no node.
    """
    hypernetx = import_hypernetx()
    members: dict[str, list[int]] = {}
    for node, combination in enumerate(combinations):
        for name in combination.concepts:
            members.setdefault(name, []).append(node)
    weights = {n: {"weight": each.images} for n, each in enumerate(combinations) if each.concepts}
    return (
        hypernetx.Hypergraph(members, node_properties=weights)
        if members
        else hypernetx.Hypergraph()
    )


def implication_lattice(relations: Relations) -> Any:
    """Build the smallest lattice in which each concept is below those that it implies.

    It is a networkx graph whose edges point up. A node's `names` are its concepts; a node that only
    joins edges has none.

    A lattice of the real images would have a node for every combination, and every classifier
    error would break an implication. So it is built from one made-up image for each concept, which
    has that concept and all that it implies.
    """
    hypernetx = import_hypernetx()
    names = list(relations.concepts)
    implies = np.eye(len(names))
    for each in relations.implications:
        implies[names.index(each.first), names.index(each.second)] = 1
    closure = np.linalg.matrix_power(implies, len(names)) > 0
    members = {
        str(concept): [f"ideal {image}" for image in np.flatnonzero(column)]
        for concept, column in enumerate(closure.T)
    }
    lattice = hypernetx.HypergraphLattice(hypernetx.Hypergraph(members)).digraph
    for _, node in lattice.nodes(data=True):
        node["names"] = [names[concept] for concept in sorted(map(int, node["concept"].properties))]
    return lattice
