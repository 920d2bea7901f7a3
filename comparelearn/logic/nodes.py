"""The nodes of a circuit, and how they simplify. Negations are already pushed into the leaves."""

import itertools
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeAlias

WHOLE_IMAGE = -1


class Slot(NamedTuple):
    """A variable, by its number, in one region or in the whole image."""

    region: int
    variable: int


@dataclass(frozen=True)
class OneOf:
    """The variable takes one of these outcomes, out of `size`."""

    slot: Slot
    outcomes: frozenset[int]
    size: int

    def negated(self) -> "OneOf":
        return replace(self, outcomes=frozenset(range(self.size)) - self.outcomes)


@dataclass(frozen=True)
class Gate:
    is_and: bool
    operands: frozenset["Node"]


@dataclass(frozen=True)
class OverRegions:
    """The body holds in all of the regions, or in any. Its leaves name the first of them."""

    is_and: bool
    body: "Node"
    regions: range


Node: TypeAlias = OneOf | Gate | OverRegions
TRUE, FALSE = Gate(True, frozenset()), Gate(False, frozenset())


def gate(is_and: bool, operands: Iterable[Node]) -> Node:
    """Build a gate: flattened, with constants folded and one leaf for each slot."""
    deciding = FALSE if is_and else TRUE
    merged: dict[Slot, OneOf] = {}
    kept: set[Node] = set()
    for operand in itertools.chain.from_iterable(
        node.operands if isinstance(node, Gate) and node.is_and == is_and else [node]
        for node in operands
    ):
        if not isinstance(operand, OneOf):
            kept.add(operand)
            continue
        seen = merged.get(operand.slot, operand).outcomes
        outcomes = seen & operand.outcomes if is_and else seen | operand.outcomes
        if len(outcomes) in (0, operand.size):
            return deciding
        merged[operand.slot] = OneOf(operand.slot, outcomes, operand.size)
    if deciding in kept:
        return deciding
    kept.update(merged.values())
    return kept.pop() if len(kept) == 1 else Gate(is_and, frozenset(kept))


def over_regions(is_and: bool, body: Node, regions: range) -> Node:
    """Build a quantifier, with all that can be taken out of it in front of it."""
    if len(regions) == 1 or not _depends_on_region(body):
        return body
    if isinstance(body, Gate):
        fixed = [each for each in body.operands if not _depends_on_region(each)]
        if fixed:
            rest = gate(body.is_and, body.operands.difference(fixed))
            return gate(body.is_and, [*fixed, over_regions(is_and, rest, regions)])
        if body.is_and == is_and and len(groups := independent_groups(body)) > 1:
            return gate(is_and, (over_regions(is_and, gate(is_and, g), regions) for g in groups))
    return OverRegions(is_and, body, regions)


def unrolled(node: Node, region: int) -> Node:
    """Take this region out of each quantifier that starts with it."""
    if isinstance(node, Gate):
        return gate(node.is_and, (unrolled(each, region) for each in node.operands))
    if isinstance(node, OneOf) or node.regions.start != region:
        return node

    def in_next_region(leaf: OneOf) -> Node:
        is_local = leaf.slot.region == region
        return replace(leaf, slot=leaf.slot._replace(region=region + 1)) if is_local else leaf

    rest = over_regions(node.is_and, _with_leaves(node.body, in_next_region), node.regions[1:])
    return gate(node.is_and, [node.body, rest])


def given(node: Node, slot: Slot, outcome: int) -> Node:
    """What is left of a node once a variable's outcome is known."""

    def decided(leaf: OneOf) -> Node:
        if leaf.slot != slot:
            return leaf
        return TRUE if outcome in leaf.outcomes else FALSE

    return _with_leaves(node, decided)


def with_quantifiers_joined(node: Gate) -> Node:
    """Make one quantifier of those of the gate's own kind: "any a, or any b" is "any a or b"."""
    bodies: dict[range, list[Node]] = {}
    others = []
    for operand in node.operands:
        if isinstance(operand, OverRegions) and operand.is_and == node.is_and:
            bodies.setdefault(operand.regions, []).append(operand.body)
        else:
            others.append(operand)
    joined = (OverRegions(node.is_and, gate(node.is_and, b), r) for r, b in bodies.items())
    return gate(node.is_and, [*others, *joined])


def leaves(node: Node) -> list[OneOf]:
    if isinstance(node, OneOf):
        return [node]
    if isinstance(node, OverRegions):
        return leaves(node.body)
    return [leaf for operand in node.operands for leaf in leaves(operand)]


def independent_groups(node: Gate) -> list[list[Node]]:
    """Group the operands so that no two groups share a slot."""
    groups: list[tuple[set[Slot], list[Node]]] = []
    for operand in node.operands:
        slots, members = _slots(operand), [operand]
        apart = []
        for group in groups:
            if group[0].isdisjoint(slots):
                apart.append(group)
            else:
                slots |= group[0]
                members += group[1]
        groups = [*apart, (slots, members)]
    return [members for _, members in groups]


def _slots(node: Node) -> set[Slot]:
    if isinstance(node, OneOf):
        return {node.slot}
    if isinstance(node, Gate):
        return set().union(*map(_slots, node.operands))
    return {
        slot if slot.region == WHOLE_IMAGE else Slot(region, slot.variable)
        for slot in _slots(node.body)
        for region in node.regions
    }


def _depends_on_region(node: Node) -> bool:
    return any(leaf.slot.region != WHOLE_IMAGE for leaf in leaves(node))


def _with_leaves(node: Node, change: Callable[[OneOf], Node]) -> Node:
    if isinstance(node, OneOf):
        return change(node)
    if isinstance(node, Gate):
        return gate(node.is_and, (_with_leaves(each, change) for each in node.operands))
    body = _with_leaves(node.body, change)
    return node if body == node.body else over_regions(node.is_and, body, node.regions)
