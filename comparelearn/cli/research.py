"""The commands for experiments. Their docstrings are their help."""

import dataclasses
import json
import shlex
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from cyclopts import Group

from comparelearn import ComparelearnError, Workspace
from comparelearn.cli.app import COMMON, EMBEDDING, Common, Embedding, Many, app
from comparelearn.cli.output import print_json, print_table, printable, progress_bars, tell
from comparelearn.cli.predicting import print_evaluation
from comparelearn.cli.searching import print_hits
from comparelearn.utils.extras import import_extra
from comparelearn.utils.progress import silent

if TYPE_CHECKING:
    from comparelearn.experiments.base import Findings

_GROUP = Group("Experiments", sort_key=1)
_DEMO_SCENES = 40
_DEMO_QUERIES = (
    "red and not (metal or glass)",
    "glass and (teapot or spot) and not white",
    "yellow and cone",
)


@app.command(group=_GROUP, sort_key=1)
def demo(
    *, out: Path = Path("demo"), embedding: Embedding = EMBEDDING, common: Common = COMMON
) -> None:
    """Index, teach, search, evaluate and write a report, on the bundled images.

    Args:
        out: The folder for the images, the report and the demo's own workspace. The demo
            ignores --workspace.
    """
    from comparelearn.api.examples import unpack_bundle
    from comparelearn.backbones import PAPERS_BACKBONE
    from comparelearn.experiments import load_config, run_experiment
    from comparelearn.experiments.runner import refuse_to_overwrite

    if embedding.precision not in (None, "fp32"):
        raise ComparelearnError("The demo runs only in fp32, because it ends with an experiment.")
    out = out.expanduser().resolve()
    refuse_to_overwrite(out)
    images = unpack_bundle(out / "images")
    own = Common(workspace=out / "workspace")
    tell("Embedding the bundled SOLA-style renders with CLIP, and teaching their 23 words.")
    # The experiment below reads this workspace's features, and experiments are in fp32.
    backbone = embedding.backbone or PAPERS_BACKBONE
    with own.open(dataclasses.replace(embedding, backbone=backbone, precision="fp32")) as workspace:
        workspace.index(images / "train", images / "test")
        workspace.teach(labels=images)
        if not common.json:
            _print_demo_results(workspace, images)
            _print_demo_of_boxes(workspace, images, out)
    tell("\nComparing with the baselines and the paper's heads.")
    given = {"data": images, "backbone": embedding.backbone, "device": embedding.device}
    experiment = load_config("demo", [f"{key}={value}" for key, value in given.items() if value])
    with progress_bars() as progress:
        findings = run_experiment(experiment, out, progress, embeddings=workspace.folder)
    _print_findings(findings, out, common)
    if not common.json:
        _print_next_commands(workspace.folder, images)


@app.command(group=_GROUP, sort_key=2)
def sola(folder: Path, /, *, seed: int = 0, mesh: Many = (), common: Common = COMMON) -> None:
    """Render the SOLA-style set: 7,325 images, in SOLA's layout. Running it again resumes.

    Args:
        folder: Where to put it.
        seed: The random seed, for the varied test images and for the renderer.
        mesh: Use a mesh of your own for a shape, as SHAPE=FILE.
    """
    if wrong := [each for each in mesh if "=" not in each]:
        raise ComparelearnError(f"--mesh takes SHAPE=FILE, as in teapot=pot.obj, not {wrong[0]!r}.")
    meshes = {shape: Path(file).expanduser() for shape, file in (m.split("=", 1) for m in mesh)}
    folder = folder.expanduser().resolve()
    render = import_extra("sola_data.render", "Rendering", "render")
    try:
        with progress_bars() as progress:
            written = render.render_dataset(
                folder,
                seed=seed,
                meshes=meshes,
                on_progress=lambda done, total: progress("Rendering", done, total),
            )
    except ValueError as error:
        raise ComparelearnError(str(error)) from error
    if common.json:
        print_json({"path": folder, "rendered": written})
    else:
        print(f"Rendered {written:,} images into {printable(folder)}")


@app.command(group=_GROUP, sort_key=3)
def run(
    config: str, /, *overrides: str, out: Path, ray: str | None = None, common: Common = COMMON
) -> None:
    """Run an experiment, and write results.json and report.html. Running it again resumes.

        comparelearn run sola data=path/to/SOLA --out runs/sola
        comparelearn run sola data=labels.csv 'seeds=[0]' 'only=[discriminant]' --out runs/mine

    Args:
        config: A YAML file, or a bundled name: sola, logic, continual, scenarios, skills,
            ablation, streams, class-incremental, cifar-100, czsl, composition, binding,
            rotated-mnist, poses, gaze or multitask.
        overrides: As key=value, such as data=PATH or seeds=[0]. Dots reach nested keys.
        out: The folder for the results.
        ray: Spread the seeds and methods over the Ray cluster at this address, as HOST:PORT.
    """
    from comparelearn.experiments import load_config, run_experiment

    experiment, out = load_config(config, overrides), out.expanduser().resolve()
    with progress_bars() as progress:
        findings = run_experiment(experiment, out, progress, ray=ray)
    _print_findings(findings, out, common)


def _print_demo_results(workspace: Workspace, images: Path) -> None:
    for query in _DEMO_QUERIES:
        print(f"\n$ comparelearn search {shlex.quote(query)} --top 3")
        print_hits(workspace.search(query, top=3))
    print("\nOn novel images, whose pairs of words (such as yellow and cone) were never taught:")
    print_evaluation(workspace.evaluate(images))


def _print_demo_of_boxes(workspace: Workspace, images: Path, out: Path) -> None:
    from comparelearn.experiments.binding.scenes import Images, Scenes

    objects, sheet = Images.under(images).novel, out / "boxes.html"
    scenes = Scenes.compose(objects, _DEMO_SCENES, 0, out / "scenes", silent)
    workspace.index(scenes.folder)
    query = " ".join(max(scenes.pairs(), key=lambda pair: scenes.show(*pair).sum()))
    print(f"\nAmong {_DEMO_SCENES} scenes of several objects, two words mean one and the same:")
    print(f"$ comparelearn search {shlex.quote(query)} --in scenes --sheet {sheet.name}")
    hits = workspace.search(query, within=scenes.folder)
    print_table([(hit.probability, hit.path, f"box {hit.box}") for hit in hits[:3]])
    workspace.contact_sheet(hits, sheet, title=query)
    print(f"The boxes are drawn in {printable(sheet)}")


def _print_next_commands(workspace: Path, images: Path) -> None:
    commands: Sequence[Sequence[object]] = [
        ["search", "metal and not (red or blue)"],
        ["search", 'green and "a cow"'],
        ["search", "yellow cone without red"],
        ["describe", next((images / "test").iterdir())],
        ["concepts"],
    ]
    print(f"\nTry next:\n  export COMPARELEARN_WORKSPACE={printable(shlex.quote(str(workspace)))}")
    for command in commands:
        print(f"  {printable(shlex.join([_command_name(), *map(str, command)]))}")


def _command_name() -> str:
    """The command's name, or its full path if it is not on the PATH, as after `make demo`."""
    beside_python = Path(sys.executable).with_name("comparelearn")
    return "comparelearn" if shutil.which("comparelearn") else str(beside_python)


def _print_findings(findings: "Findings", out: Path, common: Common) -> None:
    from comparelearn.experiments.report import Table
    from comparelearn.experiments.runner import FIGURES, REPORT, RESULTS, TABLES

    tell(findings.data)
    if common.json:
        print_json(json.loads((out / RESULTS).read_text(encoding="utf-8")))
        return
    for section in findings.sections[:2]:
        for table in (block for block in section.blocks if isinstance(block, Table)):
            print(f"\n{printable(table.caption)}")
            print_table([table.header, *table.rows])
    print(f"\nWrote {printable(out / REPORT)}, {RESULTS}, {TABLES}/ and {FIGURES}/")
