"""An image file whose header has been read, by whichever library."""

import abc
import math

from PIL import Image

_SHRUNK_PIXELS = 16_000_000


class Opened(abc.ABC):
    """`least_side` allows a smaller picture, with sides of about that or more. None does not."""

    size: tuple[int, int]
    has_more_frames = False
    """Whether it is an animation, or has several pages."""

    @abc.abstractmethod
    def load(self, least_side: int | None) -> Image.Image:
        """Decode the picture. Its orientation and colour profile are still to be applied."""

    def go_to_frame(self, number: int) -> None:
        """Make `size` and `load` those of a later frame. Raises if there is none."""
        raise EOFError

    def date(self) -> str | None:
        """When it was taken, as "YYYY-MM-DDTHH:MM:SS"."""
        return None

    def pixels_to_load(self, least_side: int | None) -> int:
        """How many pixels `load` will hold in memory."""
        return math.prod(self.size)


def shrink_factor(size: tuple[int, int], least_side: int | None) -> int:
    if least_side is None:
        return 1
    return max(min(size) // least_side, math.ceil(math.sqrt(math.prod(size) / _SHRUNK_PIXELS)))
