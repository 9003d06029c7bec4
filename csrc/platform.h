/* Compiler and architecture differences, other than SIMD primitives and threads. */
#ifndef SMLP_PLATFORM_H
#define SMLP_PLATFORM_H

/* Included before any target pragma, which must not apply to the C library's declarations. */
#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#if defined(__x86_64__) || defined(_M_X64)
#define SMLP_X86 1
#include <immintrin.h>
#elif defined(__aarch64__) || defined(_M_ARM64)
#define SMLP_ARM 1
#include <arm_neon.h>
#endif

#if defined(_MSC_VER) && !defined(__clang__)
#define SMLP_MSVC 1
#include <intrin.h>
#define INLINE static __forceinline
#define NOINLINE static __declspec(noinline)
#define UNROLL /* MSVC has no unroll pragma, so the wheels are built with clang-cl */
static inline int count_trailing_zeros(uint64_t bits) {
    unsigned long index;
    _BitScanForward64(&index, bits);
    return (int)index;
}
#ifdef SMLP_X86
#define PREFETCH(address) _mm_prefetch((const char *)(address), _MM_HINT_T0)
#else
#define PREFETCH(address) __prefetch(address)
#endif
#else
#define NOINLINE static __attribute__((noinline))
#define PREFETCH(address) __builtin_prefetch(address)
static inline int count_trailing_zeros(uint64_t bits) { return __builtin_ctzll(bits); }
/* Sanitized builds omit forced inlining and unrolling: they make the same memory accesses, and
 * compile much faster. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define INLINE static inline
#define UNROLL
#else
#define INLINE static inline __attribute__((always_inline, unused))
#ifdef __clang__
#define UNROLL _Pragma("clang loop unroll(full)")
#else
#define UNROLL _Pragma("GCC unroll 16")
#endif
#endif
#endif

/* A fully unrolled loop. `n` must be constant, so that arrays indexed by `i` can be kept in
 * registers. */
#define FOR_UNROLLED(i, n) UNROLL for (int i = 0; i < (n); i++)

/* BEGIN_TARGET and END_TARGET enable CPU features for the functions between them. */
#define PRAGMA(text) _Pragma(#text)
#if defined(__clang__)
#define BEGIN_TARGET(features)                                                                     \
    PRAGMA(clang attribute push(__attribute__((target(features))), apply_to = function))
#define END_TARGET PRAGMA(clang attribute pop)
#elif defined(__GNUC__)
#define BEGIN_TARGET(features) PRAGMA(GCC target(features))
#define END_TARGET
#else /* for MSVC, setup.py passes /arch per file */
#define BEGIN_TARGET(features)
#define END_TARGET
#endif

enum { CACHE_LINE_BYTES = 64 };

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define CEIL_DIV(a, b) (((a) + (b) - 1) / (b))
#define ROUND_UP(a, b) (CEIL_DIV(a, b) * (b))

#endif
