"""What `check` returns."""

from dataclasses import dataclass, field

from comparelearn.engine.results.searching import RankedImage
from comparelearn.store.history import Change


@dataclass(frozen=True)
class Interval:
    """An estimate with its 95% interval. A share of nothing has the estimate 0, from 0 to 1.

    Attributes:
        low: The lower end.
        estimate: The median.
        high: The upper end.
    """

    low: float
    estimate: float
    high: float


@dataclass(frozen=True)
class ProposedThreshold:
    """The lowest threshold that reaches a wanted precision with a probability of 90%.

    Attributes:
        threshold: For the `threshold` of `search`.
        hits: The number of images that reach it.
        precision: The share of those that truly match.
        recall: The share of the true matches that reach it.
    """

    threshold: float
    hits: int
    precision: Interval
    recall: Interval


@dataclass(frozen=True)
class Check:
    """The result of `check`. Identical files count as one image.

    Attributes:
        query: How the query was read.
        word: The taught concept, if the query is that alone.
        images: The number of images that were searched.
        hits: The number that pass the threshold.
        matches: How many truly match, whether or not they pass.
        missed: How many truly match, but do not pass.
        precision: The share of the hits that truly match.
        recall: The share of the true matches that pass.
        answered: The number of answers that the figures come from.
        answers: File -> whether it matches, or None if it was skipped. A later `check` takes it.
        unanswered: The images of the sample that still lack an answer, in order.
        needs_more: Whether the precision's interval is wider than 0.2, or the recall's than 0.3,
            or no threshold is sure to reach `precision_target` yet, while images are left to ask.
        proposed: The threshold for `precision_target`, if one reaches it.
        notes: What the reader should know of the figures.
        changes: The entries in the history, if a threshold was saved or the answers were kept.
    """

    query: str
    word: str | None
    images: int
    hits: int
    matches: Interval
    missed: Interval
    precision: Interval
    recall: Interval
    answered: int
    answers: dict[str, bool | None] = field(repr=False)
    unanswered: list[RankedImage] = field(repr=False)
    needs_more: bool
    proposed: ProposedThreshold | None
    notes: list[str]
    changes: list[Change] = field(default_factory=list)
