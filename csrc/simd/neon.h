/* SIMD primitives for NEON on 64-bit Arm. baseline.h documents the interface. */
#define END_SIMD_TARGET
#include "real.h"

typedef BY_PRECISION(float32x4_t, float64x2_t) vec;
enum { LANES = 16 / sizeof(real), TILE_VECTORS = 4 };

/* Takes the arguments too, because MSVC defines these intrinsics as function-like macros. */
#define OP(name, ...) BY_PRECISION(name##_f32(__VA_ARGS__), name##_f64(__VA_ARGS__))

INLINE vec v_broadcast(real x) { return OP(vdupq_n, x); }
INLINE vec v_load(const real *src) { return OP(vld1q, src); }
INLINE void v_store(real *dst, vec x) { OP(vst1q, dst, x); }
INLINE vec v_add(vec a, vec b) { return OP(vaddq, a, b); }
INLINE vec v_sub(vec a, vec b) { return OP(vsubq, a, b); }
INLINE vec v_mul(vec a, vec b) { return OP(vmulq, a, b); }
INLINE vec v_div(vec a, vec b) { return OP(vdivq, a, b); }
INLINE vec v_fma(vec a, vec b, vec c) { return OP(vfmaq, c, a, b); }
INLINE vec v_sqrt(vec x) { return OP(vsqrtq, x); }
INLINE vec v_min(vec a, vec b) { return OP(vminq, a, b); }
INLINE vec v_max(vec a, vec b) { return OP(vmaxq, a, b); }
INLINE real v_reduce_add(vec x) { return OP(vaddvq, x); }
INLINE vec v_interleave_low(vec a, vec b) { return OP(vzip1q, a, b); }
INLINE vec v_interleave_high(vec a, vec b) { return OP(vzip2q, a, b); }

INLINE unsigned v_nonzero_mask(vec x) {
    static const real bit_values[] = {1, 2, 4, 8};
    return (unsigned)OP(vaddvq, OP(vbslq, OP(vceqzq, x), v_broadcast(0), v_load(bit_values)));
}

INLINE vec v_select_less(vec a, vec b, vec if_true, vec if_false) {
    return OP(vbslq, OP(vcltq, a, b), if_true, if_false);
}

#if REAL_BITS == 32
INLINE vec v_pow2(vec n) {
    return vreinterpretq_f32_u32(vshlq_n_u32(vcvtq_u32_f32(v_add(n, v_broadcast(127))), 23));
}
INLINE vec v_exponent(vec x) {
    return v_sub(vcvtq_f32_u32(vshrq_n_u32(vreinterpretq_u32_f32(x), 23)), v_broadcast(127));
}
#else
INLINE vec v_pow2(vec n) {
    return vreinterpretq_f64_u64(vshlq_n_u64(vcvtq_u64_f64(v_add(n, v_broadcast(1023))), 52));
}
INLINE vec v_exponent(vec x) {
    return v_sub(vcvtq_f64_u64(vshrq_n_u64(vreinterpretq_u64_f64(x), 52)), v_broadcast(1023));
}
#endif
