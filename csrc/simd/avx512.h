/* SIMD primitives for AVX-512. baseline.h documents the interface. */
#ifdef HAS_BFLOAT16
BEGIN_TARGET("avx512f,avx512dq,avx512bw,avx512vl,avx2,fma,bmi,avx512bf16")
#else
BEGIN_TARGET("avx512f,avx512dq,avx512bw,avx512vl,avx2,fma,bmi")
#endif
#define END_SIMD_TARGET END_TARGET
#include "real.h"

typedef BY_PRECISION(__m512, __m512d) vec;
enum { LANES = 64 / sizeof(real), TILE_VECTORS = 4 };

#define OP(name) BY_PRECISION(_mm512_##name##_ps, _mm512_##name##_pd)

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
INLINE real v_reduce_add(vec x) { return OP(reduce_add)(x); }
INLINE vec v_pow2(vec n) { return OP(scalef)(v_broadcast(1), n); }
INLINE vec v_exponent(vec x) { return OP(getexp)(x); }

INLINE vec v_select_less(vec a, vec b, vec if_true, vec if_false) {
    return OP(mask_blend)(BY_PRECISION(_mm512_cmp_ps_mask, _mm512_cmp_pd_mask)(a, b, _CMP_LT_OQ),
                          if_false, if_true);
}

INLINE unsigned v_nonzero_mask(vec x) {
    return BY_PRECISION(_mm512_cmp_ps_mask, _mm512_cmp_pd_mask)(x, v_broadcast(0), _CMP_NEQ_UQ);
}

/* Interleaves LANES / 2 lanes of a and b, starting at first_lane. */
INLINE vec v_interleave_from(vec a, vec b, int first_lane) {
#if REAL_BITS == 32
    __m512i permutation = _mm512_set_epi32(23, 7, 22, 6, 21, 5, 20, 4, 19, 3, 18, 2, 17, 1, 16, 0);
    return OP(permutex2var)(a, _mm512_add_epi32(permutation, _mm512_set1_epi32(first_lane)), b);
#else
    __m512i permutation = _mm512_set_epi64(11, 3, 10, 2, 9, 1, 8, 0);
    return OP(permutex2var)(a, _mm512_add_epi64(permutation, _mm512_set1_epi64(first_lane)), b);
#endif
}
INLINE vec v_interleave_low(vec a, vec b) { return v_interleave_from(a, b, 0); }
INLINE vec v_interleave_high(vec a, vec b) { return v_interleave_from(a, b, LANES / 2); }

#ifdef HAS_BFLOAT16 /* kernel/bfloat16.h documents these primitives */
typedef union {
    vec packed;
    __m512bh values;
} bfloat16_vector;

INLINE vec v_pack_bfloat16(vec a, vec b) {
    return (bfloat16_vector){.values = _mm512_cvtne2ps_pbh(b, a)}.packed;
}
INLINE vec v_dot_bfloat16(vec a, vec b, vec sum) {
    return _mm512_dpbf16_ps(sum, (bfloat16_vector){a}.values, (bfloat16_vector){b}.values);
}
#endif
