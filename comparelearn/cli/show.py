"""Print a result as JSON or as text, and the tables that several commands share."""

import sys
from collections.abc import Callable, Sequence
from typing import TypeVar

from comparelearn.cli.app import Common
from comparelearn.cli.output import print_json, print_table, tell
from comparelearn.engine.results.relations import Relation, Relations
from comparelearn.engine.results.teaching import ConceptInfo
from comparelearn.errors import ComparelearnError

_Result = TypeVar("_Result")
_MOST_RULES, _MOST_OVERLAPS = 40, 10


def result(found: _Result, common: Common, for_people: Callable[[_Result], None]) -> None:
    (print_json if common.json else for_people)(found)


def check_one_format(common: Common, csv: bool) -> None:
    if csv and common.json:
        raise ComparelearnError("Choose one of --json and --csv.")


def csv_text(text: str) -> None:
    """Print CSV in UTF-8 whatever the locale, since it is meant for a file."""
    if sys.stdout.isatty():
        print_table([[line] for line in text.removesuffix("\n").split("\n")])
    else:
        sys.stdout.flush()
        sys.stdout.buffer.write(text.encode())


def concepts(infos: Sequence[ConceptInfo]) -> None:
    if not infos:
        tell("No concept is taught.")
        return
    shown = 5 + any(each.threshold for each in infos)
    rows = [
        (
            c.name,
            c.attribute,
            *(("(pack)", None) if c.loaded else (c.examples, c.counter_examples)),
            c.learner,
            c.threshold,
        )
        for c in infos
    ]
    heading = "concept", "attribute", "examples", "counter-examples", "learner", "threshold"
    print_table([row[:shown] for row in (heading, *rows)])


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
