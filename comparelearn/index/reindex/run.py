"""Fill a draft, and then replace the workspace's features with it."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from comparelearn import backbones
from comparelearn.arguments import method
from comparelearn.arrays import Ints, View
from comparelearn.concepts.fit import refit
from comparelearn.concepts.probabilities import Scorer
from comparelearn.context import Context
from comparelearn.errors import ComparelearnError
from comparelearn.images.folders import stamp_if_reachable
from comparelearn.index.embed_files import Embed, embed_files
from comparelearn.index.reindex.carry_over import CarryOver, same_backbone
from comparelearn.index.reindex.draft import Draft, Wanted
from comparelearn.results import DroppedExample, ReindexReport, Skipped
from comparelearn.store import BackboneRecord, ExampleChange, Listing, Snapshot, Stamp
from comparelearn.store.images import DEFAULT_VIEW


def reindex(
    context: Context,
    backbone: str | None,
    precision: str | None,
    drop_missing: bool,
    embed: Embed | None = None,
) -> ReindexReport:
    store, embed = context.store, embed or embed_files
    if (old := store.read(lambda snapshot: snapshot.images.backbone())) is None:
        raise ComparelearnError(
            f"Nothing is stored in {store.folder}. Run `{method('index')}` first."
        )
    draft = Draft(context, old, backbone, precision)

    def carry_over(snapshot: Snapshot, new: Snapshot) -> CarryOver:
        plan = CarryOver.of(snapshot, new)
        if not drop_missing:
            plan.refuse_any_loss()
        return plan

    def planned() -> CarryOver:
        return store.read(lambda now: draft.store.read(lambda new: carry_over(now, new)))

    # The examples come first, so that a refusal does not wait for the whole index.
    draft.add(store.read(_files_of_examples), embed)
    while True:
        draft.context.extra_views = _extra_views(planned())
        draft.add(store.read(_files), embed)
        with store.write() as snapshot, draft.store.write() as new:
            if draft.lacking(new, _files(snapshot)):  # Another writer has added some.
                continue
            plan = carry_over(snapshot, new)
            if any(new.images.rows_in(view) < len(new.images) for view in _extra_views(plan)):
                continue
            report = _replace(draft, snapshot, new, plan)
        context.switch(backbone, precision)
        draft.discard()
        return report


def _files(snapshot: Snapshot) -> Wanted:
    """The indexed files, and every file that an example is known under."""
    indexed = {each.path: each.stamp for each in snapshot.images.all_listings() if each.present}
    return _example_paths(snapshot) | indexed


def _files_of_examples(snapshot: Snapshot) -> Wanted:
    """The files that may have an example's content: its own, and any that has changed."""
    listings = (each for each in snapshot.images.all_listings() if each.present and each.stamp)
    changed = {
        each.path: each.stamp for each in listings if each.stamp != stamp_if_reachable(each.path)
    }
    return _example_paths(snapshot) | changed


def _example_paths(snapshot: Snapshot) -> dict[str, Stamp | None]:
    rows = {e.row for name in snapshot.concepts.attributes() for e in snapshot.examples.of(name)}
    paths = [path for each in snapshot.known_paths(sorted(rows)).values() for path in each]
    listed = snapshot.images.listings_at(paths)
    return {path: listed[path].stamp if path in listed else None for path in paths}


def _extra_views(plan: CarryOver) -> list[View]:
    return sorted({each.view for each in plan.attributes if each.view} - {DEFAULT_VIEW})


def _replace(draft: Draft, snapshot: Snapshot, new: Snapshot, plan: CarryOver) -> ReindexReport:
    """Give the workspace the draft's backbone and features, and fit and score its concepts."""
    old_listings = list(snapshot.images.all_listings())
    found = new.images.listings_at([each.path for each in old_listings if each.present])
    # A missing file stays listed, without features. A scan embeds it when it is back.
    gone = [Listing(e.path, None, None, present=False) for e in old_listings if e.path not in found]
    used = {each.row for each in found.values() if each.row is not None}
    used.update(each.row for each in plan.examples)
    rows = _in_old_order(snapshot, new, sorted(used))
    renumbered = {row: number for number, row in enumerate(rows.tolist())}

    before = snapshot.concepts.vocabulary()
    loaded = [each for each in plan.attributes if not snapshot.examples.exist_for(each.name)]
    for name in before.attributes:  # Also so that no shared network continues on new features.
        snapshot.concepts.remove_attribute(name)
    views = [DEFAULT_VIEW, *_extra_views(plan)]
    snapshot.images.set_backbone(_backbone(snapshot, new))
    snapshot.images.replace_all(new.images, rows, views, draft.context.progress)
    snapshot.images.put_listings(
        each if each.row is None else each._replace(row=renumbered[each.row])
        for each in [*found.values(), *gone]
    )
    examples = frozenset(each._replace(row=renumbered[each.row]) for each in plan.examples)
    snapshot.examples.apply(ExampleChange(added=examples))
    if taught := [each for each in plan.attributes if each not in loaded]:
        refit(draft.context, snapshot, taught)
    for attribute in loaded:
        snapshot.concepts.put_attribute(attribute, attribute.model_file)
    Scorer().score(snapshot, [each.name for each in loaded])
    snapshot.concepts.reorder([each.name for each in plan.attributes])

    skipped = [Skipped(Path(path), each.problem) for path, each in found.items() if each.problem]
    after = set(snapshot.concepts.vocabulary())
    return ReindexReport(
        embedded=draft.embedded,
        unchanged=max(0, len(found) - len(skipped) - draft.embedded),
        missing=sum(each.present and each.path not in found for each in old_listings),
        skipped=sorted(skipped, key=lambda each: each.path),
        dropped_examples=[
            DroppedExample(Path(each.path), before.name(each.concept), each.holds)
            for each in plan.lost_examples
        ],
        dropped_embeddings=plan.lost_embeddings,
        dropped_concepts=[before.name(concept) for concept in before if concept not in after],
    )


def _in_old_order(snapshot: Snapshot, new: Snapshot, rows: list[int]) -> Ints:
    """Sort rows of the draft as their images are in the workspace, since rows break ties."""
    digests = new.images.digests_of(rows)
    old, last = snapshot.images.rows_with([*digests.values()]), len(snapshot.images)
    return np.array(sorted(rows, key=lambda row: old.get(digests[row], last)), np.intp)


def _backbone(snapshot: Snapshot, new: Snapshot) -> BackboneRecord:
    """The draft's backbone. A local copy of the same weights does not replace a public name."""
    old, record = snapshot.images.backbone(), new.images.backbone()
    assert old is not None
    assert record is not None
    is_copy = backbones.is_folder(record.name) and not backbones.is_folder(old.name)
    return replace(record, name=old.name) if is_copy and same_backbone(snapshot, new) else record
