"""The editors: each builds the latent of a described image, and ranks real ones by it."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
import torch
from sklearn.metrics import euclidean_distances

from comparelearn.arrays import FINAL, Features, Floats, Ints, unit_rows
from comparelearn.data.labels import Examples
from comparelearn.experiments.composition.decoders import train_decoders
from comparelearn.latent.editing import EditableLatent
from comparelearn.learners import Model, Resources
from comparelearn.learners.baselines import ZeroShot
from comparelearn.learners.discriminant import Discriminant
from comparelearn.learners.networks.heads import Heads, HeadsNetwork
from comparelearn.logic import Vocabulary
from comparelearn.settings import Settings


class Editor(Protocol):
    """Words are numbered as in the training vocabulary. Higher scores rank first."""

    parameters: int

    def generate(self, words: Ints, gallery: Features) -> Floats:
        """(queries, words in each) -> (queries, gallery) scores."""

    def edit(self, gallery: Features, rows: Ints, old: Ints, new: Ints) -> Floats:
        """Each image of `rows`, minus its old word, plus the new one, all of one attribute.

        -> (rows, gallery) scores.
        """


def _cosines(queries: Floats, gallery: Features) -> Floats:
    return unit_rows(queries) @ unit_rows(gallery[FINAL]).T


def _nearness(queries: Floats, latents: Floats) -> Floats:
    """It adds in double precision. In single, rounding decides between two near images."""
    return np.asarray(-euclidean_distances(queries, latents, squared=True))


class TextArithmetic:
    parameters = 0

    def __init__(self, train: Examples, resources: Resources) -> None:
        self._texts = ZeroShot(resources=resources).text_embeddings(
            train.labels.vocabulary.concepts
        )

    def generate(self, words: Ints, gallery: Features) -> Floats:
        return _cosines(self._texts[words].sum(axis=1), gallery)

    def edit(self, gallery: Features, rows: Ints, old: Ints, new: Ints) -> Floats:
        images = unit_rows(gallery[FINAL][rows])
        return _cosines(images - self._texts[old] + self._texts[new], gallery)


class Decoders:
    def __init__(self, train: Examples, resources: Resources, heads: Settings, steps: int) -> None:
        learner = Heads(heads, resources)
        learner.fit(train)
        assert isinstance(learner.network, HeadsNetwork)
        self._decoders = train_decoders(learner.network, train, steps, resources.seed)
        self._decoded = self._decoders().numpy()
        own = sum(tensor.numel() for tensor in self._decoders.parameters())
        self.parameters = learner.parameter_count() + own

    def generate(self, words: Ints, gallery: Features) -> Floats:
        return _cosines(self._decoded[words].sum(axis=1), gallery)

    def edit(self, gallery: Features, rows: Ints, old: Ints, new: Ints) -> Floats:
        kept = self._decoders.without(torch.tensor(gallery[FINAL][rows]), torch.tensor(old))
        return _cosines(kept.numpy() + self._decoded[new], gallery)


class Orthogonal:
    """What `search --like IMAGE --set` does, with the default learner."""

    def __init__(self, train: Examples, taught: Sequence[str] | None = None) -> None:
        """With `taught`, only those attributes are learned."""
        self._words = train.labels.vocabulary.concepts
        vocabulary = train.labels.vocabulary
        self._vocabulary: Vocabulary = vocabulary.only(taught or vocabulary.attributes)
        train = train.only(self._vocabulary)
        self._model = Model.fit(Discriminant(), train)
        self._latent = EditableLatent.fit(
            train.features[FINAL], self._model.outcomes(train.features)
        )
        self._centre = self._encode(train.features).mean(axis=0, keepdims=True)
        self.parameters = self._model.learner.parameter_count() + self._latent.effects.size

    def generate(self, words: Ints, gallery: Features) -> Floats:
        queries = []
        for query in words:
            latent = self._centre
            for word in query:
                latent = self._assign(latent, word[None])
            queries.append(latent)
        return _nearness(np.vstack(queries), self._encode(gallery))

    def edit(self, gallery: Features, rows: Ints, old: Ints, new: Ints) -> Floats:
        latents = self._encode(gallery)
        return _nearness(self._assign(latents[rows], new), latents)

    def _encode(self, features: Features) -> Floats:
        return self._latent.encode(features[FINAL], self._model.outcomes(features))

    def _assign(self, latents: Floats, words: Ints) -> Floats:
        attribute = self._words[words[0]].attribute
        first = self._words.index(self._vocabulary.attributes[attribute][0])
        return self._latent.assign(latents, attribute, words - first)


class OneAttribute:
    """`Orthogonal`, taught only the edited attribute, so it must keep the others unlabelled."""

    def __init__(self, train: Examples) -> None:
        vocabulary = train.labels.vocabulary
        editors = {name: Orthogonal(train, [name]) for name in vocabulary.attributes}
        self._of_word = [editors[word.attribute] for word in vocabulary]
        self.parameters = sum(editor.parameters for editor in editors.values())

    def generate(self, words: Ints, gallery: Features) -> Floats:
        each = [[self._of_word[w].generate(w[None, None], gallery)[0] for w in q] for q in words]
        return np.asarray(np.sum(each, axis=1))

    def edit(self, gallery: Features, rows: Ints, old: Ints, new: Ints) -> Floats:
        return self._of_word[int(new[0])].edit(gallery, rows, old, new)
