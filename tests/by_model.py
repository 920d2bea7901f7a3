"""Compare models through searches, which otherwise answer a labelled image by its label."""

from unittest import mock

from comparelearn.engine.search.labelled import LabelledScores


def labels_ignored():
    def read(self, rows):
        return self.stored.read(rows, self._columns)

    return mock.patch.object(LabelledScores, "read", read)
