import itertools
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from comparelearn.utils.parallel import batched, map_ahead, map_rows


def test_results_keep_their_order_whichever_finishes_first():
    def slower_at_first(number):
        time.sleep(0.01 * (number % 4 == 0))
        return -number

    assert list(map_ahead(slower_at_first, range(12), threads=4)) == [-n for n in range(12)]


def test_an_endless_stream_is_read_only_a_little_ahead():
    numbers = itertools.count()
    assert list(itertools.islice(map_ahead(str, numbers, 2, ahead=5), 2)) == ["0", "1"]
    assert next(numbers) == 7


def test_an_error_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        list(map_ahead(lambda number: 1 / number, [2, 1, 0], threads=2))


@given(st.integers(0, 9), st.integers(0, 30), st.integers(1, 12))
def test_runs_and_batches_cover_every_row_once(start, count, size):
    rows = np.arange(start + count)
    runs = [run.tolist() for run in map_rows(rows.__getitem__, start, len(rows), size)]
    assert runs == list(batched(range(start, len(rows)), size))
    assert [*itertools.chain(*runs)] == [*range(start, len(rows))]
