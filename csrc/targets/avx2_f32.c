/* The float32 kernels for AVX2. */
#include "../kernel/prelude.h"
#ifdef SMLP_X86
#define REAL_BITS 32
#define KERNELS smlp_avx2_f32
#include "../simd/avx2.h"
#include "../kernel/body.h"
#endif
