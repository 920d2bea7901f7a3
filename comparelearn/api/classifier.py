"""Any learner as a scikit-learn classifier."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_consistent_length, check_random_state
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets, unique_labels
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from comparelearn.api.embedder import Embedder
from comparelearn.api.examples import LABEL, as_features
from comparelearn.api.lessons import make_lessons
from comparelearn.api.model import ConceptModel, EncodeTexts
from comparelearn.api.raw_features import LengthKeeper
from comparelearn.arrays import Floats
from comparelearn.data.labels import Examples, Labels
from comparelearn.learners import DEFAULT_LEARNER, LEARNERS
from comparelearn.learners.baselines import ZeroShot
from comparelearn.learners.neural import NeuralLearner
from comparelearn.logic import Concept
from comparelearn.training.lessons import Lesson
from comparelearn.training.scenarios import Scenario
from comparelearn.training.strategies import STRATEGIES

_Columns = dict[str, NDArray[Any]]
"""Attribute -> each row's class."""
_PARTNERS_OF_A_CLASS = 20


def _continues(classifier: "ConceptClassifier") -> bool:
    if not LEARNERS[classifier.learner].continues:
        raise AttributeError(f"The learner {classifier.learner} cannot continue. Use `fit`.")
    return True


class ConceptClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A scikit-learn classifier on features of any width, by any of the learners.

    `y` is one column of classes, or a table with a column for each attribute: a DataFrame, a
    dictionary or a 2-D array. For a table, `classes_` and `predict_proba` are lists with an entry
    for each column, as in scikit-learn's own classifiers.

    Args:
        learner: The learner's name.
        strategy: The continual-learning strategy's name. By default, the learner's own.
        settings: The learner's settings, by name.
        scenario: How `fit` divides the classes into lessons, under any strategy but "joint".
        normalize: Whether only a row's direction counts, as for CLIP's embeddings. Otherwise the
            columns are centred and scaled, and a row's length counts too.
        backbone: The backbone whose text encoder reads the classes' names, for a learner that
            needs text.
        encode_texts: Instead of `backbone`, a function from texts to a (texts, width) array.
        random_state: Seeds the weights, the batches and the order of the lessons.

    Attributes:
        classes_: The sorted classes.
        model_: The `ConceptModel`.

    Example:
        >>> classifier = ConceptClassifier().fit([[1], [2], [8], [9]], ["low"] * 2 + ["high"] * 2)
        >>> classifier.predict([[0], [7]]).tolist()
        ['low', 'high']
    """

    model_: ConceptModel
    _seed: int

    def __init__(
        self,
        learner: str = DEFAULT_LEARNER,
        strategy: str | None = None,
        settings: Mapping[str, Any] | None = None,
        *,
        scenario: Scenario = "word-by-word",
        normalize: bool = False,
        backbone: str | None = None,
        encode_texts: EncodeTexts | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.learner = learner
        self.strategy = strategy
        self.settings = settings
        self.scenario = scenario
        self.normalize = normalize
        self.backbone = backbone
        self.encode_texts = encode_texts
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> "ConceptClassifier":
        """Learn anew from (rows, width) features and their classes."""
        rows, columns = self._start(X, y)
        self._add_classes(columns)
        if examples := self._examples(rows, columns):
            strategy = self.strategy or getattr(self.model_.learner.settings, "strategy", "joint")
            lessons = [Lesson.of(examples)]
            if STRATEGIES[strategy].in_sequence:
                lessons = make_lessons(examples, self.scenario, seed=self._seed)
            for lesson in lessons:
                self.model_.learn(lesson)
        self._keep_partners(rows, columns)
        self._is_fitted = True
        return self

    @available_if(_continues)  # type: ignore[untyped-decorator]
    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> "ConceptClassifier":
        """Teach one more lesson, which may bring new classes.

        Args:
            X: (rows, width) features.
            y: Their classes.
            classes: Classes to list in `classes_` before they arrive, with probability 0. For a
                table, a list of them for each column.
        """
        if self.__sklearn_is_fitted__():
            rows, columns = self._checked(X, y, reset=False)
            if list(columns) != list(self._seen):
                raise ValueError(f"y has the columns {list(columns)}, not {list(self._seen)}.")
        else:
            rows, columns = self._start(X, y)
        self._add_classes(columns, classes)
        both = self._with_partners(rows, columns)
        taught = both if self._needs_partners(columns) else (rows, columns)
        if examples := self._examples(*taught):
            self.model_.learn(examples)
        self._keep_partners(*both)
        self._is_fitted = True
        return self

    def predict_proba(self, X: Any) -> Floats | list[Floats]:
        """Return (rows, classes) probabilities, in the order of `classes_`."""
        tables = self._probabilities(X)
        return tables if len(tables) > 1 else tables[0]

    def predict(self, X: Any) -> NDArray[Any]:
        """Return each row's class, or for a table a (rows, columns) array."""
        tables = self._probabilities(X)
        best = [
            own[p.argmax(axis=1)] for own, p in zip(self._classes.values(), tables, strict=True)
        ]
        if len(best) == 1:
            return np.asarray(best[0])
        is_mixed = len({column.dtype.kind for column in best}) > 1
        return np.column_stack([column.astype(object) if is_mixed else column for column in best])

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the share of the rows in which every column is predicted correctly."""
        columns = _columns_of(y)
        if columns.keys() == self._classes.keys():
            columns = {name: columns[name] for name in self._classes}
        check_consistent_length(X, *columns.values(), sample_weight)
        predicted = self.predict(X)
        pairs = zip(predicted.reshape(len(predicted), -1).T, columns.values(), strict=True)
        correct = np.all([found == true for found, true in pairs], axis=0)
        return float(np.average(correct, weights=sample_weight))

    def __sklearn_is_fitted__(self) -> bool:
        return getattr(self, "_is_fitted", False)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = tags.classifier_tags.multi_label = True
        return tags

    def _start(self, X: Any, y: Any) -> tuple[Floats, _Columns]:
        self._is_fitted = False
        rows, columns = self._checked(X, y, reset=True)
        self._seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        texts = self.encode_texts or (
            Embedder(self.backbone).encode_texts if self.backbone else None
        )
        self.model_ = ConceptModel(
            self.learner, self.strategy, self.settings, seed=self._seed, encode_texts=texts
        )
        self._seen: _Columns = {name: column[:0] for name, column in columns.items()}
        self._classes = dict(self._seen)
        self._partners = rows[:0], dict(self._seen)
        self._length_keeper: LengthKeeper | None = None
        return rows, columns

    def _checked(self, X: Any, y: Any, reset: bool) -> tuple[Floats, _Columns]:
        if y is None:
            raise ValueError("ConceptClassifier requires y to be passed, but the target y is None")
        rows, columns = validate_data(self, X, reset=reset, dtype=np.float64), _columns_of(y)
        check_consistent_length(rows, *columns.values())
        return rows, columns

    def _add_classes(self, columns: _Columns, announced: Any = None) -> None:
        if announced is not None:
            lists = announced if len(columns) > 1 else [announced]
            self._classes = _united(self._classes, dict(zip(columns, lists, strict=True)))
        self._seen, self._classes = _united(self._seen, columns), _united(self._classes, columns)
        classes = list(self._classes.values())
        self.classes_ = classes if len(classes) > 1 else classes[0]

    def _examples(self, rows: Floats, columns: _Columns) -> Examples | None:
        """The rows, labelled in the columns that have two classes or more. None without any."""
        words = {n: _words(own) for n, own in columns.items() if len(self._seen[n]) > 1}
        if not words:
            return None
        keeps_length = not (self.normalize or issubclass(LEARNERS[self.learner], ZeroShot))
        if keeps_length and not self.model_.concepts:
            self._length_keeper = LengthKeeper.fit(rows)
        return Examples(as_features(self._prepared(rows)), Labels.from_columns(words))

    def _prepared(self, rows: Floats) -> Floats:
        return self._length_keeper(rows) if self._length_keeper else rows

    def _probabilities(self, X: Any) -> list[Floats]:
        check_is_fitted(self)
        rows = validate_data(self, X, reset=False, dtype=np.float64)
        taught, tables = self.model_.learner.vocabulary, []
        if taught:
            chances = self.model_.predict_proba(self._prepared(rows), taught.concepts)
        for name, classes in self._classes.items():
            table = np.zeros((len(rows), len(classes)), np.float32)
            if name not in taught.attributes:  # It has had only one class.
                table[:, np.isin(classes, self._seen[name])] = 1
            for column, word in enumerate(_words(classes)):
                if (concept := Concept(name, word)) in taught:
                    table[:, column] = chances[:, taught.column(concept)]
            tables.append(table / table.sum(axis=1, keepdims=True))
        return tables

    def _needs_partners(self, columns: _Columns) -> bool:
        """Whether an earlier class is still untaught, or a network has nothing to compare with."""
        taught = self.model_.learner.vocabulary
        for name, column in columns.items():
            if len(self._seen[name]) > 1:
                earlier = _words(self._partners[1][name])
                if any(Concept(name, word) not in taught for word in earlier):
                    return True
                if isinstance(self.model_.learner, NeuralLearner) and len(np.unique(column)) == 1:
                    return True
        return False

    def _with_partners(self, rows: Floats, columns: _Columns) -> tuple[Floats, _Columns]:
        kept_rows, kept = self._partners
        return np.vstack([kept_rows, rows]), {n: np.append(kept[n], columns[n]) for n in columns}

    def _keep_partners(self, rows: Floats, columns: _Columns) -> None:
        """Keep the last few rows of each class for `partial_fit`, or all until one is taught."""
        if not hasattr(self, "partial_fit"):
            return
        keep = np.full(len(rows), not self.model_.concepts)
        for column in columns.values():
            for value in np.unique(column):
                keep[np.flatnonzero(column == value)[-_PARTNERS_OF_A_CLASS:]] = True
        self._partners = rows[keep], {name: column[keep] for name, column in columns.items()}


def _words(column: NDArray[Any]) -> list[str]:
    """Each class as a word, which is the same for 1 and for 1.0."""
    return [str(int(each) if isinstance(each, float) else each) for each in column.tolist()]


def _united(known: _Columns, new: Mapping[str, Any]) -> _Columns:
    return {
        name: unique_labels(*(each for each in (classes, np.asarray(new[name])) if len(each)))
        for name, classes in known.items()
    }


def _columns_of(y: Any) -> _Columns:
    if isinstance(y, Mapping) or hasattr(y, "columns"):
        given = {str(name): y[name] for name in getattr(y, "columns", y)}
    elif (table := check_array(y, input_name="y", dtype=None, ensure_2d=False)).ndim == 2:
        # Through a list, since the columns of an array of objects may differ in type.
        given = {f"{LABEL} {number}": own.tolist() for number, own in enumerate(table.T)}
    else:
        given = {LABEL: table}
    if not given:
        raise ValueError("y has no columns.")
    columns = {
        n: check_array(c, input_name="y", dtype=None, ensure_2d=False) for n, c in given.items()
    }
    for column in columns.values():
        check_classification_targets(column_or_1d(column))
    return columns
