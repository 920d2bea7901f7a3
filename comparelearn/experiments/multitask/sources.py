"""Turn rendered poses and gaze files into images and a labels file in the user's cache."""

from pathlib import Path
from typing import Annotated

import pydantic

from comparelearn.errors import ComparelearnError
from comparelearn.experiments.multitask import gaze
from comparelearn.settings import Settings
from comparelearn.utils.cache import cache_folder, digest
from comparelearn.utils.extras import import_extra
from comparelearn.utils.permissions import private_folder
from comparelearn.utils.progress import Progress


class PoseSettings(Settings):
    """The paper has 10 categories of 10 models, with 300 views of each."""

    categories: pydantic.PositiveInt | Annotated[list[str], pydantic.Field(min_length=1)] = 10
    """How many, or with a ShapeNet folder the synsets' names, in quotation marks."""
    models: pydantic.PositiveInt = 10
    views: int = pydantic.Field(default=40, ge=10)
    side: int = pydantic.Field(default=80, ge=8, le=1024)

    @pydantic.field_validator("categories", mode="before")
    @classmethod
    def _names_are_text(cls, categories: object) -> object:
        if isinstance(categories, list) and not all(isinstance(each, str) for each in categories):
            raise ValueError("put each synset in quotation marks, or YAML reads it as a number")
        return categories


class GazeSettings(Settings):
    per_person: int | None = pydantic.Field(default=None, ge=10)
    """By default, all 3,000."""
    side: int = pydantic.Field(default=224, ge=8, le=448)


def posed_renders(
    shapenet: str | None, settings: PoseSettings, progress: Progress
) -> tuple[Path, str]:
    """Render the poses, and return their labels file and a description for the report."""
    poses = import_extra("sola_data.poses", "Rendering", "render")
    try:
        if shapenet is not None:
            if not Path(shapenet).is_dir():
                raise ValueError(f"{shapenet} is not a folder of meshes")
            models = poses.shapenet_models(Path(shapenet), settings.categories, settings.models)
        elif isinstance(settings.categories, int):
            models = poses.built_in_models(settings.categories, settings.models)
        else:
            raise ValueError("named categories need a ShapeNet folder, given as data=FOLDER")
        files = [_stamp(model.file) for model in models if model.file]
        folder = private_folder(cache_folder() / "poses") / digest(
            poses.VERSION, settings.model_dump(), files
        )
        labels = poses.render_poses(
            models,
            folder,
            settings.views,
            settings.side,
            lambda done: progress("Rendering", done, len(models)),
        )
    except ValueError as error:
        raise ComparelearnError(f"Cannot render the poses: {error}.") from error
    if shapenet is None:
        return labels, "Renders of comparelearn's built-in shapes, not of ShapeNet"
    return labels, f"Renders of the meshes in {shapenet}"


def gaze_faces(source: str | None, settings: GazeSettings, progress: Progress) -> tuple[Path, str]:
    """Unpack the faces, and return their labels file and a description for the report."""
    if source is None:
        raise ComparelearnError(
            "Download the normalised MPIIFaceGaze from its authors (its licence is non-commercial) "
            "and name the folder with p00.mat to p14.mat: data=FOLDER."
        )
    import_extra("h5py", "Reading MPIIFaceGaze", "multitask")
    files = gaze.person_files(Path(source))
    folder = private_folder(cache_folder() / "gaze") / digest(
        settings.model_dump(), [*map(_stamp, files)]
    )
    labels = gaze.unpack(files, folder, settings.side, settings.per_person, progress)
    return labels, f"The faces in {source}, read as MPIIFaceGaze (Zhang, Sugano, Fritz, Bulling)"


def _stamp(file: Path) -> list[str | int]:
    return [str(file), file.stat().st_size, file.stat().st_mtime_ns]
