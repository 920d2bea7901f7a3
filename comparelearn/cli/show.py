"""Each kind of result, for people to read."""

import csv
import io
from collections.abc import Sequence

from comparelearn.cli.output import print_exactly, print_table, printable, tell
from comparelearn.results import (
    ConceptInfo,
    Description,
    Evaluation,
    Hit,
    IndexReport,
    ReclaimReport,
)


def index_report(report: IndexReport) -> None:
    for skipped in report.skipped:
        tell(f"Skipped {printable(skipped.path)}: {skipped.reason}")
    print(
        f"{report.embedded:,} embedded, {report.unchanged:,} unchanged, "
        f"{report.missing:,} missing, {len(report.skipped):,} skipped"
    )


def reclaim_report(report: ReclaimReport) -> None:
    freed = f"{report.bytes_freed / 1e6:,.1f} MB freed"
    print(f"{report.removed:,} removed, {report.kept:,} kept, {freed}")
    if report.missing:
        tell(f"Kept for files that are missing: {report.missing:,}. Add --missing to remove those.")


def concepts(infos: Sequence[ConceptInfo]) -> None:
    if not infos:
        tell("No concept is taught.")
        return
    rows = [(c.name, c.attribute, c.examples, c.counter_examples, c.learner) for c in infos]
    print_table([("concept", "attribute", "examples", "counter-examples", "learner"), *rows])


def hits(found: Sequence[Hit]) -> None:
    def explained(hit: Hit) -> list[str]:
        terms = [f"{name} {chance:.2f}" for name, chance in hit.terms.items()]
        nearness = [] if hit.distance is None else [f"distance {hit.distance:.3f}"]
        return nearness + (terms if len(terms) > 1 else [])

    print_table([(hit.probability, hit.path, *explained(hit)) for hit in found])


def hit_paths(found: Sequence[Hit]) -> None:
    print_exactly((str(hit.path) for hit in found), end="\0")


def hits_as_csv(found: Sequence[Hit], terms: Sequence[str]) -> None:
    """No cell can start a spreadsheet formula: paths are absolute, and terms stand in `P(...)`."""

    def record(*cells: object) -> str:
        line = io.StringIO()
        csv.writer(line, quoting=csv.QUOTE_NONNUMERIC, lineterminator="").writerow(cells)
        return line.getvalue()

    header = record("path", "probability", *(f"P({term})" for term in terms))
    rows = (record(str(hit.path), hit.probability, *hit.terms.values()) for hit in found)
    print_exactly([header, *rows], end="\r\n")


def descriptions(described: Sequence[Description]) -> None:
    def holding(description: Description) -> str:
        likely = [f"{name} {p:.2f}" for name, p in description.concepts.items() if p >= 0.5]
        return ", ".join(likely) or "none of the taught concepts"

    print_table([(description.path, holding(description)) for description in described])


def evaluation(result: Evaluation) -> None:
    lpr = {name: share for name, share in result.lpr.items() if name != "k"}
    print_table(
        [
            (
                "images",
                f"{result.images:,}" + f" ({result.left_out:,} left out)" * bool(result.left_out),
            ),
            *((f"MAR {name}", share) for name, share in result.mar.items()),
            *((f"LPR {name} (k = {result.lpr['k']})", share) for name, share in lpr.items()),
            ("retrieval mAP", result.retrieval["map"]),
            ("calibration error", result.calibration_error),
        ]
    )
