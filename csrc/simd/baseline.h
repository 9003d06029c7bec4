/* Portable SIMD primitives. This file documents the interface that every file in simd/
 * implements.
 *
 * `vec` holds LANES values of type `real`. Loads and stores need no alignment. END_SIMD_TARGET
 * ends the region that is compiled for the instruction set. */
#define END_SIMD_TARGET
#include "real.h"

/* A GEMM tile is TILE_ROWS rows of TILE_VECTORS vectors, which must fit in the registers. */
enum { LANES = 16 / sizeof(real), TILE_VECTORS = 2 };

#define RETURN_LANES(expression)                                                                   \
    vec result = {0};                                                                              \
    for (int i = 0; i < LANES; i++) result.lane[i] = (expression);                                 \
    return result

#ifdef SMLP_MSVC /* MSVC has no vector extensions */
typedef struct {
    real lane[LANES];
} vec;
#define RETURN_ARITHMETIC(a, operator, b) RETURN_LANES(a.lane[i] operator b.lane[i])
/* Returns a < b ? if_true : if_false in each lane. */
INLINE vec v_select_less(vec a, vec b, vec if_true, vec if_false) {
    RETURN_LANES(a.lane[i] < b.lane[i] ? if_true.lane[i] : if_false.lane[i]);
}
#else /* without vector types, GCC does not vectorize the GEMM microkernel */
typedef real real_vector __attribute__((vector_size(16)));
typedef struct {
    real_vector lane;
} vec;
#define RETURN_ARITHMETIC(a, operator, b)                                                          \
    return (vec) { a.lane operator b.lane }
INLINE vec v_select_less(vec a, vec b, vec if_true, vec if_false) {
    typedef __typeof__(a.lane < b.lane) mask;
    const mask is_less = a.lane < b.lane;
    return (vec){(real_vector)((is_less & (mask)if_true.lane) | (~is_less & (mask)if_false.lane))};
}
#endif

INLINE vec v_broadcast(real x) { return BY_PRECISION(((vec){{x, x, x, x}}), ((vec){{x, x}})); }
INLINE void v_store(real *dst, vec x) { memcpy(dst, &x, sizeof x); }
INLINE vec v_load(const real *src) {
    vec x;
    memcpy(&x, src, sizeof x);
    return x;
}

INLINE vec v_add(vec a, vec b) { RETURN_ARITHMETIC(a, +, b); }
INLINE vec v_sub(vec a, vec b) { RETURN_ARITHMETIC(a, -, b); }
INLINE vec v_mul(vec a, vec b) { RETURN_ARITHMETIC(a, *, b); }
INLINE vec v_div(vec a, vec b) { RETURN_ARITHMETIC(a, /, b); }
/* Returns a * b + c. Other instruction sets fuse the two operations. */
INLINE vec v_fma(vec a, vec b, vec c) { return v_add(v_mul(a, b), c); }
INLINE vec v_sqrt(vec x) { RETURN_LANES(BY_PRECISION(sqrtf, sqrt)(x.lane[i])); }

/* v_min and v_max propagate a NaN in b. */
INLINE vec v_min(vec a, vec b) { return v_select_less(a, b, a, b); }
INLINE vec v_max(vec a, vec b) { return v_select_less(b, a, a, b); }

/* Returns a mask in which bit i is set if lane i is not zero. */
INLINE unsigned v_nonzero_mask(vec x) {
    unsigned bits = 0;
    for (int i = 0; i < LANES; i++) bits |= (unsigned)(x.lane[i] != 0) << i;
    return bits;
}

/* Returns the sum of the lanes. */
INLINE real v_reduce_add(vec x) {
    real sum = 0;
    for (int i = 0; i < LANES; i++) sum += x.lane[i];
    return sum;
}

/* Returns 2^n for an integer n in the exponent range of normal numbers. */
INLINE vec v_pow2(vec n) {
    BY_PRECISION(uint32_t, uint64_t) bits[LANES];
    n = v_add(n, v_broadcast(TWO_POW_MANTISSA_BITS + EXPONENT_BIAS));
    memcpy(bits, &n, sizeof n);
    for (int i = 0; i < LANES; i++) bits[i] <<= MANTISSA_BITS;
    memcpy(&n, bits, sizeof n);
    return n;
}

/* Returns floor(log2(x)) for a positive normal x. */
INLINE vec v_exponent(vec x) { RETURN_LANES(BY_PRECISION(logbf, logb)(x.lane[i])); }

/* Return (a[0], b[0], a[1], b[1], ...) for the lower or the upper halves of a and b. */
INLINE vec v_interleave_low(vec a, vec b) { RETURN_LANES((i % 2 ? b : a).lane[i / 2]); }
INLINE vec v_interleave_high(vec a, vec b) { RETURN_LANES((i % 2 ? b : a).lane[(LANES + i) / 2]); }
