"""Print each kind of result as readable text."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from comparelearn.cli.app import Common
from comparelearn.cli.output import print_exactly, print_json, print_table, printable, tell
from comparelearn.results import (
    ConceptInfo,
    Description,
    Evaluation,
    Hit,
    IndexReport,
    ReclaimReport,
    ReindexReport,
    Relation,
    Relations,
)

_Result = TypeVar("_Result")
_MOST_RULES, _MOST_OVERLAPS = 40, 10


def result(found: _Result, common: Common, for_people: Callable[[_Result], None]) -> None:
    (print_json if common.json else for_people)(found)


def index_report(report: IndexReport, why: str = "as the index has changed") -> None:
    for skipped in report.skipped:
        tell(f"Skipped {printable(skipped.path)}: {skipped.reason}")
    print(
        f"{report.embedded:,} embedded, {report.unchanged:,} unchanged, "
        f"{report.missing:,} missing, {len(report.skipped):,} skipped"
    )
    if report.taught_again:
        tell(f"Taught again, {why}: {', '.join(report.taught_again)}")


def reindex_report(report: ReindexReport) -> None:
    for example in report.dropped_examples:
        tell(f"Dropped an example of {example.concept}: {printable(example.path)}")
    for path in report.dropped_embeddings:
        tell(f"Dropped the imported embedding of {printable(path)}")
    for name in report.dropped_concepts:
        tell(f"Dropped the concept {name}")
    index_report(report, why="from the same examples")


def reclaim_report(report: ReclaimReport) -> None:
    freed = f"{report.bytes_freed / 1e6:,.1f} MB freed"
    print(f"{report.removed:,} removed, {report.kept:,} kept, {freed}")
    if report.missing:
        tell(f"Kept for files that are missing: {report.missing:,}. Add --missing to remove those.")


def concepts(infos: Sequence[ConceptInfo]) -> None:
    if not infos:
        tell("No concept is taught.")
        return
    rows = [
        (
            c.name,
            c.attribute,
            *(("(pack)", None) if c.loaded else (c.examples, c.counter_examples)),
            c.learner,
        )
        for c in infos
    ]
    print_table([("concept", "attribute", "examples", "counter-examples", "learner"), *rows])


def hits(found: Sequence[Hit]) -> None:
    def explained(hit: Hit) -> list[str]:
        terms = [f"{name} {p:.2f}" for name, p in hit.terms.items()]
        distance = [] if hit.distance is None else [f"distance {hit.distance:.3f}"]
        return distance + (terms if len(terms) > 1 else [])

    print_table([(hit.probability, hit.path, *explained(hit)) for hit in found])


def hit_paths(found: Sequence[Hit]) -> None:
    print_exactly((str(hit.path) for hit in found), end="\0")


def hits_as_csv(found: Sequence[Hit], terms: Sequence[str]) -> None:
    from comparelearn.search.csv_records import csv_records

    print_exactly(csv_records(found, terms), end="\r\n")


def descriptions(described: Sequence[Description]) -> None:
    def holding(description: Description) -> str:
        likely = [f"{name} {p:.2f}" for name, p in description.concepts.items() if p >= 0.5]
        return ", ".join(likely) or "none of the taught concepts"

    print_table([(description.path, holding(description)) for description in described])


def evaluation(found: Evaluation) -> None:
    lpr = {name: share for name, share in found.lpr.items() if name != "k"}
    print_table(
        [
            (
                "images",
                f"{found.images:,}" + f" ({found.left_out:,} left out)" * bool(found.left_out),
            ),
            *((f"MAR {name}", share) for name, share in found.mar.items()),
            *((f"LPR {name} (k = {found.lpr['k']})", share) for name, share in lpr.items()),
            ("retrieval mAP", found.retrieval["map"]),
            ("calibration error", found.calibration_error),
        ]
    )


def relations(found: Relations) -> None:
    def row(verb: str, each: Relation) -> tuple[str, ...]:
        counts = found.concepts[each.first], found.concepts[each.second], each.both, each.expected
        return f"{each.first} {verb} {each.second}", *(f"{count:,.0f}" for count in counts)

    rows = [
        *(row("implies", each) for each in found.implications[:_MOST_RULES]),
        *(row("excludes", each) for each in found.exclusions[:_MOST_RULES]),
        *(row("overlaps", each) for each in found.overlaps[:_MOST_OVERLAPS]),
    ]
    if rows:
        heading = f"among {found.images:,} images"
        print_table([(heading, "first", "second", "both", "if independent"), *rows])
    if not (found.implications or found.exclusions):
        tell("No implication or exclusion stands out from chance.")
    listed = len(found.implications) + len(found.exclusions) + len(found.overlaps)
    if weaker := listed + found.left_out - len(rows):
        tell(f"Not shown: {weaker:,} weaker relations. Name some concepts, or add --json or --out.")
    if found.attributes:
        entailed = f", and {len(found.entailed_exclusions):,} that these entail"
        tell(
            f"Not listed: the exclusions among the values of {', '.join(found.attributes)}"
            f"{entailed if found.entailed_exclusions else ''}."
        )
