/* The float32 kernels for AVX-512 with bfloat16 instructions. */
#include "../kernel/prelude.h"
#ifdef SMLP_X86
#define REAL_BITS 32
#define HAS_BFLOAT16
#define KERNELS smlp_avx512bf16_f32
#include "../simd/avx512.h"
#include "../kernel/body.h"
#endif
