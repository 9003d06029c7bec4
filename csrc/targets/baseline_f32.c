/* The float32 kernels for any CPU. */
#include "../kernel/prelude.h"
#define REAL_BITS 32
#define KERNELS smlp_baseline_f32
#include "../simd/baseline.h"
#include "../kernel/body.h"
