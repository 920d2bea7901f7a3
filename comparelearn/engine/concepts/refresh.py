"""Teach concepts again once the index that they were compared with has changed."""

from comparelearn.engine.context import Context
from comparelearn.store import Snapshot, TaughtAttribute

_MOST_CHANGE = 0.03
"""The share of the index that may come or go before it matters."""


def refit_stale(context: Context) -> list[str]:
    """Refit the attributes that were fitted on too different an index, and return their names."""
    if not context.store.read(_stale):
        return []
    from comparelearn.engine.concepts.fit import refit  # Slow to import.

    def write(snapshot: Snapshot) -> list[str]:
        stale = _stale(snapshot)
        refit(context, snapshot, stale)
        return [attribute.name for attribute in stale]

    return context.store.update(write)


def _stale(snapshot: Snapshot) -> list[TaughtAttribute]:
    sampled = snapshot.images.sample(1)
    attributes = snapshot.concepts.attributes().values() if len(sampled) else []
    now = snapshot.images.sketch()
    return [
        each
        for each in attributes
        if each.sketch is not None
        and _change(each.sketch, now) > _MOST_CHANGE
        and _has_other_images(snapshot, each.name)
    ]


def _change(before: bytes, now: bytes) -> float:
    """The share of the images in either sketch that the other lacks."""
    first, second = (set(memoryview(sketch).cast("I")) for sketch in (before, now))
    return 1 - len(first & second) / max(len(first), len(second))


def _has_other_images(snapshot: Snapshot, attribute: str) -> bool:
    """Whether the index holds anything but the attribute's likes, to compare those with."""
    likes = {each.row for each in snapshot.examples.of(attribute) if each.holds}
    return not likes.issuperset(snapshot.images.sample(len(likes) + 1).tolist())
