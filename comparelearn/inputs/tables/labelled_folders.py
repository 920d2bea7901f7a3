"""Read labels from the names of folders: a subfolder for each value, perhaps within splits."""

from dataclasses import replace
from pathlib import Path

from comparelearn.errors import ComparelearnError
from comparelearn.inputs.images.folders import find_images, images_under, subfolders
from comparelearn.inputs.tables.cells import FolderName, JoinedNames
from comparelearn.inputs.tables.split_names import split_in, split_of_folder
from comparelearn.inputs.tables.splits import joined
from comparelearn.inputs.tables.table import Table
from comparelearn.logic import normalise


def read_value_folders(folder: Path) -> Table:
    """Read one attribute, named after the folder."""
    splits = _split_folders(folder)
    return _read_splits(folder, splits) if splits else _read_subfolders(folder, folder.name)


def read_labelled_splits(folder: Path) -> Table | None:
    """Read the splits that have a subfolder for each value, if others have none, as on Kaggle."""
    splits = _split_folders(folder)
    labelled = [each for each in splits if subfolders(_inner(each))]
    if not any(split_in(each.name) == "train" for each in labelled) or labelled == splits:
        return None
    left_out = ", ".join(each.name for each in splits if each not in labelled)
    note = f"Left out {left_out}, where the images are in no subfolders."
    return replace(_read_splits(folder, labelled), notes=[note])


def _read_splits(folder: Path, splits: list[Path]) -> Table:
    parts = [(split_of_folder(s.name), _read_subfolders(_inner(s), folder.name)) for s in splits]
    table = joined(str(folder), parts)
    return _with_joined_names(table) if "valid" in table.splits else table


def _with_joined_names(table: Table) -> Table:
    """Roboflow, which calls a split `valid`, names a folder by its images' classes in order."""
    ((attribute, cells),) = table.cells.items()
    names = {normalise(str(each)): each for each in {*cells}}
    joined_names = {
        cell: JoinedNames(cell)
        for name, cell in names.items()
        if len(words := name.split()) > 1 and words == sorted(words) and names.keys() & {*words}
    }
    return replace(table, cells={attribute: [joined_names.get(each, each) for each in cells]})


def _split_folders(folder: Path) -> list[Path]:
    """The subfolders that hold splits: all of them, or some that include train and test."""
    inside = [each for each in subfolders(folder) if any(find_images(str(each), lambda _: None))]
    splits = [each for each in inside if split_in(each.name)]
    if len(inside) == 1 and not splits:  # As in data/train/ and data/test/.
        within = [*map(split_in, (each.name for each in subfolders(inside[0])))]
        return (
            _split_folders(inside[0]) if "train" in within and len({*within} - {None}) > 1 else []
        )
    kinds = {split_in(each.name) for each in splits}
    # Among many values, `bullet train` and `test tube` are two more.
    are_values = 2 * len(splits) < len(inside) and not all(map(subfolders, splits))
    has_both = "train" in kinds and len(kinds) > 1
    return splits if splits == inside or (has_both and not are_values) else []


def _inner(split: Path) -> Path:
    """Unpacking an archive often doubles a split's folder, as in seg_train/seg_train/."""
    inside = subfolders(split)
    is_doubled = len(inside) == 1 and split_in(inside[0].name) == split_in(split.name)
    return inside[0] if is_doubled and subfolders(inside[0]) else split


def _read_subfolders(folder: Path, attribute: str) -> Table:
    paths = images_under(str(folder))
    places = [Path(path).relative_to(folder).parts for path in paths]
    if loose := [parts[0] for parts in places if len(parts) == 1]:
        raise ComparelearnError(
            f"{folder / loose[0]} is not in a subfolder, so it has no value. A folder of labels "
            "needs one subfolder for each value, or a labels file."
        )
    names = [FolderName(parts[0]) for parts in places]
    return Table(str(folder), paths, {normalise(attribute): names})
