"""The class that joins all the subjects."""

from comparelearn.workspace.browsing import Browsing
from comparelearn.workspace.checking import Checking
from comparelearn.workspace.indexing import Indexing
from comparelearn.workspace.predicting import Predicting
from comparelearn.workspace.recovering import Recovering
from comparelearn.workspace.relating import Relating
from comparelearn.workspace.searching import Searching
from comparelearn.workspace.sharing import Sharing
from comparelearn.workspace.teaching import Teaching


class Workspace(
    Recovering, Indexing, Teaching, Searching, Predicting, Relating, Sharing, Checking, Browsing
):
    """An index of images and the concepts taught on it, kept in one folder.

    Args:
        folder: By default `$COMPARELEARN_WORKSPACE`, else `./.comparelearn`. It is created by the
            first method that stores anything.
        backbone: A name of open_clip or transformers, or a folder. A workspace keeps the backbone
            that it started with, and refuses any other. `reindex` moves it to another.
        device: Where the backbone runs. By default CUDA, MPS or the CPU, as available.
        precision: "int8", "fp16" or "fp32". By default the workspace's own; a new one takes the
            fastest one that passes an accuracy check against fp32.
        progress: Called with a task's name, the steps done, and the total steps (None if unknown).

    Images are files, folders, PIL images, Parquet shards, a `datasets.Dataset` or a pandas
    DataFrame. Those without a file of their own are copied into the workspace.

    Every method raises `ComparelearnError` for a mistake in its input. Threads may share a
    workspace.

    Attributes:
        folder: The workspace's absolute path.

    Example:
        >>> ws = Workspace(".comparelearn")
        >>> report = ws.index("photos")
        >>> report = ws.teach("rusty", like="rusty/", unlike="clean/")
        >>> paths = [hit.path for hit in ws.search('rusty and not "a bicycle"')]
    """
