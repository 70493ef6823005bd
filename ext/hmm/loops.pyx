# distutils: extra_compile_args = -fassociative-math -fno-signed-zeros
"""The loops of mixture scoring, statistics and adaptation that are not matrix products."""

from libc.math cimport INFINITY, expf, log, sqrt
from libcpp.vector cimport vector

import numpy as np

include "../wide.pxi"


cdef inline float small_exp(float x) noexcept nogil:
    """exp(x) for x <= 0 to within 1e-4, in operations that vectorise."""
    cdef float y = x * <float>0.0625
    y = y if y > <float>-1 else <float>-1
    y = <float>1 + y * (<float>1 + y * (<float>0.5 + y * <float>(1.0 / 6)))
    y *= y
    y *= y
    y *= y
    return y * y


cdef wide_int peak_and_sum(const float* rows, Py_ssize_t n_rows, Py_ssize_t width, float* peak,
                            float* total) noexcept nogil:
    cdef Py_ssize_t row, t
    cdef float value
    for row in range(n_rows):
        for t in range(width):
            value = rows[row * width + t]
            peak[t] = value if value > peak[t] else peak[t]
    for row in range(n_rows):
        for t in range(width):
            total[t] += small_exp(rows[row * width + t] - peak[t])
    return 0


def log_sum_groups(const float[:, ::1] values, const int[::1] offsets):
    """Log-sum-exp of each run of rows offsets[i]:offsets[i + 1]."""
    cdef Py_ssize_t width = values.shape[1], group
    peaks = np.full((offsets.shape[0] - 1, width), -np.inf, np.float32)
    sums = np.zeros_like(peaks)
    cdef float[:, ::1] peak_rows = peaks, sum_rows = sums
    if width == 0:
        return peaks
    with nogil:
        for group in range(offsets.shape[0] - 1):
            peak_and_sum(&values[offsets[group], 0], offsets[group + 1] - offsets[group], width,
                         &peak_rows[group, 0], &sum_rows[group, 0])
    peaks += np.log(sums, out=sums)
    return peaks


def responsibilities(const float[:, ::1] moments, const float[:, ::1] natural,
                     const int[::1] offsets, const int[::1] frames, const int[::1] states,
                     const float[::1] weights, float least):
    """Share each (frame, state, weight) among the state's Gaussians, dropping shares < `least`.

    Returns frames, Gaussians and shares, and the weighted log likelihood.
    """
    cdef vector[int] rows, gaussians
    cdef vector[float] shares, density = vector[float](natural.shape[0])
    cdef Py_ssize_t index, g, d
    cdef float value, peak, total
    cdef double log_likelihood = 0
    cdef const float* x
    cdef const float* w
    with nogil:
        for index in range(frames.shape[0]):
            x, peak, total = &moments[frames[index], 0], -INFINITY, 0
            for g in range(offsets[states[index]], offsets[states[index] + 1]):
                w, value = &natural[g, 0], 0
                for d in range(moments.shape[1]):
                    value += x[d] * w[d]
                density[g], peak = value, max(peak, value)
            for g in range(offsets[states[index]], offsets[states[index] + 1]):
                density[g] = expf(density[g] - peak)
                total += density[g]
            log_likelihood += weights[index] * (peak + log(total))
            for g in range(offsets[states[index]], offsets[states[index] + 1]):
                value = weights[index] * density[g] / total
                if value >= least:
                    rows.push_back(frames[index])
                    gaussians.push_back(g)
                    shares.push_back(value)
    if rows.empty():
        return np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0, np.float32), 0.0
    return (np.array(<int[:rows.size()]>rows.data()), np.array(<int[:rows.size()]>gaussians.data()),
            np.array(<float[:rows.size()]>shares.data()), log_likelihood)


def sum_rows(Py_ssize_t n_sums, const int[::1] into, const float[:, ::1] source,
             const int[::1] rows, const float[::1] weights):
    """sums[into[i]] += weights[i] * source[rows[i]], in double precision."""
    sums = np.zeros((n_sums, source.shape[1]))
    cdef double[:, ::1] sum_view = sums
    cdef Py_ssize_t index, d
    cdef double* total
    cdef const float* row
    cdef double weight
    with nogil:
        for index in range(rows.shape[0]):
            total, row, weight = &sum_view[into[index], 0], &source[rows[index], 0], weights[index]
            for d in range(source.shape[1]):
                total[d] += weight * row[d]
    return sums


def improve_rows(double[:, ::1] transform, const double[:, :, ::1] inverses,
                 const double[:, ::1] linear, double count, int sweeps):
    """Raise count log|A| + sum_i (w_i.k_i - w_i G_i w_i / 2) row by row (Gales, 1998).

    `transform` starts as the identity; its rows are w_i and its leading square is A.
    `inverses` holds the inverses of G_i, and `linear` the k_i.
    """
    cdef Py_ssize_t n = transform.shape[0], m = transform.shape[1], i, j, k, sweep
    cdef double[:, ::1] cofactors = np.eye(n)  # the inverse of A, transposed
    cdef const double[:, ::1] plain = np.einsum("ijk,ik->ij", inverses, linear, order="C")
    cdef double[::1] pull = np.empty(m)
    cdef double a, b, alpha, value
    with nogil:
        for sweep in range(sweeps):
            for i in range(n):
                a = b = 0
                for j in range(m):
                    value = 0
                    for k in range(n):
                        value += inverses[i, j, k] * cofactors[i, k]
                    pull[j] = value
                for k in range(n):
                    a += pull[k] * cofactors[i, k]
                    b += plain[i, k] * cofactors[i, k]
                # The root of a alpha^2 + b alpha = count that keeps the determinant positive.
                alpha = (sqrt(b * b + 4 * a * count) - b) / (2 * a)
                for j in range(m):
                    transform[i, j] = alpha * pull[j] + plain[i, j]
                # Sherman and Morrison's update for one changed row.
                for k in range(n):
                    cofactors[i, k] /= alpha * a + b
                for j in range(n):
                    if j != i:
                        value = 0
                        for k in range(n):
                            value += transform[i, k] * cofactors[j, k]
                        for k in range(n):
                            cofactors[j, k] -= value * cofactors[i, k]
