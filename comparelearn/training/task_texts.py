"""Turn concepts, and formulas without brackets, into the vectors that condition a network."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from comparelearn.arrays import Floats, unit_rows
from comparelearn.errors import ComparelearnError
from comparelearn.logic import And, Concept, Formula, Not, Or, families
from comparelearn.scoring.prompts import concept_text, network_prompts
from comparelearn.training.network import EmbedWords

OPERATORS = ("concept", "not", "and", "or")


class WordEmbeddings:
    """CLIP's text embeddings of words, cached so that a saved learner needs no text encoder."""

    def __init__(
        self,
        encode_texts: Callable[[Sequence[str]], Floats],
        prompts: Callable[[str], list[str]] = network_prompts,
    ) -> None:
        self._encode, self._prompts = encode_texts, prompts
        self._known: dict[str, Floats] = {}

    def __call__(self, words: Sequence[str]) -> Tensor:
        """-> (words, width), of unit length, after subtracting the mean of some neutral words."""
        for word in words:
            if word not in self._known:
                own, *neutral = unit_rows(self._encode(self._prompts(word)))
                self._known[word] = unit_rows(own - np.mean(neutral, axis=0))
        return torch.tensor(np.array([self._known[word] for word in words]))

    def state(self) -> list[Any]:
        return [list(pair) for pair in self._known.items()]

    def restore(self, state: list[Any]) -> None:
        self._known = dict(state)


class Conditions(nn.Module):
    """Each task as its words' text embeddings, their signs, and its operator.

    CLIP embeds "red and not metal" much like "red and metal", so a formula is given to the network
    in these parts rather than as one sentence. Nothing here is learned, so a new task adds no
    parameters. A literal is a word or its negation.
    """

    def __init__(self) -> None:
        super().__init__()
        self._literals: dict[tuple[Concept, bool], int] = {}
        self._members: list[list[int]] = []
        self.words = torch.empty(0)
        """(words, width), in the order in which they were added."""
        self.texts = torch.empty(0)
        """(literals, width), negated for a negated word."""
        self.shares = torch.empty(0)
        """(tasks, literals): each row averages a task's literals."""
        self.operators = torch.empty(0, dtype=torch.int64)

    def add(self, formulas: Sequence[Formula], embed_words: EmbedWords) -> None:
        for formula in formulas:
            if not (parts := literals(formula)):
                raise ComparelearnError(
                    f"A network takes formulas without brackets, not '{formula}'."
                )
            self._members.append([self._literals.setdefault(x, len(self._literals)) for x in parts])
        words = dict.fromkeys(concept for concept, _ in self._literals)
        self.words = embed_words([*map(concept_text, words)])
        signs = torch.tensor([1.0 if holds else -1.0 for _, holds in self._literals])
        self.texts = (
            embed_words([concept_text(concept) for concept, _ in self._literals]) * signs[:, None]
        )
        self.shares = torch.zeros(len(self._members), len(self._literals))
        for task, members in enumerate(self._members):
            self.shares[task, members] = 1 / len(set(members))
        operators = [OPERATORS.index(families.operator(formula)) for formula in formulas]
        self.operators = torch.cat([self.operators, torch.tensor(operators)])


def literals(formula: Formula) -> list[tuple[Concept, bool]]:
    """-> each word of the formula, and whether it is not negated. Empty if it has brackets."""
    found = []
    for part in formula.operands if isinstance(formula, And | Or) else [formula]:
        word, holds = part, True
        while isinstance(word, Not):
            word, holds = word.operand, not holds
        if not isinstance(word, Concept):
            return []
        found.append((word, holds))
    return found
