"""The scorecard's parts. Each teaches in one way through `Workspace`, and fills some lines."""

import functools
import itertools
from collections import defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeAlias

import numpy as np

from benchmarks import retakes
from benchmarks.labelled import Labelled, Library, Split
from benchmarks.samples import ABSENT, NONSENSE
from benchmarks.scorecard import objects, questions
from benchmarks.scorecard.lines import CALIBRATION, PASSING, THRESHOLD, WHOLE, Answer, Line
from comparelearn import Workspace
from comparelearn.arrays import Floats, Ints

DRAWS = 3

_DIGITS, _PHOTOGRAPHS, _EVERYDAY = 300, 200, "voc"
_FEW_ROWS, _WRONG = 60, 0.2
_KINDS, _LIKES_OF_A_KIND = 27, 5
_WORDS, _FEW, _MANY = 10, 5, 96
_MARKS = 8, 16, 24, 30
"""The ends of the app's rounds."""

_Lessons: TypeAlias = dict[str, tuple[list[str], list[str]]]
"""Word -> its likes and its unlikes."""


class Card:
    """Measures one data set.

    Attributes:
        strangers: Images that have none of the set's values, by kind.
    """

    def __init__(self, library: Library, name: str, validation: bool, draws: int = DRAWS) -> None:
        has_values = bool(Split.read(library.source(name) / "train.csv").attributes)
        self.strangers = _strangers(library) if has_values else {}
        others = [path for paths in self.strangers.values() for path in paths]
        self._folder = library.home / "retakes"
        self.data = Labelled(library, name, validation, others, self._retakes)
        self._seeds = range(draws)
        self._lines: dict[str, Line] = {}

    def measure(self, part: str) -> dict[str, Line]:
        """Title -> line. A line is left out if the set lacks the labels for it."""
        self._lines = defaultdict(Line)
        PARTS[part](self, part)
        return {title: line for title, line in self._lines.items() if line.measures}

    def answer(self, workspace: Workspace, query: str) -> Answer:
        hits = workspace.iter_search(query, threshold=0, boxes=False)
        found = {str(hit.path): (-rank, hit.probability) for rank, hit in enumerate(hits)}
        return Answer(*np.array([found[path] for path in self.data.test.paths]).T)

    def typed(self, title: str) -> None:
        data, workspace = self.data, self.data.workspace()
        self._ask_with_logic(title, workspace)
        self._ask("without people", workspace, questions.without_people(data))
        self._ask("colour and noun", workspace, questions.value_and_noun(data, "color"))
        self._ask("material and noun", workspace, questions.value_and_noun(data, "material"))
        self._ask("two of a noun", workspace, questions.two_of_a_noun(data))
        for kind, phrases in {"absent things": ABSENT, "nonsense": NONSENSE}.items():
            for phrase in phrases:
                passes = self.answer(workspace, f'"{phrase}"').probabilities >= THRESHOLD
                self._lines[kind].add(PASSING, phrase, passes.mean(), len(passes))

    def from_examples(self, title: str, likes: int, unlikes: int, logic: bool = False) -> None:
        for seed in self._seeds:
            workspace = self.data.taught(likes, unlikes, seed, {w: w for w in self.data.words})
            if logic:
                self._ask_with_logic(title, workspace)
            else:
                self._ask(title, workspace, questions.words(self.data))
        self._lines[title].compare_with(self._names_alone)

    def retaken(self, title: str, lessons: Callable[[Labelled, Path], _Lessons]) -> None:
        workspace, taught = self.data.workspace(), lessons(self.data, self._folder)
        for word, (likes, unlikes) in taught.items():
            workspace.teach(word, like=likes, unlike=unlikes)
        self._ask(title, workspace, {word: self.data.test.truth[word] for word in taught})
        self._lines[title].compare_with(self._names_alone)

    def imbalanced(self, title: str) -> None:
        """Pairs of words as the values of an attribute, the first with far more examples."""
        train, words = self.data.train, _some_words(self.data)
        for many, few in zip(words[::2], words[1::2], strict=False):
            alone = np.nan_to_num(train.truth[many]) + np.nan_to_num(train.truth[few]) == 1
            cells = np.full(len(train.paths), "", object)
            for word, count in ((many, _MANY), (few, _FEW)):
                cells[np.flatnonzero(alone & (train.truth[word] == 1))[:count]] = word
            test = {word: self.data.test.truth[word] for word in (many, few)}
            if {many, few} <= {*cells}:
                table = Split(train.paths, {"pair": cells.astype(str)}).take(cells != "")
                # An image has one value, so one that shows both words has no right answer.
                both = np.where(test[many] * test[few] == 1, np.nan, 1)
                asked = {w: t * both for w, t in test.items() if np.nansum(t * both)}
                self._ask(title, self.data.taught_table(table), asked)
        self._lines[title].measures.pop(CALIBRATION, None)
        self._lines[title].compare_with(self._names_alone)

    def marks(self, _: str) -> None:
        """A user marks the app's suggestions among the searched images, without error."""
        test, answers = self.data.test, defaultdict[int, dict[str, tuple[Answer, Floats]]](dict)
        workspace = self.data.workspace()
        for word in _some_words(self.data):
            truth, marked = dict(zip(test.paths.tolist(), test.truth[word], strict=True)), 0
            unsure = [path for path, shows in truth.items() if np.isnan(shows)]
            for total in _MARKS:
                for each in workspace.suggest(word, skip=unsure, count=total - marked):
                    workspace.queue_mark(word, each.path, bool(truth[str(each.path)]))
                workspace.fit_marks()
                marked = total
                if total in (_MARKS[0], _MARKS[-1]):
                    answers[total][word] = self.answer(workspace, word), test.truth[word]
        for total, found in answers.items():
            self._lines[f"{total} marks"].add_answers(found)
            self._lines[f"{total} marks"].compare_with(self._names_alone)

    def with_boxes(self, title: str) -> None:
        """The smallest things from five likes, with their boxes and without."""
        things, data = objects.smallest_things(self.data), self.data
        for has_boxes, name in {True: title, False: f"{title}: the same images without"}.items():
            workspace = data.workspace()
            for word, regions in things.items():
                paths = data.train.paths[data.train.draw(word, _FEW, 0, seed=0)[0]].tolist()
                workspace.teach(word, like=[(has_boxes and regions[p]) or p for p in paths])
            self._ask(name, workspace, {word: data.test.truth[word] for word in things})

    def adapters(self, _: str) -> None:
        """A taught value with a noun. A few examples are judged on the nouns that they lack."""
        data = self.data
        for (attribute, nouns), is_few in itertools.product(objects.FEW_NOUNS.items(), (1, 0)):
            asked = questions.value_and_noun(data, attribute)
            asked = {q: t for q, t in asked.items() if not (is_few and q.split()[1] in nouns)}
            if not asked:
                continue
            title = f"{attribute} from {'8 a value' if is_few else 'all rows'}"
            self._ask(f"{title}: untaught", workspace := data.workspace(), asked)
            table = objects.write_values(data, attribute, bool(is_few), workspace.folder / "a.csv")
            workspace.teach(labels=table, attributes=[attribute])
            self._ask(title, workspace, asked)
            for noun in {query.split()[1] for query in asked}:
                likes, unlikes = (
                    data.train.paths[e].tolist() for e in data.train.draw(noun, 10, 10, 0)
                )
                workspace.teach(noun, like=likes, unlike=unlikes)
            self._ask(f"{title}: taught nouns", workspace, asked)

    def misnamed(self, title: str, rename: Callable[[list[str]], list[str]]) -> None:
        names = dict(zip(self.data.words, rename(self.data.words), strict=True))
        for seed in self._seeds:
            workspace = self.data.taught(10, 10, seed, names)
            answers = {
                w: (self.answer(workspace, names[w]), self.data.test.truth[w]) for w in names
            }
            self._lines[title].add_answers(answers)

    def rare_kinds(self, title: str) -> None:
        """One combination of values, such as one of SET's 81 cards, under a meaningless name."""
        data = self.data
        kinds = questions.at_most(_KINDS, questions.kinds(data, _LIKES_OF_A_KIND))
        for seed in self._seeds if kinds else ():
            workspace, rng, answers = data.workspace(), np.random.default_rng(seed), {}
            for kind in kinds:
                train, test = (
                    np.prod([s.truth[w] for w in kind], 0) for s in (data.train, data.test)
                )
                likes = rng.choice(data.train.paths[train == 1], _LIKES_OF_A_KIND, replace=False)
                workspace.teach("wanted", like=likes.tolist())
                answers[" ".join(kind)] = self.answer(workspace, "wanted"), test
                workspace.forget("wanted")
            self._lines[title].add_answers(answers)

    def whole_table(self, title: str) -> None:
        workspace = self.data.taught_table(self.data.train)
        self._ask_with_logic(title, workspace)
        self._evaluate(title, workspace)
        self._count_strangers(f"{title}: strangers", workspace, self.strangers)

    def few_rows(self, title: str) -> None:
        for seed in self._seeds if self.strangers else ():
            workspace = self.data.taught_table(self._few_rows(seed))
            self._ask(title, workspace, questions.words(self.data))
            self._evaluate(title, workspace)
            self._count_strangers(f"{title}: strangers", workspace, self.strangers)

    def wrong_labels(self, title: str) -> None:
        """A wrong label is another value of the same attribute."""
        train, rng = self.data.train, np.random.default_rng(0)
        columns = {}
        for name in train.attributes:
            words, values = np.unique(train.columns[name], return_inverse=True)
            steps = rng.integers(1, len(words), len(values)) * (rng.random(len(values)) < _WRONG)
            columns[name] = words[(values + steps) % len(words)]
        if columns:
            workspace = self.data.taught_table(Split(train.paths, columns))
            self._ask(title, workspace, questions.words(self.data))
            self._evaluate(title, workspace)

    def indexed_strangers(self, title: str) -> None:
        """The strangers are part of the index that the concepts are compared with."""
        tables = {"whole table": self.data.train, f"{_FEW_ROWS} rows": self._few_rows(0)}
        for kind, paths in self.strangers.items():
            for name, table in tables.items():
                (workspace := self.data.workspace()).index(paths)
                workspace.teach(labels=table.write(workspace.folder / "labels.csv"))
                self._count_strangers(f"{name}: {title}", workspace, {kind: paths})

    @functools.cached_property
    def _names_alone(self) -> Line:
        workspace, line = self.data.workspace(), Line()
        asked = questions.words(self.data).items()
        line.add_answers({word: (self.answer(workspace, word), truth) for word, truth in asked})
        return line

    def _retakes(self, data: Labelled) -> list[str]:
        lessons = [*_bursts(data, self._folder).values(), *_poor(data, self._folder).values()]
        return [path for lesson in lessons for side in lesson for path in side]

    def _few_rows(self, seed: int) -> Split:
        """Random rows, which begin with one of each word."""
        train = self.data.train
        order = np.random.default_rng(seed).permutation(len(train.paths))
        firsts = [order[np.argmax(train.truth[word][order] == 1)] for word in self.data.words]
        return train.take(np.array([*dict.fromkeys([*firsts, *order])][:_FEW_ROWS]))

    def _ask(self, title: str, workspace: Workspace, asked: questions.Questions) -> None:
        answers = {query: (self.answer(workspace, query), truth) for query, truth in asked.items()}
        self._lines[title].add_answers(answers)

    def _ask_with_logic(self, title: str, workspace: Workspace) -> None:
        self._ask(title, workspace, questions.words(self.data))
        for operator, asked in questions.logic(self.data).items():
            self._ask(f"{title}: {operator}", workspace, asked)

    def _evaluate(self, title: str, workspace: Workspace) -> None:
        """The papers' measures, which need several attributes."""
        if len(self.data.train.attributes) > 1:
            found = workspace.evaluate(self.data.test.write(workspace.folder / "test.csv"))
            figures = {
                "MAR": found.mar["all"],
                "LPR": found.lpr["total"],
                "two-word mAP": found.retrieval["map"],
            }
            for measure, value in figures.items():
                self._lines[f"{title}: evaluate"].add(measure, WHOLE, value or 0, found.images)

    def _count_strangers(
        self, title: str, workspace: Workspace, strangers: Mapping[str, list[str]]
    ) -> None:
        for kind, paths in strangers.items():
            passes = [
                max(each.concepts.values()) >= THRESHOLD for each in workspace.describe(paths)
            ]
            self._lines[f"{title}, {kind}"].add(PASSING, WHOLE, float(np.mean(passes)), len(paths))


def _some_words(data: Labelled) -> list[str]:
    return questions.at_most(_WORDS, data.words)


def _bursts(data: Labelled, folder: Path) -> _Lessons:
    likes = {
        word: data.train.paths[data.train.draw(word, _FEW, 0, 0)[0]] for word in _some_words(data)
    }
    return {
        word: ([shot for path in paths.tolist() for shot in retakes.burst(path, folder)], [])
        for word, paths in likes.items()
    }


def _poor(data: Labelled, folder: Path) -> _Lessons:
    def retaken(rows: Ints) -> list[str]:
        return [retakes.from_a_poor_camera(path, folder) for path in data.train.paths[rows]]

    draws = {word: data.train.draw(word, _FEW, _FEW, 0) for word in _some_words(data)}
    return {word: (retaken(likes), retaken(unlikes)) for word, (likes, unlikes) in draws.items()}


def _strangers(library: Library) -> dict[str, list[str]]:
    table = library.data / _EVERYDAY / "train.csv"
    photographs = Split.read(table).paths[:_PHOTOGRAPHS].tolist() if table.exists() else []
    kinds = {"digits": library.digits(_DIGITS), "photographs": photographs}
    return {kind: paths for kind, paths in kinds.items() if paths}


PARTS: dict[str, Callable[[Card, str], None]] = {
    "typed": Card.typed,
    "1 like": functools.partial(Card.from_examples, likes=1, unlikes=0),
    "5 likes": functools.partial(Card.from_examples, likes=5, unlikes=0, logic=True),
    "10 + 10": functools.partial(Card.from_examples, likes=10, unlikes=10),
    "50 + 50": functools.partial(Card.from_examples, likes=50, unlikes=50),
    "5 + 96": functools.partial(Card.from_examples, likes=_FEW, unlikes=_MANY),
    "96 and 5": Card.imbalanced,
    "bursts": functools.partial(Card.retaken, lessons=_bursts),
    "another source": functools.partial(Card.retaken, lessons=_poor),
    "marks": Card.marks,
    "5 boxes": Card.with_boxes,
    "adapters": Card.adapters,
    "meaningless names": functools.partial(
        Card.misnamed, rename=lambda words: [f"c{n + 1}" for n in range(len(words))]
    ),
    "misleading names": functools.partial(
        Card.misnamed, rename=lambda words: [*words[1:], words[0]]
    ),
    "rare kinds": Card.rare_kinds,
    f"{_FEW_ROWS} rows": Card.few_rows,
    "whole table": Card.whole_table,
    "wrong labels": Card.wrong_labels,
    "indexed strangers": Card.indexed_strangers,
}
