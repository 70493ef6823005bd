"""Copies within and out of kernel matrices, in orders that NumPy is slow at."""

import numpy as np

from cython cimport floating


def submatrix(
    const floating[:, ::1] matrix, const Py_ssize_t[::1] rows, const Py_ssize_t[::1] columns
):
    """matrix[np.ix_(rows, columns)], for indices known to be in range."""
    result = np.empty((rows.shape[0], columns.shape[0]), np.asarray(matrix).dtype)
    cdef floating[:, ::1] out = result
    cdef const floating *source
    cdef Py_ssize_t i, j
    with nogil:
        for i in range(rows.shape[0]):
            source = &matrix[rows[i], 0]
            for j in range(columns.shape[0]):
                out[i, j] = source[columns[j]]
    return result


def symmetrise(floating[:, ::1] matrix):
    """Copy the lower triangle to the upper, in tiles that stay in cache."""
    cdef Py_ssize_t n = matrix.shape[0], top, side, i, j
    with nogil:
        for top in range(0, n, 64):
            for side in range(top, n, 64):
                for i in range(top, min(top + 64, n)):
                    for j in range(max(side, i + 1), min(side + 64, n)):
                        matrix[i, j] = matrix[j, i]
