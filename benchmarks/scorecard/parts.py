"""The scorecard's parts. Each teaches in one way through `Workspace`, and fills some lines."""

import functools
from collections import defaultdict
from collections.abc import Callable, Mapping

import numpy as np

from benchmarks.labelled import Labelled, Library, Split
from benchmarks.samples import ABSENT, NONSENSE
from benchmarks.scorecard import questions
from benchmarks.scorecard.lines import PASSING, THRESHOLD, WHOLE, Answer, Line
from comparelearn import Workspace

DRAWS = 3

_DIGITS, _PHOTOGRAPHS, _EVERYDAY = 300, 200, "voc"
_FEW_ROWS, _WRONG = 60, 0.2
_KINDS, _LIKES_OF_A_KIND = 27, 5


class Card:
    """Measures one data set.

    Attributes:
        strangers: Images that have none of the set's values, by kind.
    """

    def __init__(self, library: Library, name: str, validation: bool, draws: int = DRAWS) -> None:
        has_values = bool(Split.read(library.source(name) / "train.csv").attributes)
        self.strangers = _strangers(library) if has_values else {}
        others = [path for paths in self.strangers.values() for path in paths]
        self.data = Labelled(library, name, validation, others)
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
