/* The float64 kernels for AVX-512. */
#include "../kernel/prelude.h"
#ifdef SMLP_X86
#define REAL_BITS 64
#define KERNELS smlp_avx512_f64
#include "../simd/avx512.h"
#include "../kernel/body.h"
#endif
