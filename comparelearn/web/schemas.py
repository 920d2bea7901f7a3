"""The API's requests and responses. The OpenAPI description is generated from these."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from comparelearn.logic.grammar import MAX_QUERY_LENGTH

MAX_PAGE = 1000

ImageId = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]
"""An image's digest, in hexadecimal."""


class _Schema(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True, extra="forbid")


class Problem(_Schema):
    message: str
    position: int | None = None
    """The offset of the error in a query, in code points from 0."""
    as_text: str | None = None
    """A malformed query in quotation marks, which makes it one phrase."""


class Status(_Schema):
    images: int
    """Indexed images. Identical files count once."""
    revision: str
    """Changes whenever the index or a concept does."""


class Search(_Schema):
    q: str = ""
    """A query. Without it and `like`, every image is listed."""
    threshold: float = Field(default=0.5, ge=0, le=1)
    like: ImageId | None = None
    """Rank by similarity to this image."""
    set: list[str] = Field(default=[], max_length=50)
    """Like that image, but with ATTRIBUTE=VALUE."""


class Paging(Search):
    offset: int = Field(default=0, ge=0, le=10**12)
    limit: int = Field(default=100, ge=1, le=MAX_PAGE)


class Download(Search):
    top: int = Field(default=0, ge=0, le=10**12)
    """The most images to take; 0 for all."""


class Picture(_Schema):
    id: ImageId
    name: str
    """The name of its first file."""


class Hit(Picture):
    probability: float
    terms: dict[str, float]
    distance: float | None
    box: tuple[float, float, float, float] | None
    """Where the match is: left, top, right and bottom, as fractions of the upright image."""


class Note(_Schema):
    text: str
    query: str | None
    """Another query, which may be the one that was meant."""


class Page(_Schema):
    total: int
    reading: str
    """The query, written out with every operator."""
    notes: list[Note]
    untaught: list[str]
    """The terms that CLIP reads as text."""
    hits: list[Hit]


class Image(_Schema):
    name: str | None
    paths: list[str]
    """Empty for an example that is not indexed."""
    concepts: dict[str, float]


class Concept(_Schema):
    name: str
    spelling: str
    """How a query names it."""
    attribute: str
    word: str
    learner: str
    likes: int
    """0 for a concept from a pack."""
    unlikes: int
    examples: list[ImageId]
    """A few of its likes."""


class Subject(_Schema):
    name: str
    """The concept, which need not be taught yet."""
    attribute: str | None = None
    """Makes it one of this attribute's values."""
    start: str | None = Field(default=None, max_length=MAX_QUERY_LENGTH - 2)
    """A phrase or a query, which ranks the images until the first like."""


class Mark(Subject):
    image: ImageId
    holds: bool | None
    """True for like and false for unlike. Null clears the mark."""


class SuggestionRequest(Subject):
    skip: list[ImageId] = Field(default=[], max_length=200)
    """Images not to suggest."""


class ConceptMarks(_Schema):
    attribute: str
    word: str
    taught: bool
    """False until the first like."""
    query: str
    """The query that ranks the images for it."""
    likes: list[ImageId]
    unlikes: list[ImageId]
    can_undo: bool
    revision: str


class Quality(_Schema):
    """Each example is classified at probability 0.5 by a model that was fitted without it."""

    likes: int
    likes_found: int
    unlikes: int
    unlikes_refused: int
    balanced_accuracy: float


class Estimate(_Schema):
    available: bool
    """Whether the concept's learner is quick enough to be cross-validated."""
    least_marks: int
    """The likes, and the unlikes, that an estimate needs."""
    quality: Quality | None
