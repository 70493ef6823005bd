// Array loops written so that the compiler vectorises them. Where the loader can choose between
// copies of a function, each is also compiled for wider registers.
#include <cmath>
#include <cstdint>
#include <cstring>

#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#define WIDE __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define WIDE
#endif

// An integer that sorts as the float does. A maximum of integers vectorises; one of floats does not.
static inline int32_t rank_of(float value) {
    int32_t bits;
    std::memcpy(&bits, &value, sizeof bits);
    return bits ^ ((bits >> 31) & INT32_MAX);
}

static inline int first_equal(const int32_t *ranks, int32_t wanted, int n) {
    int first = n;
    for (int t = 0; t < n; t++) {
        int here = ranks[t] == wanted ? t : n;
        first = here < first ? here : first;
    }
    return first;
}

// Add step * (plus - minus) to the gradient. Returns where gradient + barred is then greatest.
template <typename T>
WIDE static int shift_and_find_steepest(T *__restrict gradient, T step, const T *plus,
                                        const T *minus, const T *barred,
                                        int32_t *__restrict ranks, int n) {
    int32_t best = INT32_MIN;
    for (int t = 0; t < n; t++) {
        gradient[t] += step * (plus[t] - minus[t]);
        ranks[t] = rank_of(float(gradient[t] + barred[t]));
        best = ranks[t] > best ? ranks[t] : best;
    }
    return first_equal(ranks, best, n);
}

// The partner of row i that promises the most, or -1 if no gradient is `tolerance` below its own.
template <typename T>
WIDE static int find_partner(const T *gradient, int i, const T *kernel_row, const T *diagonal,
                             const T *barred, T least_curvature, T tolerance,
                             int32_t *__restrict ranks, int n) {
    int32_t best = INT32_MIN, violated = 0;
    const T top = gradient[i], own = diagonal[i];
    for (int t = 0; t < n; t++) {
        T gap = top - gradient[t] + barred[t];
        T curvature = std::abs(own + diagonal[t] - 2 * kernel_row[t]) + least_curvature;
        violated |= gap > tolerance;
        ranks[t] = rank_of(float(gap * std::abs(gap) / curvature));
        best = ranks[t] > best ? ranks[t] : best;
    }
    return violated ? first_equal(ranks, best, n) : -1;
}

// Add scale * column column' to the lower triangle of the (n, n) matrix.
WIDE static inline void add_outer(double *__restrict matrix, const double *column, double scale, int n) {
    for (int i = 0; i < n; i++) {
        double *row = matrix + size_t(i) * n;
        const double factor = scale * column[i];
        for (int j = 0; j <= i; j++) row[j] += factor * column[j];
    }
}
