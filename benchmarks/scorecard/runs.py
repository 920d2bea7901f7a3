"""Save and load a run of the scorecard."""

import json
from dataclasses import dataclass
from pathlib import Path

from benchmarks.scorecard.lines import Line, Series


@dataclass
class Run:
    rows: str
    """Either "validation" or "test"."""
    draws: int
    lines: dict[tuple[str, str], Line]
    """By data set and title."""

    def save(self, path: Path) -> None:
        """JSON with a record on each line of text, so that two files can be diffed."""
        records = [
            {"rows": self.rows, "draws": self.draws},
            *([*key, line.measures] for key, line in self.lines.items()),
        ]
        text = ",\n".join(json.dumps(each, separators=(",", ":")) for each in records)
        path.write_text(f"[\n{text}\n]\n")

    @classmethod
    def load(cls, path: Path) -> "Run":
        settings, *records = json.loads(path.read_text())
        lines = {
            (name, title): Line(
                {m: {q: Series(*s) for q, s in own.items()} for m, own in measures.items()}
            )
            for name, title, measures in records
        }
        return cls(settings["rows"], settings["draws"], lines)
