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
