"""Fill a draft, and then replace the workspace's features with it."""

import functools
from dataclasses import replace
from pathlib import Path

import numpy as np

from comparelearn import backbones
from comparelearn.arrays import Ints, View
from comparelearn.backbones import Identity
from comparelearn.engine.concepts.fit import refit
from comparelearn.engine.concepts.probabilities import Scorer
from comparelearn.engine.concepts.recording import Recorder
from comparelearn.engine.context import Context, stored_precision
from comparelearn.engine.index.compare import as_stored
from comparelearn.engine.index.embed_files import Embed, embed_files
from comparelearn.engine.index.reindex.carry_over import CarryOver, if_moved, same_backbone
from comparelearn.engine.index.reindex.draft import Draft, Wanted
from comparelearn.engine.results.indexing import DroppedExample, ReindexReport, Skipped
from comparelearn.errors import ComparelearnError, StoreError
from comparelearn.inputs.images.folders import stamp_if_reachable
from comparelearn.store import BackboneRecord, ExampleChange, Listing, Snapshot
from comparelearn.store.history import warn_of_expiry
from comparelearn.store.images import DEFAULT_VIEW
from comparelearn.utils.arguments import method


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
        _refuse_if_overtaken(snapshot, old)
        plan = CarryOver.of(snapshot, new)
        # An example that another writer has just added is not lost, but still to be embedded.
        if not drop_missing and not draft.lacking(new, _example_files(snapshot)):
            plan.refuse_any_loss()
        return plan

    # The examples come first, so that a refusal does not wait for the whole index.
    draft.add(store.read(lambda now: _changed_files(now) | _example_files(now)), embed)
    while True:
        plan = store.read(lambda now: draft.store.read(functools.partial(carry_over, now)))
        draft.context.extra_views = _extra_views(plan)
        draft.add(store.read(_files), embed)
        with store.write() as snapshot, draft.store.write() as new:
            _refuse_if_overtaken(snapshot, old)
            plan = CarryOver.of(snapshot, new)
            has_views = all(new.images.rows_in(v) == len(new.images) for v in _extra_views(plan))
            if draft.lacking(new, _files(snapshot)) or not has_views:
                continue  # Another writer has added something.
            if not drop_missing:
                plan.refuse_any_loss()
            _refuse_to_drop_all(snapshot, new, plan)
            report = _replace(draft, snapshot, new, plan)
        context.switch(backbone, precision)
        draft.discard()
        return report


def _refuse_if_overtaken(snapshot: Snapshot, old: BackboneRecord) -> None:
    now = snapshot.images.backbone()
    assert now is not None
    is_same = Identity(old.name, old.fingerprint).matches(Identity(now.name, now.fingerprint))
    if not is_same or stored_precision(old) != stored_precision(now):
        raise StoreError(
            f"Another command moved the workspace to {now.name} in {stored_precision(now)} while "
            "this one ran, so this one changed nothing."
        )


def _refuse_to_drop_all(snapshot: Snapshot, new: Snapshot, plan: CarryOver) -> None:
    """That is what a moved folder or an unplugged drive looks like."""
    listed = [each.path for each in snapshot.images.all_listings() if each.row is not None]
    if listed:
        is_any_found = any(e.row is not None for e in new.images.listings_at(listed).values())
    else:
        is_any_found = bool(plan.examples) or not plan.lost_examples
    if not is_any_found:
        raise ComparelearnError(
            "Nothing was changed, since none of the workspace's images is where it was. "
            f"{if_moved()}"
        )


def _files(snapshot: Snapshot) -> Wanted:
    indexed = {each.path: each.stamp for each in snapshot.images.all_listings() if each.present}
    return indexed | _example_files(snapshot)


def _changed_files(snapshot: Snapshot) -> Wanted:
    """The indexed files that have changed since their scan. They may have an example's content."""
    listings = (each for each in snapshot.images.all_listings() if each.present and each.stamp)
    return {e.path: e.stamp for e in listings if e.stamp != stamp_if_reachable(e.path)}


def _example_files(snapshot: Snapshot) -> Wanted:
    """Every file that an example is known under. `teach` lists no stamp, so each is read here."""
    rows = {each.row for each in snapshot.examples.all()}
    known = snapshot.known_paths(sorted(rows)).values()
    return {path: stamp_if_reachable(path) for paths in known for path in paths}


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
    foreign_models = set() if same_backbone(snapshot, new) else snapshot.concepts.model_files()
    _record_losses(snapshot, plan)
    for name in before.attributes:  # Also so that no shared network continues on new features.
        snapshot.concepts.remove_attribute(name)
    snapshot.examples.apply(ExampleChange(removed=frozenset(snapshot.examples.all())))
    views = [DEFAULT_VIEW, *_extra_views(plan)]
    snapshot.images.set_backbone(_backbone(snapshot, new))
    snapshot.images.replace_all(new.images, rows, views, draft.context.progress)
    snapshot.images.put_listings(
        as_stored(each) if each.row is None else each._replace(row=renumbered[each.row])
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
    snapshot.history.follow(plan.new_digests)
    expired = snapshot.history.expire_with_models(foreign_models)
    warn_of_expiry(expired + snapshot.history.expire_without_images())

    skipped = [Skipped(Path(path), each.problem) for path, each in found.items() if each.problem]
    after = set(snapshot.concepts.vocabulary())
    return ReindexReport(
        embedded=draft.embedded,
        unchanged=max(0, len(found) - len(skipped) - draft.embedded),
        missing=sum(each.present and each.path not in found for each in old_listings),
        skipped=sorted(skipped, key=lambda each: each.path),
        taught_again=[each.name for each in taught],
        dropped_examples=[
            DroppedExample(Path(each.path), before.name(each.concept), each.holds)
            for each in plan.lost_examples
        ],
        dropped_embeddings=plan.lost_embeddings,
        dropped_concepts=[before.name(concept) for concept in before if concept not in after],
    )


def _record_losses(snapshot: Snapshot, plan: CarryOver) -> None:
    """Put what is dropped in the history. Its undo expires at once, as the features go too."""
    recorder = Recorder(snapshot)
    for name in plan.lost_packs:
        snapshot.concepts.remove_attribute(name)
    lost = ExampleChange(removed=frozenset(plan.lost_examples))
    recorder.record("reindex", "Dropped what could not be embedded anew", lost)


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
