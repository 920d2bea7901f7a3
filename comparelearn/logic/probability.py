"""The exact probability of a formula.

Each attribute is a random variable whose outcomes are its values and "none of these", and each
phrase is a variable with the outcomes yes and no. Variables are independent. A formula compiles
to a circuit: parts that share no variable multiply, and the rest is split by cases on one variable.
"""

import itertools
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from comparelearn.arrays import Floats
from comparelearn.errors import QueryError
from comparelearn.logic.formula import And, Formula, Not, Or, Phrase, terms
from comparelearn.logic.vocabulary import Concept, Vocabulary

MAX_QUERY_COST = 30_000
"""The most steps of splitting by cases. A formula that names each attribute once has none."""

Variable: TypeAlias = str | Phrase
Outcomes: TypeAlias = Mapping[Any, Floats]
"""Variable -> (images, values + 1) probabilities. The last column is "none of these"."""


@dataclass(frozen=True)
class _OneOf:
    """The variable takes one of these outcomes."""

    variable: int
    outcomes: frozenset[int]


@dataclass(frozen=True)
class _Gate:
    is_and: bool
    operands: frozenset["_Node"]


_Node: TypeAlias = _OneOf | _Gate
_TRUE, _FALSE = _Gate(True, frozenset()), _Gate(False, frozenset())
_Cases: TypeAlias = list[tuple[_OneOf, _Node]]


class Circuit:
    """A formula, compiled once and then evaluated on any number of images."""

    def __init__(self, formula: Formula, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self.variables: list[Variable] = list(
            dict.fromkeys(t.attribute if isinstance(t, Concept) else t for t in terms(formula))
        )
        self._outcomes = [
            frozenset(range(2 if isinstance(v, Phrase) else len(vocabulary.attributes[v]) + 1))
            for v in self.variables
        ]
        self._cost = 0
        # In dependency order: a node comes after the nodes that it is computed from.
        self._steps: dict[_Node, _Gate | _OneOf | _Cases] = {}
        self._root = self._push_negations(formula, positive=True)
        self._compile(self._root)

    def __len__(self) -> int:
        """The number of arrays that an evaluation holds, so that callers can bound its memory."""
        return len(self._steps)

    def log_odds(self, outcomes: Outcomes) -> Floats:
        """-> (images,). It is -inf for a contradiction and +inf for a tautology.

        P(true) and P(false) are carried side by side, each a sum of products, so that neither
        comes from a subtraction, and images whose probability rounds to 1 still rank apart.
        """
        tables = [np.asarray(outcomes[variable], np.float64) for variable in self.variables]
        zeros: Floats = np.zeros(len(tables[0]))
        results: dict[_Node, tuple[Floats, Floats]] = {}

        def chance(variable: int, allowed: frozenset[int]) -> Floats:
            indicator = np.zeros(tables[variable].shape[1])
            indicator[list(allowed)] = 1
            return tables[variable] @ indicator

        for node, step in self._steps.items():
            true = false = zeros
            if isinstance(step, _OneOf):
                true = chance(step.variable, step.outcomes)
                false = chance(step.variable, self._outcomes[step.variable] - step.outcomes)
            elif isinstance(step, _Gate):
                # An AND fails at its first false part, and an OR holds at its first true one.
                undecided, decided = true + 1, false
                for part in step.operands:
                    passes, decides = results[part] if step.is_and else results[part][::-1]
                    undecided, decided = undecided * passes, decided + undecided * decides
                true, false = (undecided, decided) if step.is_and else (decided, undecided)
            else:
                for case, rest in step:
                    weight = chance(case.variable, case.outcomes)
                    true, false = (
                        true + weight * results[rest][0],
                        false + weight * results[rest][1],
                    )
            results[node] = true, false
        true, false = results[self._root]
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(true) - np.log(false))

    def _push_negations(self, formula: Formula, positive: bool) -> _Node:
        """Push negations down to the terms."""
        match formula:
            case Not(operand):
                return self._push_negations(operand, not positive)
            case And(operands) | Or(operands):
                parts = (self._push_negations(operand, positive) for operand in operands)
                return self._gate(isinstance(formula, And) == positive, parts)
            case Phrase():
                variable, outcome = self.variables.index(formula), 0
            case Concept(attribute):
                variable = self.variables.index(attribute)
                outcome = self._vocabulary.attributes[attribute].index(formula)
        chosen = frozenset([outcome])
        return _OneOf(variable, chosen if positive else self._outcomes[variable] - chosen)

    def _gate(self, is_and: bool, operands: Iterable[_Node]) -> _Node:
        """Build a gate: flattened, with constants folded and one leaf for each variable."""
        deciding = _FALSE if is_and else _TRUE
        leaves: dict[int, frozenset[int]] = {}
        kept: set[_Node] = set()
        for operand in itertools.chain.from_iterable(
            node.operands if isinstance(node, _Gate) and node.is_and == is_and else [node]
            for node in operands
        ):
            if isinstance(operand, _Gate):
                kept.add(operand)
                continue
            seen = leaves.get(operand.variable, operand.outcomes)
            merged = seen & operand.outcomes if is_and else seen | operand.outcomes
            if not merged or merged == self._outcomes[operand.variable]:
                return deciding
            leaves[operand.variable] = merged
        if deciding in kept:
            return deciding
        kept.update(itertools.starmap(_OneOf, leaves.items()))
        return kept.pop() if len(kept) == 1 else _Gate(is_and, frozenset(kept))

    def _compile(self, root: _Node) -> None:
        # A stack of our own: a long chain of cases would overflow Python's.
        plans: dict[_Node, _Gate | _OneOf | _Cases] = {}
        stack = [root]
        while stack:
            node = stack[-1]
            if node in plans:
                self._steps.setdefault(stack.pop(), plans[node])
                continue
            plan = plans[node] = node if isinstance(node, _OneOf) else self._plan(node)
            if isinstance(plan, _Gate):
                stack.extend(plan.operands)
            elif isinstance(plan, list):
                stack.extend(rest for _, rest in plan)

    def _plan(self, gate: _Gate) -> _Gate | _Cases:
        parts = _independent_parts(gate)
        if len(parts) != 1:
            return _Gate(gate.is_and, frozenset(self._gate(gate.is_and, part) for part in parts))
        leaves = _leaves(gate)
        uses = Counter(leaf.variable for leaf in leaves)
        variable = min(uses, key=lambda candidate: (-uses[candidate], candidate))
        tests = {leaf.outcomes for leaf in leaves if leaf.variable == variable}
        alike: dict[tuple[bool, ...], list[int]] = {}
        for outcome in self._outcomes[variable]:
            alike.setdefault(tuple(outcome in test for test in tests), []).append(outcome)
        self._cost += len(alike) * len(leaves)
        if self._cost > MAX_QUERY_COST:
            raise QueryError(
                f"The query's exact probability takes more than the limit of {MAX_QUERY_COST:,} "
                "steps. Name each concept in fewer places, or split the query."
            )
        return [
            (_OneOf(variable, frozenset(group)), self._given(gate, variable, group[0]))
            for group in alike.values()
        ]

    def _given(self, node: _Node, variable: int, outcome: int) -> _Node:
        if isinstance(node, _Gate):
            operands = (self._given(operand, variable, outcome) for operand in node.operands)
            return self._gate(node.is_and, operands)
        if node.variable != variable:
            return node
        return _TRUE if outcome in node.outcomes else _FALSE


def _leaves(node: _Node) -> list[_OneOf]:
    if isinstance(node, _OneOf):
        return [node]
    return [leaf for operand in node.operands for leaf in _leaves(operand)]


def _independent_parts(gate: _Gate) -> list[list[_Node]]:
    """Group the operands so that no two groups share a variable."""
    parts: list[tuple[set[int], list[_Node]]] = []
    for operand in gate.operands:
        variables, members = {leaf.variable for leaf in _leaves(operand)}, [operand]
        apart = []
        for part in parts:
            if part[0].isdisjoint(variables):
                apart.append(part)
            else:
                variables |= part[0]
                members += part[1]
        parts = [*apart, (variables, members)]
    return [members for _, members in parts]
