"""The API's requests and responses. The OpenAPI description is generated from these."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from comparelearn import Change, Interval, ProposedThreshold
from comparelearn.logic.grammar import MAX_QUERY_LENGTH

MAX_PAGE = 1000
MAX_ANSWERS = 5000

ImageId = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]
"""An image's digest, in hexadecimal."""
Key = Annotated[str, Field(pattern="^[0-9A-Za-z_-]{16,64}$")]
Box = tuple[float, float, float, float]
"""Left, top, right and bottom, as fractions of the upright image."""


class _Schema(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True, extra="forbid")


class Problem(_Schema):
    message: str
    position: int | None = None
    """The offset of the error in a query, in code points from 0."""
    as_text: str | None = None
    """A malformed query in quotation marks, which makes it one phrase."""
    meant: list[str] = []
    """Concepts that may be meant by the name at `position`, as a query spells them."""
    removed: list[str] = []
    """The concepts that the change would remove. To make it, send them as `may_remove`."""


class Task(_Schema):
    name: str
    done: int
    total: int | None


class Status(_Schema):
    images: int
    """Indexed images. Identical files count once."""
    revision: str
    """Changes whenever the index or a concept does."""
    queued_marks: int
    """Marks that are stored, but not fitted yet."""
    problem: str | None
    """Why those cannot be fitted for now."""
    indexing: Task | None
    """How far `serve FOLDER` has come. Null once it is done."""
    index_command: str
    """A command that fills this workspace, from any folder."""
    folder: str
    """The workspace's own."""
    sources: list[str]
    """The first 20 of the folders and files that were given to `index`."""
    unfinished: list[str]
    """Those whose indexing is under way, or was interrupted."""
    skipped: int
    """Files that could not be indexed."""
    index_problem: str | None
    """Why `serve FOLDER` could not index, such as a model that failed to load."""


class SkippedFile(_Schema):
    path: str
    reason: str


class _Narrowed(_Schema):
    threshold: float = Field(default=0.5, ge=0, le=1)
    within: list[str] = Field(default=[], max_length=50)
    """Only images in these folders. An indexed folder's own name will do for its path."""
    since: str | None = None
    """Only images taken in or after this year, month or day: 2024, 2024-06 or 2024-06-15."""
    until: str | None = None


class Search(_Narrowed):
    q: str = ""
    """A query. Without it and `like`, every image is listed."""
    like: ImageId | None = None
    """Rank by similarity to this image."""
    box: str | None = None
    """The part of that image that is meant, as LEFT,TOP,RIGHT,BOTTOM in fractions of it."""
    set: list[str] = Field(default=[], max_length=50)
    """Like that image, but with ATTRIBUTE=VALUE."""
    distinct: bool = False
    """One hit for copies and near-copies."""
    showing: list[str] = Field(default=[], max_length=50)
    """Only images for which each of these concepts reaches 0.5, as relations count them."""
    list_id: Key | None = None
    """That of an earlier page of this search, to get the same hits under the same names."""


class _Range(_Schema):
    offset: int = Field(default=0, ge=0, le=10**12)
    limit: int = Field(default=100, ge=1, le=MAX_PAGE)


class Paging(Search, _Range):
    estimate: bool = False
    """Search a large index coarse to fine, which is far quicker, and estimate the total."""


class Download(Search):
    top: int = Field(default=0, ge=0, le=10**12)
    """The most images to take; 0 for all."""


class Picture(_Schema):
    id: ImageId
    name: str
    """The name of its first file."""


class Hit(Picture):
    files: int
    """The number of identical files that it stands for."""
    paths: list[str]
    """The first 20 of those. They pass the filters."""
    probability: float
    terms: dict[str, float]
    distance: float | None
    box: Box | None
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
    """The terms that are read as free text."""
    hits: list[Hit]
    is_total_exact: bool
    list_id: str
    """It differs from the one that was asked for if that list is no longer kept."""


class Image(_Schema):
    name: str | None
    paths: list[str]
    """Empty for an example that is not indexed."""
    taught_from: list[str]
    """The files that it was given as an example under."""
    concepts: dict[str, float]
    taken: str | None
    """When it was taken, as the filters count it."""


class Description(_Schema):
    concepts: dict[str, float]
    values: dict[str, str | None]
    """Each attribute's likeliest value. Null for none of them."""
    unknown: list[str]
    """The attributes that cannot be answered, as the image is unlike all that they know."""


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
    threshold: float | None
    """The one that a check has saved."""


class _Guarded(_Schema):
    may_remove: list[str] | None = None
    """If given, a change that would remove other concepts is refused with 409, which names them."""


class Renaming(_Guarded):
    old: str
    new: str
    """A name, or `attribute:word`. If it is taken, the two are merged."""


class ChangeNumber(_Guarded):
    change: int = Field(ge=1, le=10**12)


class Subject(_Schema):
    name: str
    """The concept, which need not be taught yet. `attribute:word` names a value."""
    attribute: str | None = None
    """Makes it one of this attribute's values."""
    start: str | None = Field(default=None, max_length=MAX_QUERY_LENGTH - 2)
    """A phrase or a query, which ranks the images until the first like."""
    author: str = Field(default="", pattern="^[0-9A-Za-z_-]{0,64}$")
    """Any name for the client, such as one browser tab. Undo takes back its own marks alone."""
    since: int | None = Field(default=None, ge=0, le=10**12)
    """The `change` of an earlier answer. Marks then follow the concept if it was renamed since."""


class Forgetting(Subject):
    whole: bool = False
    """Forget all the values of its attribute, as those from a pack must be."""


class ExampleRequest(Subject, _Range):
    holds: bool
    """True for the likes, and false for the unlikes."""


class Example(Picture):
    other_value: str | None
    """For an unlike, the other value of the attribute that it is a like of."""
    box: Box | None
    """The first part that a like is of, if it is not of the whole picture."""


class ExamplePage(_Schema):
    total: int
    hits: list[Example]


class Suspect(Example):
    suggested: str
    """What the other examples say that it shows."""
    suggested_word: str | None
    """That value's word. Null if it seems to show none of the attribute's values."""
    probability: float


class Mark(Subject):
    image: ImageId
    holds: bool | None
    """True for like and false for unlike. Null clears the mark."""


class SuggestionRequest(Subject):
    skip: list[ImageId] = Field(default=[], max_length=200)
    """Images not to suggest."""


class StoredMark(Picture):
    number: int
    holds: bool | None
    """The image's mark from now on."""
    before: bool | None
    other_value: str | None
    """The value that a like took the image from, or that the end of a like gave it back to."""
    problem: str | None
    """Why the mark had to be dropped."""


class ConceptMarks(_Schema):
    attribute: str
    word: str
    taught: bool
    """False until the first like is fitted."""
    query: str
    """The query that ranks the images for it."""
    likes: list[ImageId]
    unlikes: list[ImageId]
    queued: int
    """Marks that count above, but are not fitted yet."""
    dropped: list[StoredMark]
    """This author's marks that another command made impossible before they were fitted."""
    can_undo: bool
    revision: str
    change: int
    """The number of the history's last change."""
    scarce_likes: dict[ImageId, str]
    """The likes of other values that have few. A value goes when marks have taken them all."""


class MarkAnswer(ConceptMarks):
    mark: StoredMark


class Step(_Schema):
    """A mark, or the undo of one. However often it is sent, it is carried out once."""

    key: Key
    """Any unique name for the mark. An undo has that of the mark that it takes back."""
    is_undo: bool = False
    image: ImageId
    holds: bool | None = None
    box: Box | None = None
    """The part that a like is of."""
    word: str | None = None
    """Marks this other value of the attribute instead."""
    give_back: bool = True
    """Whether the end of a like gives the image back to the value that it was taken from."""


class Steps(Subject):
    steps: list[Step]


class Outcome(_Schema):
    mark: StoredMark | None = None
    refusal: str | None = None


class StepsAnswer(ConceptMarks):
    outcomes: list[Outcome]
    """One for each step."""


class CheckRequest(_Narrowed):
    q: str
    answers: dict[ImageId, bool | None] = {}
    """Whether each image matches. Null skips it."""
    count: int = Field(default=100, ge=1, le=MAX_ANSWERS)
    seed: int = Field(default=0, ge=0, le=10**12)
    precision_target: float | None = Field(default=None, gt=0, le=1)
    save: bool = False
    """Keep the threshold that reaches that precision."""
    keep: bool = False
    """Make examples of the answers."""


class CheckAnswer(_Schema):
    """As the result of `Workspace.check`. Each interval holds the truth with a chance of 95%."""

    query: str
    word: str | None
    images: int
    hits: int
    matches: Interval
    missed: Interval
    precision: Interval
    recall: Interval
    answered: int
    unanswered: list[Picture]
    """The images to ask about next, in order."""
    needs_more: bool
    proposed: ProposedThreshold | None
    notes: list[str]
    changes: list[Change]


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
