"""What the methods of `Workspace` return. `--json` prints these fields."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Skipped:
    """A file or folder that `index` could not use.

    Attributes:
        path: Its absolute path.
        reason: What is wrong with it.
    """

    path: Path
    reason: str


@dataclass(frozen=True)
class IndexReport:
    """The result of `index`.

    Attributes:
        embedded: The number of images that were embedded, or of new imported vectors.
        unchanged: The number of files whose content was stored already, under any name.
        missing: The number of files that have gone since the last scan, and so leave the results.
        skipped: The broken files and unreadable folders.
        taught_again: The attributes that were taught again, because the index has changed.
    """

    embedded: int
    unchanged: int
    missing: int
    skipped: list[Skipped]
    taught_again: list[str] = field(default_factory=list, kw_only=True)


@dataclass(frozen=True)
class DroppedExample:
    """An example that `reindex` dropped, because no readable file has its content.

    Attributes:
        path: The file that it was taught from.
        concept: The concept that it was an example of.
        holds: Whether it showed that concept.
    """

    path: Path
    concept: str
    holds: bool


@dataclass(frozen=True)
class ReindexReport(IndexReport):
    """The result of `reindex`. What an interrupted run had embedded counts as unchanged.

    Attributes:
        dropped_examples: The examples whose files are gone, changed or unreadable.
        dropped_embeddings: The paths of the imported embeddings that have no usable file.
        dropped_concepts: The concepts that lost their last like, and those from packs for the old
            backbone.
    """

    dropped_examples: list[DroppedExample]
    dropped_embeddings: list[Path]
    dropped_concepts: list[str]


@dataclass(frozen=True)
class ReclaimReport:
    """The result of `reclaim`.

    Attributes:
        removed: The number of images whose features were deleted.
        kept: The number of images that are still stored.
        missing: Of those kept, the images whose only files were missing at the last scan.
        bytes_freed: The disk space that was freed.
    """

    removed: int
    kept: int
    missing: int
    bytes_freed: int


@dataclass(frozen=True)
class Status:
    """The result of `status`.

    Attributes:
        images: The number of indexed images. Identical files count once.
        revision: A string that changes whenever the indexed images or a concept do.
    """

    images: int
    revision: str


@dataclass(frozen=True)
class Origin:
    """The row that an image without a file of its own was copied from.

    Attributes:
        source: The path of a Parquet file or a saved data set. Otherwise the data set's name,
            "table" for a DataFrame, or "images" for single in-memory images.
        split: The data set's split, if it has one.
        row: The row in that file or split, counted from 0.
    """

    source: str
    split: str | None
    row: int


@dataclass(frozen=True)
class Hit:
    """A file that `search` found.

    Attributes:
        path: Its absolute path. Identical files are separate hits.
        probability: The probability that it matches the query.
        terms: The probability of each term of the query. Free text keeps its quotation marks.
        untaught: The terms that are free text, and so are read by CLIP.
        distance: With `like`, its distance from that image, which then decides the order.
        origin: For a copy of a data set's image, the row that it came from.
    """

    path: Path
    probability: float
    terms: dict[str, float]
    untaught: list[str]
    distance: float | None = None
    origin: Origin | None = None


@dataclass(frozen=True)
class RankedImage:
    """An image in a `Page`. Identical files are one image.

    Attributes:
        id: The SHA-256 of its content, in hexadecimal.
        paths: Its indexed files.
        probability: The probability that it matches the query.
        terms: The probability of each term of the query.
        distance: With `like`, its distance from that image.
    """

    id: str
    paths: list[Path]
    probability: float
    terms: dict[str, float]
    distance: float | None


@dataclass(frozen=True)
class Page:
    """The result of `page`.

    Attributes:
        total: The number of hits on all pages.
        untaught: The terms that are free text, and so are read by CLIP.
        hits: This page's images, best first.
    """

    total: int
    untaught: list[str]
    hits: list[RankedImage]


@dataclass(frozen=True)
class Description:
    """What `describe` says of one file.

    Attributes:
        path: Its absolute path.
        concepts: Its probability of every taught concept.
    """

    path: Path
    concepts: dict[str, float]


@dataclass(frozen=True)
class ImageInfo:
    """The result of `image`.

    Attributes:
        id: The SHA-256 of the image's content, in hexadecimal.
        paths: Its indexed files. Empty for an example that is not indexed.
        concepts: Its probability of every taught concept.
    """

    id: str
    paths: list[Path]
    concepts: dict[str, float]


@dataclass(frozen=True)
class ConceptInfo:
    """A taught concept.

    Attributes:
        name: Its word, or `attribute:word` where two attributes share the word.
        attribute: The attribute that it is a value of. One that stands alone is its own.
        examples: The number of images that were given as showing it.
        counter_examples: The number that were given as not showing it, or as another value.
        learner: The learner of its attribute.
        loaded: Whether it came from a pack, and so has no examples here.
    """

    name: str
    attribute: str
    examples: int
    counter_examples: int
    learner: str
    loaded: bool = False


@dataclass(frozen=True)
class ConceptDetails:
    """A taught concept, as `concept_details` lists it.

    Attributes:
        info: What `concepts` says of it.
        word: Its name without its attribute.
        spelling: How to write it in a query.
        sample: The ids of up to four of its positive examples.
    """

    info: ConceptInfo
    word: str
    spelling: str
    sample: list[str]


@dataclass(frozen=True)
class TeachReport:
    """The result of `teach`.

    Attributes:
        concepts: The concepts that were taught.
        notes: Warnings, such as for a concept with few examples.
    """

    concepts: list[ConceptInfo]
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Marks:
    """The result of `marks`: a concept's examples, whether from `mark` or from `teach`.

    Attributes:
        attribute: The concept's attribute. One that stands alone is its own.
        word: The concept's name, normalised.
        taught: Whether the concept exists. It does from its first like on.
        query: The query that ranks images for it: its name once it is taught, and `start` before.
        likes: The ids of the images that show it.
        unlikes: The ids of those that do not, or that show another value of its attribute.
        refusal: Why it cannot take marks, such as that it came from a pack. None if it can.
        revision: The workspace's `Status.revision` when this was read.
    """

    attribute: str
    word: str
    taught: bool
    query: str
    likes: list[str]
    unlikes: list[str]
    refusal: str | None
    revision: str


@dataclass(frozen=True)
class MarkReport:
    """The result of `mark`, which `undo` takes. A relabelled image is both added and removed.

    Attributes:
        added: The number of examples that were added.
        removed: The number that were cleared or replaced.
        undo_data: The earlier labels and model. Only `undo` reads it, in the same process.
    """

    added: int
    removed: int
    undo_data: Any = field(repr=False, compare=False)


@dataclass(frozen=True)
class Suggestion:
    """An image that `suggest` proposes to mark.

    Attributes:
        id: The SHA-256 of its content, in hexadecimal.
        path: The first of its indexed files.
    """

    id: str
    path: Path


@dataclass(frozen=True)
class Quality:
    """Cross-validated counts: each example is classified by a model that was fitted without it.

    Attributes:
        likes: The number of positive examples that were tested.
        likes_found: Those of them whose probability reached 0.5.
        unlikes: The number of negative examples that were tested.
        unlikes_refused: Those of them whose probability stayed below 0.5.
    """

    likes: int
    likes_found: int
    unlikes: int
    unlikes_refused: int

    @property
    def balanced_accuracy(self) -> float:
        """The mean of the two shares. Chance is 0.5, however few of the examples are likes."""
        return (self.likes_found / self.likes + self.unlikes_refused / self.unlikes) / 2


@dataclass(frozen=True)
class QualityEstimate:
    """The result of `estimate_quality`.

    Attributes:
        available: Whether the concept's learner is quick enough to be cross-validated.
        least_marks: The number of likes, and of unlikes, that an estimate needs.
        quality: The estimate. None if it is not available, or there are too few examples.
    """

    available: bool
    least_marks: int
    quality: Quality | None


@dataclass(frozen=True)
class PackReport:
    """The result of `save_pack` and `load_pack`.

    Attributes:
        pack: A folder's absolute path, or hf-hub:OWNER/REPOSITORY.
        concepts: The concepts that were saved or loaded.
        notes: Warnings and remarks.
    """

    pack: str
    concepts: list[ConceptInfo]
    notes: list[str]


@dataclass(frozen=True)
class Evaluation:
    """The result of `evaluate`.

    Attributes:
        images: The number of rows that were scored.
        left_out: The number of rows with an unknown cell, or a value that was never taught.
        seen: The number of images that were also examples, which makes the figures optimistic.
        mar: Multi-attribute recognition. For each attribute, the share of images whose true value
            is among their most probable words; under "all", the share for which all are.
        lpr: Logical pattern recognition. The share of each image's "k" most probable formulas
            that are true: in "total", and for "not", "and" and "or".
        retrieval: Under "map", the mean average precision of all two-word queries.
        calibration_error: The mean gap between probability and observed frequency.
        notes: What was skipped, and why.
    """

    images: int
    left_out: int
    seen: int
    mar: dict[str, float]
    lpr: dict[str, float | None]
    retrieval: dict[str, float | None]
    calibration_error: float
    notes: list[str]


@dataclass(frozen=True)
class Relation:
    """A relation between two concepts.

    Attributes:
        first: A concept's name. In an implication, it implies the second.
        second: The other concept's name.
        both: The number of images that show both.
        expected: What `both` would be if the concepts were independent.
    """

    first: str
    second: str
    both: int
    expected: float


@dataclass(frozen=True)
class Combination:
    """A set of concepts that occur together.

    Attributes:
        concepts: Their names.
        images: The number of images that show these concepts and none of the others.
    """

    concepts: list[str]
    images: int


@dataclass(frozen=True)
class Relations:
    """The result of `relations`. Every list has its strongest or commonest entry first.

    Attributes:
        images: The number of indexed images. Identical files count once.
        threshold: The probability from which an image counts as showing a concept.
        concepts: The number of images that show each concept.
        attributes: The values that exclude each other by definition. No such pair is listed below.
        implications: The pairs in which hardly any image shows the first without the second.
        exclusions: The pairs that hardly any image shows together.
        entailed_exclusions: The exclusions that follow from an implication: one concept implies
            another value of the other's attribute.
        overlaps: The other pairs that at least two images show together.
        left_out: The number of weaker relations that did not fit into the lists.
        combinations: The sets of concepts that occur together.
    """

    images: int
    threshold: float
    concepts: dict[str, int]
    attributes: dict[str, list[str]]
    implications: list[Relation]
    exclusions: list[Relation]
    entailed_exclusions: list[Relation]
    overlaps: list[Relation]
    left_out: int
    combinations: list[Combination]
