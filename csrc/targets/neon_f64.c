/* The float64 kernels for NEON. */
#include "../kernel/prelude.h"
#ifdef SMLP_ARM
#define REAL_BITS 64
#define KERNELS smlp_neon_f64
#include "../simd/neon.h"
#include "../kernel/body.h"
#endif
