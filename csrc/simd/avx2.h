/* SIMD primitives for AVX2 with FMA. baseline.h documents the interface. */
BEGIN_TARGET("avx2,fma,bmi")
#define END_SIMD_TARGET END_TARGET
#include "real.h"

typedef BY_PRECISION(__m256, __m256d) vec;
enum { LANES = 32 / sizeof(real), TILE_VECTORS = 2 };

#define OP(name) BY_PRECISION(_mm256_##name##_ps, _mm256_##name##_pd)
#define INTEGER_OP(name) BY_PRECISION(_mm256_##name##_epi32, _mm256_##name##_epi64)
#define TO_BITS BY_PRECISION(_mm256_castps_si256, _mm256_castpd_si256)

INLINE vec v_broadcast(real x) { return OP(set1)(x); }
INLINE vec v_load(const real *src) { return OP(loadu)(src); }
INLINE void v_store(real *dst, vec x) { OP(storeu)(dst, x); }
INLINE vec v_add(vec a, vec b) { return OP(add)(a, b); }
INLINE vec v_sub(vec a, vec b) { return OP(sub)(a, b); }
INLINE vec v_mul(vec a, vec b) { return OP(mul)(a, b); }
INLINE vec v_div(vec a, vec b) { return OP(div)(a, b); }
INLINE vec v_fma(vec a, vec b, vec c) { return OP(fmadd)(a, b, c); }
INLINE vec v_sqrt(vec x) { return OP(sqrt)(x); }
INLINE vec v_min(vec a, vec b) { return OP(min)(a, b); }
INLINE vec v_max(vec a, vec b) { return OP(max)(a, b); }

INLINE unsigned v_nonzero_mask(vec x) {
    return (unsigned)OP(movemask)(OP(cmp)(x, v_broadcast(0), _CMP_NEQ_UQ));
}

INLINE vec v_select_less(vec a, vec b, vec if_true, vec if_false) {
    return OP(blendv)(if_false, if_true, OP(cmp)(a, b, _CMP_LT_OQ));
}

INLINE real v_reduce_add(vec x) {
    x = v_add(x, OP(permute2f128)(x, x, 1));
    for (int n = LANES / 2; n > 1; n /= 2) x = OP(hadd)(x, x);
    return BY_PRECISION(_mm256_cvtss_f32, _mm256_cvtsd_f64)(x);
}

INLINE vec v_pow2(vec n) {
    /* Adding 2^MANTISSA_BITS moves an integer into the low bits of the mantissa. */
    vec biased_exponent = v_add(n, v_broadcast(TWO_POW_MANTISSA_BITS + EXPONENT_BIAS));
    return OP(castsi256)(INTEGER_OP(slli)(TO_BITS(biased_exponent), MANTISSA_BITS));
}

INLINE vec v_exponent(vec x) {
    vec exponent_bits = OP(castsi256)(INTEGER_OP(srli)(TO_BITS(x), MANTISSA_BITS));
    return v_sub(OP(or)(exponent_bits, v_broadcast(TWO_POW_MANTISSA_BITS)),
                 v_broadcast(TWO_POW_MANTISSA_BITS + EXPONENT_BIAS));
}

INLINE vec v_interleave_low(vec a, vec b) {
    return OP(permute2f128)(OP(unpacklo)(a, b), OP(unpackhi)(a, b), 0x20);
}
INLINE vec v_interleave_high(vec a, vec b) {
    return OP(permute2f128)(OP(unpacklo)(a, b), OP(unpackhi)(a, b), 0x31);
}
