"""Record what a learner is known to get wrong, without asking less of it."""

import pytest


def expecting_failures(names, weaknesses):
    """Learners' names as test parameters. Those in `weaknesses` (name -> reason) must fail an
    assertion, so a learner that improves has to be taken off the list."""

    def marks(name):
        if name not in weaknesses:
            return []
        return [pytest.mark.xfail(strict=True, raises=AssertionError, reason=weaknesses[name])]

    return [pytest.param(name, marks=marks(name)) for name in names]
