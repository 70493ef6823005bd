"""Means of frames between fractional cuts, from running sums."""

from libc.math cimport floor

import numpy as np


def region_means(const float[:, ::1] frames, const double[:, ::1] cuts, const int[:, ::1] limits,
                 float[:, ::1] rows):
    """Fill each row with its regions' means. Frames beyond a row's `limits` repeat those."""
    cdef Py_ssize_t n = frames.shape[1], row, region, t, d, low, high
    cdef double[:, ::1] sums = np.zeros((frames.shape[0] + 1, n))
    cdef double start, end, scale
    with nogil:
        for t in range(frames.shape[0]):
            for d in range(n):
                sums[t + 1, d] = sums[t, d] + frames[t, d]
        for row in range(cuts.shape[0]):
            for region in range(cuts.shape[1] - 1):
                start, end = cuts[row, region], cuts[row, region + 1]
                low = min(max(<int>floor(start), limits[row, 0]), limits[row, 1])
                high = min(max(<int>floor(end), limits[row, 0]), limits[row, 1])
                scale = 1 / (end - start)
                for d in range(n):
                    rows[row, region * n + d] = scale * (
                        sums[high, d] + (end - high) * frames[high, d]
                        - sums[low, d] - (start - low) * frames[low, d]
                    )
