"""Each kind of result, for people to read."""

from collections.abc import Sequence

from comparelearn.cli.output import print_table, printable, tell
from comparelearn.results import ConceptInfo, Description, Evaluation, Hit, IndexReport


def index_report(report: IndexReport) -> None:
    for skipped in report.skipped:
        tell(f"Skipped {printable(skipped.path)}: {skipped.reason}")
    print(
        f"{report.embedded:,} embedded, {report.unchanged:,} unchanged, "
        f"{report.missing:,} missing, {len(report.skipped):,} skipped"
    )


def concepts(infos: Sequence[ConceptInfo]) -> None:
    if not infos:
        tell("No concept is taught.")
        return
    rows = [(c.name, c.attribute, c.examples, c.counter_examples, c.learner) for c in infos]
    print_table([("concept", "attribute", "examples", "counter-examples", "learner"), *rows])


def hits(found: Sequence[Hit]) -> None:
    def explained(hit: Hit) -> list[str]:
        terms = [f"{name} {chance:.2f}" for name, chance in hit.terms.items()]
        return terms if len(terms) > 1 else []

    print_table([(hit.probability, hit.path, *explained(hit)) for hit in found])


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
