"""Save and load concept packs."""

import os

from comparelearn.engine.results.teaching import PackReport
from comparelearn.utils.paths import PathLike
from comparelearn.workspace.arguments import Names, flat_names
from comparelearn.workspace.base import WorkspaceBase


class Sharing(WorkspaceBase):
    def save_pack(self, target: PathLike, *names: Names, public: bool = False) -> PackReport:
        """Save concepts as a pack, for use on another collection.

        A pack holds no image, path or embedding of a single image.

        Args:
            target: A folder, or "hf-hub:OWNER/REPOSITORY" to upload to the Hugging Face Hub.
            names: Concepts or attributes. By default, all.
            public: Let everyone see a new Hub repository, which is otherwise private.

        Returns:
            The concepts that were saved, and any warnings.

        Example:
            >>> report = ws.save_pack("colors", "color")
            >>> report = Workspace("other").load_pack("colors")
        """
        from comparelearn.engine.packs import save

        return self._run(
            save.save_pack, self._context, os.fspath(target), flat_names(names), public
        )

    def load_pack(self, source: PathLike, *names: Names, replace: bool = False) -> PackReport:
        """Add the concepts of a pack to the workspace.

        Args:
            source: A folder, or "hf-hub:OWNER/REPOSITORY", optionally with "@REVISION". Or a
                model that `ConceptModel` or an experiment saved.
            names: Concepts or attributes. By default, all.
            replace: Forget the workspace's own attributes of the same names, with their examples.
                Without it, such a clash is an error. `undo` brings them back.

        Returns:
            The concepts that were loaded, and any warnings.
        """
        from comparelearn.engine.packs import load

        return self._run(
            load.load_pack, self._context, os.fspath(source), flat_names(names), replace
        )
