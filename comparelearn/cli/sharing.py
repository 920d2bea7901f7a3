"""The commands for concept packs and relations. Their docstrings are their help."""

from comparelearn.cli import show
from comparelearn.cli.app import COMMON, DAILY, EMBEDDING, Common, Embedding, Flag, app
from comparelearn.cli.output import tell
from comparelearn.engine.results.teaching import PackReport
from comparelearn.utils.paths import absolute


@app.command(group=DAILY, sort_key=12)
def relations(
    *names: str, threshold: float = 0.5, out: str | None = None, common: Common = COMMON
) -> None:
    """Show which concepts imply, exclude or overlap which, among the indexed images.

    Args:
        names: Concepts or attributes. By default, all.
        threshold: The probability from which an image counts as showing a concept.
        out: Also write an HTML page, with an UpSet plot and the implication lattice.
    """
    with common.open() as workspace:
        found = workspace.relations(*names, threshold=threshold, out=out)
    show.result(found, common, show.relations)
    if out is not None:
        tell(f"Wrote {absolute(out)}")


@app.command(group=DAILY, sort_key=13)
def pack(target: str, /, *names: str, public: Flag = False, common: Common = COMMON) -> None:
    """Save concepts as a pack, to use on another collection.

    A pack holds none of your images, their paths or their embeddings.

    Args:
        target: A folder, or hf-hub:OWNER/REPOSITORY to upload to the Hugging Face Hub.
        names: Concepts or attributes. By default, all.
        public: Let everyone see a new Hub repository, which is otherwise private.
    """
    with common.open() as workspace:
        report = workspace.save_pack(target, *names, public=public)
    _report(report, common, "Saved the pack")


@app.command(group=DAILY, sort_key=14)
def load(
    source: str,
    /,
    *names: str,
    replace: Flag = False,
    embedding: Embedding = EMBEDDING,
    common: Common = COMMON,
) -> None:
    """Add the concepts of a pack to the workspace.

    Args:
        source: A folder, hf-hub:OWNER/REPOSITORY, or hf-hub:OWNER/REPOSITORY@REVISION. Or a model
            that `run` or Python's ConceptModel saved.
        names: Concepts or attributes. By default, all.
        replace: Forget the workspace's own attributes of the same names, with their examples.
    """
    with common.open(embedding) as workspace:
        report = workspace.load_pack(source, *names, replace=replace)
    _report(report, common, "Loaded the pack")


def _report(report: PackReport, common: Common, done: str) -> None:
    show.result(report, common, lambda report: show.concepts(report.concepts))
    for line in (f"{done} {report.pack}", *report.notes):
        tell(line)
