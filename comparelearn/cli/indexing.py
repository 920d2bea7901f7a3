"""The commands that build and maintain the index. Their docstrings are their help."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from comparelearn.cli import show
from comparelearn.cli.app import (
    COMMON,
    DAILY,
    EMBEDDING,
    Common,
    Embedding,
    Flag,
    app,
)
from comparelearn.cli.output import printable, tell
from comparelearn.engine.results.indexing import IndexReport, ReclaimReport, ReindexReport
from comparelearn.store.history import expiry_note
from comparelearn.utils.paths import absolute

Repeated = Annotated[tuple[str, ...], Parameter(show_default=False)]

_KINDS_SHOWN = 12


@app.command(group=DAILY, sort_key=1)
def index(
    *sources: str,
    exclude: Repeated = (),
    unexclude: Repeated = (),
    embeddings: Path | None = None,
    ray: str | None = None,
    embedding: Embedding = EMBEDDING,
    common: Common = COMMON,
) -> None:
    """Embed the new and changed images under folders.

    `search` ranks the indexed images and no others. Indexing a second folder keeps the first.
    Recycle bins, snapshots and folders of thumbnails are passed over, unless you name them.

    Args:
        sources: Folders, single images, or Parquet shards with their images inside. With none,
            all that were indexed before are scanned again.
        exclude: Pass over what fits this pattern, now and in later scans: private, '*.png',
            2019/drafts. Repeat it for several.
        unexclude: Stop excluding this pattern.
        embeddings: Import precomputed embeddings instead, from an .npz such as `export` writes.
        ray: Embed on the Ray cluster at this address, as HOST:PORT.
    """
    with common.open(embedding) as workspace:
        report = workspace.index(
            *sources, exclude=exclude, unexclude=unexclude, embeddings=embeddings, ray=ray
        )
    show.result(report, common, _print_index_report)


@app.command(group=DAILY, sort_key=8)
def export(target: Path, /, *, common: Common = COMMON) -> None:
    """Write the index to an .npz file: paths, embeddings and backbone.

    Args:
        target: The file to write.
    """
    with common.open() as workspace:
        count = workspace.export(target)
    path = absolute(target)
    result = {"path": path, "images": count}
    show.result(result, common, lambda _: tell(f"Wrote {count:,} images to {path}"))


@app.command(group=DAILY, sort_key=9)
def drop(*sources: str, common: Common = COMMON) -> None:
    """Take folders or files out of the index.

    They stay out until they themselves are given to `index` again. The files are not touched, and
    examples stay examples. `reclaim` frees the space.

    Args:
        sources: Folders, or single images. They need not exist any more.
    """
    with common.open() as workspace:
        count = workspace.drop(sources)
    show.result({"dropped": count}, common, lambda _: print(f"{count:,} dropped"))


@app.command(group=DAILY, sort_key=10)
def reclaim(*, missing: Flag = False, common: Common = COMMON) -> None:
    """Free the space of the images that are neither indexed nor examples.

    Args:
        missing: Also free the files that were missing at the last scan. By default they are
            kept, since their drive may only be unplugged.
    """
    with common.open() as workspace:
        report = workspace.reclaim(missing=missing)
    show.result(report, common, _print_reclaim_report)
    if report.expired_changes:
        tell(expiry_note(report.expired_changes))


@app.command(group=DAILY, sort_key=11)
def reindex(
    *,
    backbone: str | None = None,
    precision: str | None = None,
    device: str | None = None,
    ray: str | None = None,
    drop_missing: Flag = False,
    common: Common = COMMON,
) -> None:
    """Embed every image anew, and teach the concepts again from their examples.

    This gives an old workspace the whole frame and its regions, or moves a workspace to another
    backbone. It answers as before until the last step, and an interrupted run resumes.

    Args:
        backbone: The backbone to move to, named as for `index`. By default, the workspace's own.
        precision: int8, fp16 or fp32. By default the workspace's own, or the fastest accurate one
            of a new backbone.
        device: Where the backbone runs: cpu, cuda, cuda:1, mps. By default the best available.
        ray: Embed on the Ray cluster at this address, as HOST:PORT.
        drop_missing: Drop what cannot be carried over: examples whose files are gone or changed,
            imported embeddings without files, and concepts from packs for the old backbone.
    """
    with common.open(Embedding(device=device)) as workspace:
        report = workspace.reindex(
            backbone=backbone, precision=precision, ray=ray, drop_missing=drop_missing
        )
    show.result(report, common, _print_reindex_report)


def _print_index_report(report: IndexReport, why: str = "as the index has changed") -> None:
    for skipped in report.skipped:
        tell(f"Skipped {printable(skipped.path)}: {skipped.reason}")
    print(
        f"{report.embedded:,} embedded, {report.unchanged:,} unchanged, "
        f"{report.missing:,} missing, {len(report.skipped):,} skipped"
    )
    if kinds := [f"{kind} ({count:,})" for kind, count in report.passed_over.items()]:
        more = (
            f", and {len(kinds) - _KINDS_SHOWN:,} more kinds" if len(kinds) > _KINDS_SHOWN else ""
        )
        tell(f"Passed over: {', '.join(kinds[:_KINDS_SHOWN])}{more}")
    if report.removed:
        tell(f"Removed from the index, as they are now passed over: {report.removed:,}")
    if report.taught_again:
        tell(f"Taught again, {why}: {', '.join(report.taught_again)}")


def _print_reindex_report(report: ReindexReport) -> None:
    for example in report.dropped_examples:
        tell(f"Dropped an example of {example.concept}: {printable(example.path)}")
    for path in report.dropped_embeddings:
        tell(f"Dropped the imported embedding of {printable(path)}")
    for name in report.dropped_concepts:
        tell(f"Dropped the concept {name}")
    _print_index_report(report, why="from the same examples")


def _print_reclaim_report(report: ReclaimReport) -> None:
    freed = f"{report.bytes_freed / 1e6:,.1f} MB freed"
    print(f"{report.removed:,} removed, {report.kept:,} kept, {freed}")
    if report.missing:
        tell(f"Kept for files that are missing: {report.missing:,}. Add --missing to remove those.")
