"""What plain CLIP and a logistic regression score on some of the scorecard's lines.

    python -m benchmarks.baselines DATA [--backbone NAME] [--validation]

They get the same backbone's embedding of the standard centre crop. DATA holds voc/ and set_cards/.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable

import numpy as np
from sklearn.linear_model import LogisticRegressionCV

from benchmarks.labelled import Labelled, Library, Split, report
from benchmarks.options import data_parser
from benchmarks.scorecard import questions
from benchmarks.scorecard.lines import Answer, Line
from benchmarks.scorecard.parts import DRAWS
from comparelearn import metrics
from comparelearn.api import Embedder
from comparelearn.arrays import FINAL, Floats, unit_rows
from comparelearn.data.labels import Labels
from comparelearn.logic import Formula, Not, families
from comparelearn.metrics.evaluation import Evaluator

_QUOTED = re.compile('"(.*?)"')


class Peers:
    def __init__(self, data: Labelled, embedder: Embedder) -> None:
        self._data, self._embedder = data, embedder
        self._train, self._test = (self._embed(each) for each in (data.train, data.test))

    def plain_clip(self, query: str) -> Answer:
        """The cosine with the query as a sentence. It has no threshold."""
        things = _QUOTED.sub(r"a \1", query) if '"' in query else f"a {query}"
        (text,) = self._read([f"a photo of {things}"])
        return Answer(self._test @ text, np.zeros(len(self._test)))

    def logistic_regression(self, likes: int, unlikes: int, seed: int) -> Callable[[str], Answer]:
        """One for each word, with its penalty cross-validated. Probabilities are multiplied."""
        chances, train = {}, self._data.train
        for word in self._data.words:
            rows = np.concatenate(train.draw(word, likes, unlikes, seed))
            model = LogisticRegressionCV(
                Cs=np.logspace(0, 3, 4),
                scoring="neg_log_loss",
                l1_ratios=[0],
                use_legacy_attributes=False,
            )
            model.fit(self._train[rows], train.truth[word][rows])
            chances[word] = model.predict_proba(self._test)

        def answer(query: str) -> Answer:
            first, *others = _QUOTED.findall(query) or [query]
            second = chances[others[0]][:, int('" and not "' not in query)] if others else 1
            return Answer(chances[first][:, 1] * second, chances[first][:, 1] * second)

        return answer

    def two_word_queries(self, prompt: str) -> dict[str, float]:
        """`evaluate`'s mAP, with the query as a sentence, and with its words' vectors added up."""
        columns = {name: cells.tolist() for name, cells in self._data.test.columns.items()}
        evaluator = Evaluator(Labels.from_columns(columns))
        queries = families.two_word_queries(evaluator.words)
        words = list(evaluator.labels.vocabulary)
        vectors: dict[Formula, Floats] = dict(
            zip(words, self._read(map(prompt.format, words)), strict=True)
        )

        def added(formula: Formula) -> Floats:
            if isinstance(formula, Not):
                return -vectors[formula.operand]
            operands = getattr(formula, "operands", None)
            return np.asarray(sum(map(added, operands))) if operands else vectors[formula]

        texts = {
            "as a sentence": self._read(map(prompt.format, queries)),
            "adding vectors": np.array([*map(added, queries)]),
        }
        truth = evaluator.truth(queries)
        return {
            n: metrics.mean_average_precision(self._test @ t.T, truth) or 0
            for n, t in texts.items()
        }

    def _read(self, texts: Iterable[str]) -> Floats:
        return unit_rows(self._embedder.encode_texts([*texts]))

    def _embed(self, split: Split) -> Floats:
        return unit_rows(self._embedder.cached_features(split.paths.tolist())[FINAL])


def print_lines(label: str, data: Labelled, draws: Iterable[Callable[[str], Answer]]) -> None:
    asked, lines = (
        {"words": questions.words(data), **questions.logic(data)},
        defaultdict[str, Line](Line),
    )
    for answer in draws:
        for title, own in asked.items():
            lines[title].add_answers(
                {query: (answer(query), truth) for query, truth in own.items()}
            )
    for title, line in lines.items():
        report(f"{label}: {title}", line.figures())


def main() -> None:
    options = data_parser(__doc__, validation=True).parse_args()
    library, embedder = Library.open(options.data, options.backbone), Embedder(options.backbone)
    voc = Labelled(library, "voc", options.validation)
    peers, rows = Peers(voc, embedder), len(voc.train.paths)
    print_lines("VOC, plain CLIP", voc, [peers.plain_clip])
    few = (peers.logistic_regression(10, 10, seed) for seed in range(DRAWS))
    print_lines("VOC, regression, 10 + 10", voc, few)
    print_lines("VOC, regression, whole table", voc, [peers.logistic_regression(rows, rows, 0)])
    cards = Peers(Labelled(library, "set_cards", options.validation), embedder)
    prompt = "a photo of a card with shapes that are {}"
    report("SET cards, plain CLIP: two-word mAP", cards.two_word_queries(prompt))


if __name__ == "__main__":
    main()
