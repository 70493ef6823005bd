"""Sequential minimal optimisation of an SVM's dual on a block of the kernel matrix."""

import numpy as np

from cython cimport floating
from libc.math cimport INFINITY
from libc.stdint cimport int32_t

cdef extern from "loops.h" nogil:
    int shift_and_find_steepest[T](T *, T, const T *, const T *, const T *, int32_t *, int)
    int find_partner[T](const T *, int, const T *, const T *, const T *, T, T, int32_t *, int)

cdef double LEAST_CURVATURE = 1e-12


def optimise(
    const floating[:, ::1] kernel,
    floating[::1] gradient,
    double[::1] weights,
    const double[::1] low,
    const double[::1] high,
    double tolerance,
    long max_steps,
):
    """Move weight between pairs of rows, chosen as by Fan, Chen and Lin (2005).

    Maximises y'w - w'Kw / 2 within low <= w <= high, keeping the sum of w. Updates `weights`
    and `gradient` (y - Kw) in place and returns the number of steps.
    """
    cdef int n = weights.shape[0], i, j
    cdef long steps = 0
    cdef double step, curvature
    dtype = np.asarray(gradient).dtype
    cdef floating[::1] diagonal = np.asarray(kernel).diagonal().copy()
    # Minus infinity where a weight is at its bound, and zero elsewhere.
    cdef floating[::1] no_rise = np.where(np.less(weights, high), 0, -np.inf).astype(dtype)
    cdef floating[::1] no_fall = np.where(np.greater(weights, low), 0, -np.inf).astype(dtype)
    cdef int32_t[::1] ranks = np.empty(n, np.int32)
    with nogil:
        i = j = 0
        step = 0
        while True:
            i = shift_and_find_steepest(
                &gradient[0], <floating>step, &kernel[j, 0], &kernel[i, 0], &no_rise[0],
                &ranks[0], n,
            )
            if steps == max_steps or no_rise[i] < 0:
                break
            j = find_partner(
                &gradient[0], i, &kernel[i, 0], &diagonal[0], &no_fall[0],
                <floating>LEAST_CURVATURE, <floating>tolerance, &ranks[0], n,
            )
            if j < 0:
                break
            curvature = max(<double>diagonal[i] + diagonal[j] - 2 * kernel[i, j], LEAST_CURVATURE)
            step = min(
                (gradient[i] - gradient[j]) / curvature, high[i] - weights[i], weights[j] - low[j]
            )
            weights[i] = high[i] if step == high[i] - weights[i] else weights[i] + step
            weights[j] = low[j] if step == weights[j] - low[j] else weights[j] - step
            no_rise[i] = 0 if weights[i] < high[i] else -INFINITY
            no_fall[j] = 0 if weights[j] > low[j] else -INFINITY
            no_fall[i] = 0 if weights[i] > low[i] else -INFINITY
            no_rise[j] = 0 if weights[j] < high[j] else -INFINITY
            steps += 1
    return steps
