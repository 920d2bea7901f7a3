"""Tell whether two backbones are the same."""

from typing import NamedTuple


class Identity(NamedTuple):
    """What a workspace, a pack or a loaded model knows of its backbone."""

    name: str | None
    fingerprint: str | None

    def matches(self, other: "Identity") -> bool:
        """Compare the fingerprints if both are known, and otherwise the names."""
        if self.fingerprint and other.fingerprint:
            return self.fingerprint == other.fingerprint
        return self.name == other.name
