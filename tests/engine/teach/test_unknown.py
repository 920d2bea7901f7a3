"""An image that is unlike both the examples and the index is unknown, and no confident "no"."""

import numpy as np
import pytest

from comparelearn import Workspace

GOOD, DEFECTIVE, BLANK = "/parts/1.png", "/parts/0.png", "/camera/blank.png"


@pytest.fixture
def line(workspace, tiny_backbone):
    """Another workspace, which has the pack of a concept and one image of a failed camera."""
    rng = np.random.default_rng(0)
    part, flaw, blank = rng.normal(size=(3, 48))
    vectors = 3 * part + np.outer(np.arange(120) % 4 == 0, flaw) + 0.3 * rng.normal(size=(120, 48))
    paths = [f"/parts/{number}.png" for number in range(120)]
    np.savez("parts.npz", paths=paths, embeddings=vectors)
    workspace.index(embeddings="parts.npz")
    workspace.teach("defective", like=paths[4:44:4], unlike=paths[5:45:4])
    workspace.save_pack("pack")
    np.savez("line.npz", paths=[*paths[:2], BLANK], embeddings=[*vectors[:2], blank])
    other = Workspace("line", backbone=tiny_backbone)
    other.index(embeddings="line.npz")
    other.load_pack("pack")
    return other


def test_it_is_told_from_yes_and_from_no(line, command):
    described = line.describe([DEFECTIVE, GOOD, BLANK])
    assert [each.unknown for each in described] == [[], [], ["defective"]]
    rows = [row.split(",") for row in described.to_csv().splitlines()[1:]]
    assert [(row[1], row[2] != "") for row in rows] == [("yes", 1), ("no", 1), ("unknown", 0)]
    assert "defective unknown" in command("describe", BLANK, "--workspace", "line").out
