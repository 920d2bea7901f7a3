"""Work out what of a workspace a draft can take over, and what would be lost."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from comparelearn.backbones import Identity
from comparelearn.engine.concepts.options import thresholds_of, with_thresholds
from comparelearn.engine.index.file_features import identify, shows_picture
from comparelearn.errors import ComparelearnError
from comparelearn.logic import Concept, Vocabulary
from comparelearn.store import Example, Listing, Snapshot, TaughtAttribute
from comparelearn.utils.arguments import argument, method
from comparelearn.utils.printable import list_problems


@dataclass(frozen=True)
class CarryOver:
    examples: list[Example]
    """Those that remain, with their rows in the draft."""
    attributes: list[TaughtAttribute]
    """Those that remain, with the words that remain."""
    lost_examples: list[Example]
    lost_embeddings: list[Path]
    """The paths of the imported embeddings that have no usable file."""
    lost_packs: list[str]
    """The attributes from packs, if the draft has another backbone."""
    new_digests: dict[bytes, bytes]
    """Old -> new, for the examples that were imported, or whose files have new metadata."""

    @classmethod
    def of(cls, snapshot: Snapshot, draft: Snapshot) -> "CarryOver":
        taught = snapshot.concepts.attributes()
        old = snapshot.examples.all()
        found = _rows_in_draft(snapshot, draft, old)
        moved = [each._replace(row=row) for each, row in found.items()]
        examples = _consistent(moved, snapshot.concepts.vocabulary())
        liked = {each.concept for each in examples if each.holds}
        attributes, lost_packs = [], []
        for name, attribute in taught.items():
            if snapshot.examples.exist_for(name):
                if words := [word for word in attribute.words if Concept(name, word) in liked]:
                    # A threshold says nothing of another backbone's probabilities.
                    kept = thresholds_of(attribute) if same_backbone(snapshot, draft) else {}
                    attributes.append(with_thresholds(replace(attribute, words=words), kept))
            elif same_backbone(snapshot, draft):
                attributes.append(attribute)
            else:
                lost_packs.append(name)
        lost = [each for each in old if each not in found]
        rows = {each.row: row for each, row in found.items()}
        before, now = snapshot.images.digests_of([*rows]), draft.images.digests_of([*rows.values()])
        digests = {before[old]: now[new] for old, new in rows.items() if before[old] != now[new]}
        return cls(
            examples, attributes, lost, _lost_embeddings(snapshot, draft), lost_packs, digests
        )

    def refuse_any_loss(self) -> None:
        problems = {
            **dict.fromkeys(self.lost_packs, "came from a pack, which needs the present backbone"),
            **{
                each.path: f"an example of {each.concept.attribute}, gone, changed or unreadable"
                for each in self.lost_examples
            },
        }
        for path in self.lost_embeddings:
            problems.setdefault(str(path), "an imported embedding without a usable file")
        if problems:
            heading = (
                f"Nothing was changed, since {len(problems):,} of the workspace's entries cannot "
                f"be carried over. {if_moved()} Otherwise restore the files, or add "
                f"{argument('drop_missing', True)} to go on without these:"
            )
            raise ComparelearnError(list_problems(heading, problems))


def if_moved() -> str:
    return f"If the images have moved, first run `{method('index', 'NEW_PLACE')}`."


def same_backbone(snapshot: Snapshot, draft: Snapshot) -> bool:
    old, new = snapshot.images.backbone(), draft.images.backbone()
    assert old is not None
    assert new is not None
    return Identity(old.name, old.fingerprint).matches(Identity(new.name, new.fingerprint))


def _rows_in_draft(snapshot: Snapshot, draft: Snapshot, old: list[Example]) -> dict[Example, int]:
    """Find each example's content in the draft, under whichever path."""
    rows = sorted({each.row for each in old})
    digests, imported = snapshot.images.digests_of(rows), snapshot.images.imported_among(rows)
    by_content = draft.images.rows_with([*digests.values()])
    paths = snapshot.known_paths([row for row in rows if digests[row] not in by_content])
    pictures = snapshot.images.pictures_of([*paths])
    retagged = {row: _row_showing(draft, pictures[row], paths[row]) for row in pictures}
    found = {}
    for example in old:
        row = by_content.get(digests[example.row], retagged.get(example.row))
        if row is None and example.row in imported:
            row = _row_of_file(snapshot, draft, example.row, [example.path, *paths[example.row]])
        if row is not None:
            found[example] = row
    return found


def _row_showing(draft: Snapshot, picture: bytes, paths: list[str]) -> int | None:
    """The draft's row for the first of these files that has only had its metadata changed."""
    listings = draft.images.listings_at(paths).values()
    same = (each for each in listings if shows_picture(identify(each.path), picture))
    return next((each.row for each in same), None)


def _row_of_file(snapshot: Snapshot, draft: Snapshot, row: int, paths: list[str]) -> int | None:
    """The draft's row for an imported embedding, whose content the workspace has never seen.

    It is that of the first of its files that has not changed since the workspace listed it.
    """
    for path in paths:
        before, now = snapshot.images.listing(path), draft.images.listing(path)
        if now and now.row is not None and (not before or _is_as_imported(before, row, now)):
            return now.row
    return None


def _is_as_imported(before: Listing, row: int, now: Listing) -> bool:
    return before.row == row and before.stamp in (None, now.stamp)


def _consistent(examples: list[Example], taught: Vocabulary) -> list[Example]:
    """Leave out the unlikes of a concept that has lost its last like.

    Two stored images, such as a file and its imported embedding, may also turn out to be one. The
    label of the later one then wins.
    """
    labels = {(each.concept, each.row): each for each in examples}.values()
    likes = {(each.concept.attribute, each.row): each for each in labels if each.holds}.values()
    lost = set(taught).difference(each.concept for each in likes)
    return [*likes, *(each for each in labels if not each.holds and each.concept not in lost)]


def _lost_embeddings(snapshot: Snapshot, draft: Snapshot) -> list[Path]:
    images = snapshot.images
    imported = images.imported_among((~images.have_all_layers()).nonzero()[0].tolist())
    paths = sorted(path for each in images.paths_with([*imported]).values() for path in each)
    tried = draft.images.listings_at(paths)
    return [
        Path(path)
        for path in paths
        if (tried[path].problem if path in tried else not os.path.exists(path))
    ]
