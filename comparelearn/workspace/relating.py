"""Find how the taught concepts relate to each other."""

from pathlib import Path
from typing import Any

from comparelearn.engine.results.relations import Relations
from comparelearn.utils.paths import PathLike, absolute
from comparelearn.workspace.arguments import Names, flat_names
from comparelearn.workspace.base import WorkspaceBase


class Relating(WorkspaceBase):
    def relations(
        self, *names: Names, threshold: float = 0.5, out: PathLike | None = None
    ) -> Relations:
        """Find which concepts imply, exclude or overlap which, among the indexed images.

        Args:
            names: Concepts or attributes. By default, all.
            threshold: The probability from which an image counts as showing a concept.
            out: Also write an HTML page there, with an UpSet plot and the implication lattice.

        Returns:
            The relations, strongest first.

        Example:
            >>> rules = [(each.first, each.second) for each in ws.relations().implications]
        """
        from comparelearn.engine.relations import find

        if out is None:
            return self._read(lambda now: find.relations(now, flat_names(names), threshold))
        from comparelearn.engine.relations import page

        return self._run(
            page.write_page, self._store, flat_names(names), threshold, Path(absolute(out))
        )

    def hypergraph(self, *names: Names, threshold: float = 0.5) -> Any:
        """Build a hypergraph whose edges are the concepts, and whose nodes are the images.

        Args:
            names: Concepts or attributes. By default, all.
            threshold: The probability from which an image counts as showing a concept.

        Returns:
            A `hypernetx.Hypergraph`. Images with the same concepts are one node, and their number
            is its weight.
        """
        from comparelearn.engine.relations import find
        from comparelearn.engine.relations.hypergraph import hypergraph

        census = self._read(lambda now: find.take_census(now, flat_names(names), threshold))
        return hypergraph(census.combinations())
