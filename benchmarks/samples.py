"""Sample photographs of scikit-image and scikit-learn, and phrases that match nothing."""

from importlib import resources
from pathlib import Path

ABSENT = [
    *("a giraffe", "a penguin", "a volcano", "a submarine", "a violin", "an octopus", "a zebra"),
    *("an astronaut", "a windmill", "a kangaroo", "a chess board", "a hot air balloon", "an igloo"),
    *("a waterfall", "an x-ray", "a microscope", "a jellyfish", "a snowman", "a dinosaur", "sushi"),
]
NONSENSE = [
    *("asdf qwer", "blorf", "qqq", "lorem ipsum", "hjkl", "wibble wobble", "zxcvbnm", "flurbnax"),
    *("12345", "glorp snarf"),
]

# The captions are model-written.
CAPTIONS = {
    "skimage/data/astronaut.png": "an astronaut",
    "skimage/data/brick.png": "a brick wall",
    "skimage/data/camera.png": "a man with a camera",
    "skimage/data/chelsea.png": "a cat",
    "skimage/data/clock_motion.png": "a clock",
    "skimage/data/coffee.png": "a cup of coffee",
    "skimage/data/coins.png": "coins",
    "skimage/data/grass.png": "grass",
    "skimage/data/gravel.png": "gravel",
    "skimage/data/horse.png": "a horse",
    "skimage/data/hubble_deep_field.jpg": "galaxies",
    "skimage/data/moon.png": "the moon",
    "skimage/data/motorcycle_left.png": "a motorcycle",
    "skimage/data/page.png": "a page of text",
    "skimage/data/retina.jpg": "a retina",
    "skimage/data/rocket.jpg": "a rocket",
    "sklearn/datasets/images/china.jpg": "a pagoda",
    "sklearn/datasets/images/flower.jpg": "a flower",
}


def sample_photographs() -> dict[Path, str]:
    def locate(package: str, _: str, path: str) -> Path:
        return Path(str(resources.files(package) / path)).resolve()

    return {locate(*name.partition("/")): caption for name, caption in CAPTIONS.items()}
