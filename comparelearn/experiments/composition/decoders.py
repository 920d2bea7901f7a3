"""The decoders of Bao, Lattimer and Chai: networks from a word's prototype to CLIP's space."""

import itertools

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from comparelearn.arrays import FINAL
from comparelearn.data.batches import ComparisonBatches
from comparelearn.data.labels import Examples
from comparelearn.learners.networks.heads import LATENT, HeadsNetwork
from comparelearn.logic import YES
from comparelearn.training.loop import seeded

_HIDDEN = (64, 64, 96)
_DROPOUT = 0.2
_PAIRS = 32
_LEARNING_RATE = 3e-3


class WordDecoders(nn.Module):
    """All the words' decoders, stacked. Words are numbered as the heads' tasks are."""

    def __init__(self, heads: HeadsNetwork) -> None:
        super().__init__()
        self.filters = torch.stack([head.filter.detach() for head in heads.all()])
        self.prototypes = torch.stack([head.prototype for head in heads.all()])
        sizes = itertools.pairwise([LATENT, *_HIDDEN, heads.width])
        words = len(self.filters)
        # The last row of each matrix is the bias.
        self.layers = nn.ParameterList(torch.randn(words, a + 1, b) / a**0.5 for a, b in sizes)

    def forward(self) -> Tensor:
        """-> (words, width): each word's decoded prototype."""
        values = self.prototypes[:, None]
        for number, layer in enumerate(self.layers):
            if number:
                values = functional.dropout(values.relu(), _DROPOUT, self.training)
            values = values @ layer[:, :-1] + layer[:, -1:]
        return values[:, 0]

    def without(self, embeddings: Tensor, words: Tensor) -> Tensor:
        """(..., width), (...,) -> the embeddings, minus what the words' filters select."""
        return embeddings * (1 - self.filters[words])


def train_decoders(heads: HeadsNetwork, examples: Examples, steps: int, seed: int) -> WordDecoders:
    """Train on pairs: editing either image of a pair to the word must give the positive one."""
    labels, images = examples.labels, torch.tensor(examples.features[FINAL])
    sources = [ComparisonBatches(word, labels) for word in labels.vocabulary]
    # For each word and image, the image's own word of that attribute.
    own_words = np.empty((len(sources), len(labels)), int)
    for columns in map(labels.vocabulary.columns, labels.vocabulary.attributes):
        own_words[columns] = columns.start + (labels.truth[:, columns] == YES).argmax(axis=1)
    with seeded(seed) as rng:
        decoders = WordDecoders(heads)
        optimiser = torch.optim.Adam(decoders.parameters(), _LEARNING_RATE)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
        for _ in range(steps):
            similar, dissimilar = np.stack([each.draw(_PAIRS, rng) for each in sources], axis=1)
            decoded, loss = decoders()[:, None], torch.zeros(())
            for rows in (dissimilar, similar):
                words = torch.from_numpy(np.take_along_axis(own_words, rows, axis=1))
                edited = decoders.without(images[rows], words) + decoded
                loss = loss + functional.mse_loss(edited, images[similar])
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
    return decoders.eval().requires_grad_(False)
