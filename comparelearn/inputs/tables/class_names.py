"""Find the names of classes that a labels file gives by number, or by Open Images' id."""

import csv
import io
import re
from pathlib import Path

from comparelearn.errors import ComparelearnError
from comparelearn.inputs.tables.limits import MAX_BYTES, refuse_past
from comparelearn.utils.text_files import read_text

DESCRIPTIONS = re.compile(r"(?i).*class-descriptions.*\.csv")
OPEN_IMAGES_ID = re.compile(r"/[mg]/\w+")

_LISTS = "classes.txt", "classes.names", "obj.names", "_darknet.labels", "label_list.txt"
_NUMBERED = re.compile(r"(\d+)[\s:,]+(.+)")


def names_file_near(folder: Path) -> Path | None:
    return next((file for name in _LISTS if (file := folder / name).is_file()), None)


def listed_names(file: Path) -> dict[int, str]:
    """A name on each line, counted from 0, or after its number."""
    refuse_past(file, file.stat().st_size, MAX_BYTES, "bytes")
    lines = [name for line in read_text(file).splitlines() if (name := line.strip(' \t,;"\0\x1a'))]
    numbered = {int(found[1]): found[2] for line in lines if (found := _NUMBERED.fullmatch(line))}
    is_counted = lines and [*numbered] in ([*range(len(lines))], [*range(1, len(lines) + 1)])
    return numbered if is_counted else dict(enumerate(lines))


def open_images_names(labels: Path) -> dict[str, str]:
    """Id -> name, from the descriptions beside the labels, or where FiftyOne keeps them."""
    places = labels.parent, labels.parent.parent
    files = [f for each in places for f in sorted(each.glob("*")) if DESCRIPTIONS.fullmatch(f.name)]
    for file in [*files, *places[1].glob("metadata/classes.csv")][:1]:
        refuse_past(file, file.stat().st_size, MAX_BYTES, "bytes")
        text = read_text(file)
        delimiter = found[1] if (found := re.search(r'/[mg]/\w+[" ]*([,;\t|])', text)) else ","
        try:
            rows = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)
            return {row[0].strip(): row[1].strip() for row in rows if len(row) > 1}
        except csv.Error as error:
            raise ComparelearnError(f"{file} is not readable CSV: {error}.") from error
    raise ComparelearnError(
        f"{labels} gives its classes by Open Images' ids. Put that data set's "
        "class-descriptions.csv beside it."
    )
