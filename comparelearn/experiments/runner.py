"""Run an experiment, and write results.json, report.html, and its tables and figures."""

import contextlib
import json
import platform
from importlib import metadata
from pathlib import Path

from comparelearn import __version__
from comparelearn.engine.cluster.connection import connected
from comparelearn.errors import ComparelearnError
from comparelearn.experiments.base import Experiment, Findings
from comparelearn.experiments.report import render
from comparelearn.experiments.session import Session
from comparelearn.experiments.table_files import figure_files, table_files
from comparelearn.utils.arguments import argument
from comparelearn.utils.progress import Progress, silent
from comparelearn.utils.saving import replacing

RESULTS, REPORT, TABLES, FIGURES = "results.json", "report.html", "tables", "figures"
_LIBRARIES = ("numpy", "scipy", "scikit-learn", "torch", "open-clip-torch", "pillow")


def run_experiment(
    experiment: Experiment,
    out: Path,
    progress: Progress = silent,
    embeddings: Path | None = None,
    ray: str | None = None,
) -> Findings:
    """Run an experiment. Running it again into the same folder resumes it.

    Args:
        experiment: A config, from `load_config`.
        out: The folder for results.json, report.html, the tables, the figures, the models and the
            checkpoints.
        progress: Called with the name of a stage, the number done and the total.
        embeddings: The workspace that caches the features. By default one in the user's cache.
        ray: The address of a Ray cluster, whose machines then do the embedding and the training.
    """
    refuse_to_overwrite(out)
    session = Session(
        out,
        experiment.backbone,
        experiment.device,
        progress,
        embeddings,
        ray,
        experiment.precision or "fp32",
    )
    with contextlib.nullcontext() if ray is None else connected(ray):
        findings = experiment.run(session)
    backbone = session.backbone if findings.used_backbone else None
    config = experiment.model_dump(mode="json") | {"backbone": backbone}
    versions = {"comparelearn": __version__, "python": platform.python_version()}
    versions |= {name: metadata.version(name) for name in _LIBRARIES}
    results = {"config": config, "versions": versions, "data": findings.data, "runs": findings.runs}
    _write(out / RESULTS, json.dumps(results, indent=1, allow_nan=False))
    _write(
        out / REPORT, render(experiment.title, findings.data, findings.sections, config, versions)
    )
    for name, text in table_files(findings.sections).items():
        _write(out / TABLES / name, text)
    for name, text in figure_files(findings.sections).items():
        _write(out / FIGURES / name, text)
    return findings


def refuse_to_overwrite(out: Path) -> None:
    """Raise if `out` holds a results.json or report.html that another program wrote."""
    if out.exists() and not out.is_dir():
        raise ComparelearnError(f"{argument('out')} must be a folder, and {out} is a file.")
    for path in (out / RESULTS, out / REPORT):
        if path.exists() and b"comparelearn" not in path.read_bytes():
            raise ComparelearnError(
                f"{path} was not written by comparelearn. Choose another {argument('out')}."
            )


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as file:
        file.write(text.encode(errors="backslashreplace"))
