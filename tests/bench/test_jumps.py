from collections import Counter

import pytest

from bench.jumps import Runs

# Addresses are even. The call enters at 4, loops from 10 to 6 once, calls 20 from 12, and returns.
RUNS = Runs(4, [10, 6, 12, 20, 22, 14, 14, 4096], range(0, 30, 2))
TRACE = [4, 6, 8, 10, 6, 8, 10, 12, 20, 22, 14]


def test_the_jumps_give_back_the_trace():
    assert (list(RUNS), len(RUNS), RUNS.counts()) == (TRACE, len(TRACE), Counter(TRACE))


def test_every_slice_and_index_is_the_traces():
    for start in range(len(TRACE) + 1):
        for stop in range(start, len(TRACE) + 3):
            assert RUNS[start:stop] == TRACE[start:stop]
    assert [RUNS[index] for index in range(-len(TRACE), len(TRACE))] == TRACE * 2
    with pytest.raises(IndexError):
        RUNS[len(TRACE)]
