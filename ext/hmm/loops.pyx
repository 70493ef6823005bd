# distutils: extra_compile_args = -fassociative-math -fno-signed-zeros
"""The loops of mixture scoring, statistics and adaptation that are not matrix products."""

from libc.math cimport INFINITY, sqrt
from libcpp.vector cimport vector

import numpy as np

include "../wide.pxi"


def moments(const float[:, :] features):
    cdef Py_ssize_t n = features.shape[1], t, d
    cdef float[:, ::1] rows = np.empty((features.shape[0], 2 * n + 1), np.float32)
    with nogil:
        for t in range(features.shape[0]):
            rows[t, 0] = 1
            for d in range(n):
                rows[t, 1 + d] = features[t, d]
                rows[t, 1 + n + d] = features[t, d] * features[t, d]
    return rows.base


cdef wide_int log_sum(const float* rows, Py_ssize_t n_rows, Py_ssize_t width, float* peak,
                      float* total) noexcept nogil:
    cdef Py_ssize_t row, t
    cdef float value
    for t in range(width):
        peak[t], total[t] = rows[t], 0
    for row in range(1, n_rows):
        for t in range(width):
            value = rows[row * width + t]
            peak[t] = value if value > peak[t] else peak[t]
    for row in range(n_rows):
        for t in range(width):
            total[t] += quick_exp(rows[row * width + t] - peak[t])
    for t in range(width):
        peak[t] += quick_log(total[t])
    return 0


def log_sum_groups(const float[:, ::1] values, const int[::1] offsets, float[:, ::1] sums):
    """Column i of `sums` gets the log-sum-exp of the rows offsets[i]:offsets[i + 1]."""
    cdef Py_ssize_t width = values.shape[1], group, t
    cdef vector[float] peak = vector[float](width), total = vector[float](width)
    with nogil:
        for group in range(offsets.shape[0] - 1):
            log_sum(&values[offsets[group], 0], offsets[group + 1] - offsets[group], width,
                    peak.data(), total.data())
            for t in range(width):
                sums[t, group] = peak[t]


cdef wide_int products(const float* rows, Py_ssize_t n_rows, const float* x, Py_ssize_t n,
                       float* result) noexcept nogil:
    cdef Py_ssize_t row, d
    cdef float value
    for row in range(n_rows):
        value = 0
        for d in range(n):
            value += rows[row * n + d] * x[d]
        result[row] = value
    return 0


def responsibilities(const float[:, ::1] moments, const float[:, ::1] natural,
                     const int[::1] offsets, const int[::1] frames, const int[::1] states,
                     const float[::1] weights, float least):
    """Share each (frame, state, weight) among the state's Gaussians, dropping shares < `least`.

    Returns frames, Gaussians and shares, and the weighted log likelihood.
    """
    cdef vector[int] rows, gaussians
    cdef vector[float] shares, density = vector[float](natural.shape[0])
    cdef Py_ssize_t index, g, first, last
    cdef float value, peak, total
    cdef double log_likelihood = 0
    with nogil:
        for index in range(frames.shape[0]):
            first, last = offsets[states[index]], offsets[states[index] + 1]
            peak, total = -INFINITY, 0
            products(&natural[first, 0], last - first, &moments[frames[index], 0], moments.shape[1],
                     &density[first])
            for g in range(first, last):
                peak = max(peak, density[g])
            for g in range(first, last):
                density[g] = quick_exp(density[g] - peak)
                total += density[g]
            log_likelihood += weights[index] * (peak + quick_log(total))
            for g in range(first, last):
                value = weights[index] * density[g] / total
                if value >= least:
                    rows.push_back(frames[index])
                    gaussians.push_back(g)
                    shares.push_back(value)
    if rows.empty():
        return np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0, np.float32), 0.0
    return (np.array(<int[:rows.size()]>rows.data()), np.array(<int[:rows.size()]>gaussians.data()),
            np.array(<float[:rows.size()]>shares.data()), log_likelihood)


cdef wide_int add_scaled(double* total, const float* row, Py_ssize_t n,
                         double weight) noexcept nogil:
    cdef Py_ssize_t d
    for d in range(n):
        total[d] += weight * row[d]
    return 0


def sum_rows(Py_ssize_t n_sums, const int[::1] into, const float[:, ::1] source,
             const int[::1] rows, const float[::1] weights):
    """sums[into[i]] += weights[i] * source[rows[i]], in double precision."""
    sums = np.zeros((n_sums, source.shape[1]))
    cdef double[:, ::1] sum_view = sums
    cdef Py_ssize_t index
    with nogil:
        for index in range(rows.shape[0]):
            add_scaled(&sum_view[into[index], 0], &source[rows[index], 0], source.shape[1],
                       weights[index])
    return sums


cdef wide_int outer_triangle(const float* row, Py_ssize_t n, float* triangle) noexcept nogil:
    cdef Py_ssize_t i, j
    for i in range(n):
        for j in range(i + 1):
            triangle[j] = row[i] * row[j]
        triangle += i + 1
    return 0


def outer_triangles(const float[:, ::1] rows):
    """The lower triangle of each row's product with itself, line after line."""
    cdef Py_ssize_t n = rows.shape[1], index
    cdef float[:, ::1] triangles = np.empty((rows.shape[0], n * (n + 1) // 2), np.float32)
    with nogil:
        for index in range(rows.shape[0]):
            outer_triangle(&rows[index, 0], n, &triangles[index, 0])
    return triangles.base


cdef wide_int invert(double* matrix, Py_ssize_t n, double* line) noexcept nogil:
    """Gauss and Jordan's elimination, which needs no pivoting for a positive definite matrix."""
    cdef Py_ssize_t pivot, i, j
    cdef double scale
    for pivot in range(n):
        scale, matrix[pivot * n + pivot] = 1 / matrix[pivot * n + pivot], 1
        for j in range(n):
            line[j] = matrix[pivot * n + j] * scale
        for i in range(n):
            scale, matrix[i * n + pivot] = matrix[i * n + pivot], 0
            for j in range(n):
                matrix[i * n + j] -= scale * line[j]
        memcpy(&matrix[pivot * n], line, n * sizeof(double))
    return 0


cdef inline double dot(const double* one, const double* other, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t k
    cdef double total = 0
    for k in range(n):
        total += one[k] * other[k]
    return total


cdef wide_int improve_row(double* row, Py_ssize_t i, double* cofactors, Py_ssize_t n, Py_ssize_t m,
                          const double* inverse, const double* plain, double count) noexcept nogil:
    cdef Py_ssize_t j, k
    cdef double* own = cofactors + i * n
    for j in range(m):
        row[j] = dot(inverse + j * m, own, n)
    cdef double a = dot(row, own, n), b = dot(plain, own, n), overlap
    # The root of a alpha^2 + b alpha = count that keeps the determinant positive.
    cdef double alpha = (sqrt(b * b + 4 * a * count) - b) / (2 * a)
    for j in range(m):
        row[j] = alpha * row[j] + plain[j]
    # Sherman and Morrison's update for one changed row.
    for k in range(n):
        own[k] /= alpha * a + b
    for j in range(n):
        if j != i:
            overlap = dot(row, cofactors + j * n, n)
            for k in range(n):
                cofactors[j * n + k] -= overlap * own[k]
    return 0


def improve_rows(double[:, ::1] transform, double[:, :, ::1] scatters,
                 const double[:, ::1] linear, double count, int sweeps):
    """Raise count log|A| + sum_i (w_i.k_i - w_i G_i w_i / 2) row by row (Gales, 1998).

    `transform` starts as the identity; its rows are w_i and its leading square is A.
    `linear` holds the k_i, and `scatters` the G_i, which their inverses replace.
    """
    cdef Py_ssize_t n = transform.shape[0], m = transform.shape[1], i, j, sweep
    cdef double[:, ::1] cofactors = np.eye(n)  # the inverse of A, transposed
    cdef double[:, ::1] plain = np.empty((n, m))  # the best rows if the determinant did not count
    with nogil:
        for i in range(n):
            invert(&scatters[i, 0, 0], m, &plain[i, 0])
            for j in range(m):
                plain[i, j] = dot(&scatters[i, j, 0], &linear[i, 0], m)
        for sweep in range(sweeps):
            for i in range(n):
                improve_row(&transform[i, 0], i, &cofactors[0, 0], n, m, &scatters[i, 0, 0],
                            &plain[i, 0], count)
