/* The float64 kernels for any CPU. */
#include "../kernel/prelude.h"
#define REAL_BITS 64
#define KERNELS smlp_baseline_f64
#include "../simd/baseline.h"
#include "../kernel/body.h"
