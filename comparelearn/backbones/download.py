"""Download a built-in backbone, saying first how large it is, and reporting the progress."""

import io
import logging
from typing import Any

from comparelearn.backbones.downloaded import has_text_encoder
from comparelearn.backbones.names import BUILT_IN, OPEN_CLIP_WEIGHTS, TOKENIZER_FILES
from comparelearn.errors import BackboneError
from comparelearn.utils.progress import Progress

_LOG = logging.getLogger(__name__)


def download_if_missing(name: str, progress: Progress) -> None:
    """Any other backbone is downloaded by its library, when it is loaded."""
    if not (known := BUILT_IN.get(name)) or has_text_encoder(name):
        return
    import huggingface_hub
    from tqdm import tqdm

    from comparelearn.backbones.hub import how_to_fetch

    if huggingface_hub.is_offline_mode():
        return
    _LOG.warning(
        "The first use of %s downloads %s MB from Hugging Face (%s), and then prepares it.",
        *(name, f"{known.megabytes:,}", known.repository),
    )
    task, megabytes, bars = f"Downloading {name}, in MB", known.megabytes, list[Any]()

    class Bar(tqdm):  # type: ignore[misc]
        def __init__(self, **options: Any) -> None:
            super().__init__(
                total=options.get("total"), initial=options.get("initial", 0), file=io.StringIO()
            )
            bars.append(self)

        def update(self, n: float | None = 1) -> None:
            self.n += n or 0
            done = min(sum(each.n for each in bars) // 10**6, megabytes - 1)
            progress(task, int(done), megabytes)

    try:
        for file in (OPEN_CLIP_WEIGHTS, *TOKENIZER_FILES * known.has_own_tokenizer):
            huggingface_hub.hf_hub_download(known.repository, file, tqdm_class=Bar)
    except Exception as error:  # The Hub's client passes on whatever its transports raise.
        advice = how_to_fetch(known.repository)
        raise BackboneError(f"Cannot load the backbone {name}. {advice}\nCause: {error}") from error
    progress(task, megabytes, megabytes)
