"""What teaching and packs return."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from comparelearn.store.history import Change
from comparelearn.utils.boxes import Box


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
        threshold: The model's own probability that counts as 0.5, if `check` has saved one.
    """

    name: str
    attribute: str
    examples: int
    counter_examples: int
    learner: str
    loaded: bool = False
    threshold: float | None = None


class ConceptList(list[ConceptInfo]):
    """The result of `forget` and `rename`: a list of the concepts that are taught after it.

    Attributes:
        change: What the call did, with its numbers of labels. None if it changed nothing.
    """

    def __init__(self, concepts: Iterable[ConceptInfo] = (), change: Change | None = None) -> None:
        super().__init__(concepts)
        self.change = change


@dataclass(frozen=True)
class ExampleInfo:
    """One label of one image, as `examples` lists it.

    Attributes:
        path: The file that it was taught from, or the indexed file that this has moved to.
        concept: The concept's word, or `attribute:word` where two attributes share the word.
        holds: True for a like, and False for an unlike.
        boxes: The parts of a like that show the concept. Empty if the whole picture is meant.
    """

    path: Path
    concept: str
    holds: bool
    boxes: tuple[Box, ...] = ()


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
        notes: Warnings, such as for a concept with few examples, or for replaced labels.
        change: Its entry in the history. None if no label and no learner changed.
    """

    concepts: list[ConceptInfo]
    notes: list[str] = field(default_factory=list)
    change: Change | None = field(default=None, compare=False)


@dataclass(frozen=True)
class PackReport:
    """The result of `save_pack` and `load_pack`.

    Attributes:
        pack: A folder's absolute path, or hf-hub:OWNER/REPOSITORY.
        concepts: The concepts that were saved or loaded.
        notes: Warnings and remarks.
        change: For `load_pack`, its entry in the history.
    """

    pack: str
    concepts: list[ConceptInfo]
    notes: list[str]
    change: Change | None = field(default=None, compare=False)
