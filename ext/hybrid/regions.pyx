"""Means of frames between fractional cuts, from running sums."""

from libc.math cimport floor, log
from libcpp.algorithm cimport upper_bound
from libcpp.vector cimport vector

import numpy as np


def segment_rows(const float[:, ::1] frames, const Py_ssize_t[::1] bounds,
                 const Py_ssize_t[:] starts, const Py_ssize_t[:] ends, const double[::1] shares,
                 int context):
    """A row for each span: its regions' means, then its log duration.

    `shares` (n_regions + 1,) run from 0 to 1. Beyond its `bounds`, an utterance's edges repeat.
    """
    cdef Py_ssize_t n = frames.shape[1], flank = context > 0, row, region, t, d, low, high
    cdef Py_ssize_t n_regions = shares.shape[0] - 1 + 2 * flank
    cdef float[:, ::1] rows = np.empty((starts.shape[0], n_regions * n + 1), np.float32)
    cdef vector[double] sums, cuts = vector[double](n_regions + 1)
    cdef const Py_ssize_t* bound
    cdef double start, end, scale
    with nogil:
        sums.resize((frames.shape[0] + 1) * n)
        for t in range(frames.shape[0]):
            for d in range(n):
                sums[(t + 1) * n + d] = sums[t * n + d] + frames[t, d]
        for row in range(starts.shape[0]):
            bound = upper_bound(&bounds[0], &bounds[bounds.shape[0] - 1], starts[row])
            cuts[0], cuts[n_regions] = starts[row] - context, ends[row] + context
            for region in range(shares.shape[0]):
                cuts[flank + region] = starts[row] + (ends[row] - starts[row]) * shares[region]
            for region in range(n_regions):
                start, end = cuts[region], cuts[region + 1]
                low = min(max(<int>floor(start), (bound - 1)[0]), bound[0] - 1)
                high = min(max(<int>floor(end), (bound - 1)[0]), bound[0] - 1)
                scale = 1 / (end - start)
                for d in range(n):
                    rows[row, region * n + d] = scale * (
                        sums[high * n + d] + (end - high) * frames[high, d]
                        - sums[low * n + d] - (start - low) * frames[low, d]
                    )
            rows[row, n_regions * n] = log(<double>(ends[row] - starts[row]))
    return rows.base
