"""Copy a submatrix, several times faster than NumPy's indexing by two arrays."""

import numpy as np

from cython cimport floating


def submatrix(const floating[:, ::1] matrix, const Py_ssize_t[::1] rows, const Py_ssize_t[::1] columns):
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
