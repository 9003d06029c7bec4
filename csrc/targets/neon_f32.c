/* The float32 kernels for NEON. */
#include "../kernel/prelude.h"
#ifdef SMLP_ARM
#define REAL_BITS 32
#define KERNELS smlp_neon_f32
#include "../simd/neon.h"
#include "../kernel/body.h"
#endif
