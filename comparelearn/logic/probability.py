"""The exact probability of a formula, from those of its independent `variables`.

A formula compiles to a circuit: parts that share no variable multiply, and the rest is split by
cases on one variable. Regions are taken one after the other, and equal remainders are computed
once, so the cost grows in proportion to their number.
"""

from collections import Counter
from typing import TypeAlias

import numpy as np

from comparelearn.arrays import Floats
from comparelearn.errors import QueryError
from comparelearn.logic import nodes
from comparelearn.logic.formula import And, Formula, Not, Or, Something, Term
from comparelearn.logic.nodes import WHOLE_IMAGE, Gate, Node, OneOf, Slot
from comparelearn.logic.variables import (
    InRegion,
    Outcomes,
    Throughout,
    Variable,
    subject_of,
    values_of,
)
from comparelearn.logic.vocabulary import Vocabulary

MAX_QUERY_COST = 30_000
"""The most steps of splitting by cases, or by regions."""

_Cases: TypeAlias = list[tuple[OneOf, Node]]
_Step: TypeAlias = Gate | OneOf | _Cases


class Circuit:
    """A formula, compiled once and then evaluated on any number of images.

    Args:
        regions: The number of regions in an image. With none, `something` means the whole image.

    Attributes:
        variables: Those whose tables `log_odds` needs.
    """

    def __init__(self, formula: Formula, vocabulary: Vocabulary, regions: int = 0) -> None:
        self._vocabulary, self._regions = vocabulary, range(regions)
        self._numbers: dict[Variable, int] = {}
        self._cost = 0
        # In dependency order: a node comes after the nodes that it is computed from.
        self._steps: dict[Node, _Step] = {}
        self._root = self._node(formula, positive=True, in_region=False)
        self.variables = list(self._numbers)
        self._compile(self._root)

    def __len__(self) -> int:
        """The number of arrays that an evaluation holds, so that callers can bound its memory."""
        return len(self._steps)

    def is_impossible(self) -> bool:
        """Whether no image at all could satisfy the formula."""
        possible: dict[Node, bool] = {}
        for node, step in self._steps.items():
            if isinstance(step, Gate):
                possible[node] = (all if step.is_and else any)(map(possible.get, step.operands))
            else:
                possible[node] = isinstance(step, OneOf) or any(possible[n] for _, n in step)
        return not possible[self._root]

    def log_odds(self, outcomes: Outcomes) -> Floats:
        """-> (images,). It is -inf for a contradiction and +inf for a tautology.

        P(true) and P(false) are carried side by side, each a sum of products, so that neither
        comes from a subtraction, and images whose probability rounds to 1 still rank apart.
        """
        tables = [np.asarray(outcomes[variable], np.float64) for variable in self.variables]
        zeros: Floats = np.zeros(len(tables[0]))
        results: dict[Node, tuple[Floats, Floats]] = {}

        def chance(leaf: OneOf) -> Floats:
            region, variable = leaf.slot
            table = tables[variable] if region == WHOLE_IMAGE else tables[variable][:, region]
            if len(leaf.outcomes) == 1:
                return table[:, min(leaf.outcomes)]
            indicator = np.zeros(leaf.size)
            indicator[list(leaf.outcomes)] = 1
            return table @ indicator

        for node, step in self._steps.items():
            true = false = zeros
            if isinstance(step, OneOf):
                true, false = chance(step), chance(step.negated())
            elif isinstance(step, Gate):
                # An AND fails at its first false part, and an OR holds at its first true one.
                parts = [results[part][:: 1 if step.is_and else -1] for part in step.operands]
                undecided, decided = parts[0] if parts else (zeros + 1, zeros)
                for passes, decides in parts[1:]:
                    undecided, decided = undecided * passes, decided + undecided * decides
                true, false = (undecided, decided) if step.is_and else (decided, undecided)
            else:
                for case, rest in step:
                    weight = results[case][0]
                    true, false = (
                        true + weight * results[rest][0],
                        false + weight * results[rest][1],
                    )
            results[node] = true, false
        true, false = results[self._root]
        with np.errstate(all="ignore"):
            return np.asarray(np.log(true / false))

    def _node(self, formula: Formula, positive: bool, in_region: bool) -> Node:
        """Push negations down to the terms."""
        match formula:
            case Not(operand):
                return self._node(operand, not positive, in_region)
            case And(operands) | Or(operands):
                parts = [self._node(operand, positive, in_region) for operand in operands]
                return nodes.gate(isinstance(formula, And) == positive, parts)
            case Something(operand) if in_region or not self._regions:
                return self._node(operand, positive, in_region)
            case Something(operand):
                body = self._node(operand, positive, in_region=True)
                return nodes.over_regions(not positive, body, self._regions)
        return self._term(formula, positive, in_region)

    def _term(self, term: Term, positive: bool, in_region: bool) -> Node:
        subject = subject_of(term)
        values = values_of(subject, self._vocabulary)
        value, size = values.index(term), len(values) + 1

        def leaf(variable: Variable, outcome: int, size: int) -> OneOf:
            number = self._numbers.setdefault(variable, len(self._numbers))
            slot = Slot(0 if isinstance(variable, InRegion) else WHOLE_IMAGE, number)
            found = OneOf(slot, frozenset([outcome]), size)
            return found if positive else found.negated()

        if not in_region:
            return leaf(subject, value, size)
        varies = leaf(Throughout(subject), size, size + 1)
        here = nodes.gate(positive, [varies, leaf(InRegion(subject), value, size)])
        return nodes.gate(not positive, [leaf(Throughout(subject), value, size + 1), here])

    def _compile(self, root: Node) -> None:
        # A stack of our own: a long chain of cases would overflow Python's.
        plans: dict[Node, _Step] = {}
        stack = [root]
        while stack:
            node = stack[-1]
            if node in plans:
                self._steps.setdefault(stack.pop(), plans[node])
                continue
            plan = plans[node] = self._plan(node)
            if isinstance(plan, Gate):
                stack.extend(plan.operands)
            elif isinstance(plan, list):
                stack.extend(each for case in plan for each in case)

    def _plan(self, node: Node) -> _Step:
        if isinstance(node, OneOf):
            return node
        if isinstance(node, Gate) and len(groups := nodes.independent_groups(node)) != 1:
            return Gate(node.is_and, frozenset(nodes.gate(node.is_and, g) for g in groups))
        leaves = nodes.leaves(node)
        uses = Counter(leaf.slot for leaf in leaves)
        # The whole image comes first, and then each region in turn.
        slot = min(uses, key=lambda candidate: (candidate.region, -uses[candidate], candidate))
        if slot.region != WHOLE_IMAGE:
            joined = nodes.with_quantifiers_joined(node) if isinstance(node, Gate) else node
            if (opened := nodes.unrolled(joined, slot.region)) != joined:
                self._spend(len(leaves))
                return Gate(True, frozenset([opened]))
        own = [leaf for leaf in leaves if leaf.slot == slot]
        tests, size = {leaf.outcomes for leaf in own}, own[0].size
        alike: dict[tuple[bool, ...], list[int]] = {}
        for outcome in range(size):
            alike.setdefault(tuple(outcome in test for test in tests), []).append(outcome)
        self._spend(len(alike) * len(leaves))
        return [
            (OneOf(slot, frozenset(group), size), nodes.given(node, slot, group[0]))
            for group in alike.values()
        ]

    def _spend(self, steps: int) -> None:
        self._cost += steps
        if self._cost > MAX_QUERY_COST:
            raise QueryError(
                f"The query's exact probability takes more than the limit of {MAX_QUERY_COST:,} "
                "steps. Name each concept in fewer places, or split the query."
            )
