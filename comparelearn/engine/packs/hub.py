"""Packs in a model repository of the Hugging Face Hub."""

import contextlib
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from comparelearn.errors import ComparelearnError
from comparelearn.store.pack import CARD, MANIFEST, MODELS, Pack, read_pack, write_pack
from comparelearn.utils.arguments import argument

_PREFIX = "hf-hub:"
EXAMPLE = f"{_PREFIX}OWNER/REPOSITORY"


def repository_in(place: str) -> str | None:
    """Return the Hub repository that `place` names, or None for a folder.

    A repository needs the prefix, so that a mistyped folder name never uploads anything.
    """
    repository = place.removeprefix(_PREFIX)
    if "://" in place or (repository != place and repository.partition("@")[0].count("/") != 1):
        raise ComparelearnError(f"Cannot use {place}. Write a Hub repository as {EXAMPLE}.")
    return None if repository == place else repository


def upload(repository: str, pack: Pack, card: str, public: bool) -> str:
    """Upload a pack in one commit, and return a note on who can see it."""
    from huggingface_hub import HfApi

    hub = HfApi()
    with _explained("upload to", repository), tempfile.TemporaryDirectory() as folder:
        hub.create_repo(repository, private=not public, exist_ok=True)
        info = hub.model_info(repository)
        files = {file.rfilename for file in info.siblings or []} - {".gitattributes"}
        if files and not {MANIFEST, MODELS} <= files:
            raise ComparelearnError(
                f"The repository {repository} holds {min(files)} and is not a pack, so nothing "
                "was uploaded. Choose another name."
            )
        if not (info.private or public):
            raise ComparelearnError(
                f"The repository {repository} is public, so nothing was uploaded. Add "
                f"{argument('public', True)} to publish the pack, or choose another name."
            )
        for name in files & {MANIFEST, CARD}:  # They show whether someone has edited the card.
            shutil.copyfile(hub.hf_hub_download(repository, name), Path(folder, name))
        has_new_card = write_pack(Path(folder), pack, card)
        hub.upload_folder(
            repo_id=repository, folder_path=folder, commit_message="Save the concepts"
        )
    kept = "" if has_new_card else f" Kept its {CARD}, which was edited."
    return f"The repository {repository} is {'private' if info.private else 'public'}.{kept}"


def download(place: str) -> Pack:
    """Download a pack from OWNER/REPOSITORY, or OWNER/REPOSITORY@REVISION."""
    from huggingface_hub import hf_hub_download

    repository, _, revision = place.partition("@")
    with _explained("download a pack from", repository):
        manifest, models = (
            Path(hf_hub_download(repository, name, revision=revision or None))
            for name in (MANIFEST, MODELS)
        )
    return read_pack(manifest, models, _PREFIX + place)


@contextlib.contextmanager
def _explained(action: str, repository: str) -> Iterator[None]:
    try:
        yield
    except ComparelearnError:
        raise
    except Exception as error:  # The client passes on the errors of its HTTP library too.
        raise ComparelearnError(
            f"Cannot {action} {repository}. Check the name, the network, and that you are logged "
            f"in (`hf auth login`). The Hub's client says: {error}"
        ) from error
