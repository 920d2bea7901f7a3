"""Make small sources of labels, and say what they teach."""

from pathlib import Path

from comparelearn.inputs.tables.options import TableOptions
from comparelearn.inputs.tables.read import read_table
from comparelearn.logic import NO, YES


def touch(*names):
    """Reading labels opens no image, so empty files will do."""
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).touch()


def write(name, *lines):
    touch(name)
    Path(name).write_text("\n".join(lines) + "\n", encoding="utf-8")
    return Path(name)


def read(source, **options):
    return read_table(source, options=TableOptions(**options))


def paths(table):
    """The table's images, relative to the working directory."""
    return [Path(path).relative_to(Path.cwd()).as_posix() for path in table.paths]


def taught(source, split=None, attributes=None, **options):
    """Concept -> a character for each row: + where it holds, - where it does not, else ?."""
    table = read(source, **options)
    table = table.split(split or table.usual_splits[0])
    vocabulary, _ = table.vocabulary(attributes)
    columns = table.labels(vocabulary).truth.T
    return {
        c.word if c.word == c.attribute else f"{c.attribute}:{c.word}": "".join(
            {YES: "+", NO: "-"}.get(each, "?") for each in column
        )
        for c, column in zip(vocabulary, columns, strict=True)
    }


def notes(source, attributes=None, **options):
    return " ".join(read(source, **options).vocabulary(attributes)[1])


def column(heading, cells):
    """Write a labels file with one column beside the files."""
    quoted = ['"' + cell.replace('"', '""') + '"' for cell in cells]
    return write("labels.csv", f"file,{heading}", *(f"{n}.jpg,{c}" for n, c in enumerate(quoted)))
