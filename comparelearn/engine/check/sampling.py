"""Divide a ranking into strata, and draw a sample that favours the images that tell most."""

from typing import NamedTuple

import numpy as np

from comparelearn.arrays import Floats, Ints

_MOST_LOG_ODDS = 14.0
_WEIGHT_OF_SCORE, _WEIGHT_OF_RANK = 0.7, 0.5
"""A place on the scale mixes the two, so that badly scaled scores still give several strata."""
_STRATUM_WIDTH = 0.5
_SHARE_OF_HITS = 0.4
_AMONG_HITS, _AMONG_THE_REST = (0.5, 0.0, 0.5), (0.15, 0.35, 0.5)
"""The shares of a side's sample that are drawn evenly, by rank, and by the score's doubt."""
_RANK_OFFSET, _TEMPERING = 10, 0.8


class Strata(NamedTuple):
    """Runs of a ranking, best first. Within one, every image is as likely to be drawn."""

    sizes: Ints
    places: Floats
    """Each one's mean place on a scale like that of log-odds."""
    log_odds: Floats
    """Each one's mean."""
    passing: int
    """How many of the first strata hold the hits."""

    @classmethod
    def of(cls, log_odds: Floats, hits: int) -> "Strata":
        """`log_odds` are in falling order, and the first `hits` of them pass the threshold."""
        count, scores = len(log_odds), log_odds.clip(-_MOST_LOG_ODDS, _MOST_LOG_ODDS)
        ranks = np.arange(count) + 0.5
        places = _WEIGHT_OF_SCORE * scores + _WEIGHT_OF_RANK * np.log(count / ranks - 1)
        is_first = np.diff(np.floor(places / _STRATUM_WIDTH), prepend=np.inf) != 0
        is_first[hits : hits + 1] = True
        starts = np.flatnonzero(is_first)
        sizes = np.diff(starts, append=count)
        means = (np.add.reduceat(each, starts) / sizes for each in (places, scores))
        return cls(sizes, next(means), next(means), int((starts < hits).sum()))

    def of_images(self) -> Ints:
        """Each image's stratum."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    def turns(self, waits: Floats) -> Floats:
        """Each image's turn in the sample, from an exponential random number for each.

        So a larger sample begins with the smaller one, and a slightly different ranking draws
        mostly the same images.
        """
        ranks = self.sizes.cumsum() - self.sizes / 2
        doubts = 1 / np.cosh(_TEMPERING * self.log_odds / 2)
        weights = np.stack([np.ones(len(ranks)), 1 / (ranks + _RANK_OFFSET), doubts])
        sides = (
            (slice(self.passing), _SHARE_OF_HITS, _AMONG_HITS),
            (slice(self.passing, None), 1 - _SHARE_OF_HITS, _AMONG_THE_REST),
        )
        rates = [
            share * np.array(mix) @ (weights[:, side] / (weights[:, side] @ self.sizes[side, None]))
            for side, share, mix in sides
        ]
        return np.asarray(waits / np.repeat(np.concatenate(rates), self.sizes))
