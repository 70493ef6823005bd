"""Frames beside their neighbours."""

from libc.string cimport memcpy
from libcpp.algorithm cimport upper_bound


def splice(const float[:, ::1] frames, const Py_ssize_t[::1] bounds, const Py_ssize_t[:] at,
           const Py_ssize_t[:] offsets, float[:, ::1] rows):
    """Fill a row for each frame `at`. Offsets stop at the `bounds` of its utterance."""
    cdef Py_ssize_t n = frames.shape[1], row, place, frame
    cdef const Py_ssize_t* end
    with nogil:
        for row in range(at.shape[0]):
            end = upper_bound(&bounds[0], &bounds[bounds.shape[0] - 1], at[row])
            for place in range(offsets.shape[0]):
                frame = min(max(at[row] + offsets[place], (end - 1)[0]), end[0] - 1)
                memcpy(&rows[row, place * n], &frames[frame, 0], n * sizeof(float))
