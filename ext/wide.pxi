# A return type for loops that vectorise. Where the loader can choose between copies of a function,
# one declared with it is also compiled for wider registers, and still runs on any processor.
cdef extern from *:
    """
    #if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
    #define WIDE __attribute__((target_clones("avx512f", "avx2", "default")))
    #else
    #define WIDE
    #endif
    """
    ctypedef int wide_int "WIDE int"

from libc.string cimport memcpy


cdef inline float quick_exp(float x) noexcept nogil:
    """exp(x) for x <= 0 to within 1e-6 of its value, in operations that vectorise.

    It stops at exp(-30), which is as good as zero and keeps later products from being subnormal.
    """
    cdef float y = (x if x > <float>-30 else <float>-30) * <float>1.44269504, power
    cdef int whole = <int>(y - <float>0.5), bits = (whole + 127) << 23
    memcpy(&power, &bits, 4)  # 2 ** whole
    y = (y - whole) * <float>0.69314718
    return power * (<float>1 + y * (<float>1 + y * (<float>0.5 + y * (<float>(1.0 / 6) + y * (
        <float>(1.0 / 24) + y * (<float>(1.0 / 120) + y * <float>(1.0 / 720)))))))


cdef inline float quick_log(float x) noexcept nogil:
    """log(x) for x >= 1 to within 1e-6, in operations that vectorise."""
    cdef int bits, whole
    memcpy(&bits, &x, 4)
    whole = (bits - 0x3F3504F3) >> 23  # leaves a factor between the roots of 1/2 and 2
    bits -= whole << 23
    memcpy(&x, &bits, 4)
    cdef float y = (x - <float>1) / (x + <float>1), square = y * y
    return whole * <float>0.69314718 + y * (<float>2 + square * (<float>(2.0 / 3) + square * (
        <float>0.4 + square * <float>(2.0 / 7))))
