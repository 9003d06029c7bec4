/* The kernel body: all the kernels, written once over the SIMD abstraction layer. Each file in
 * targets/ includes it after a header from simd/. The headers below are in dependency order. */
#include "vector_math.h"
#include "activations.h"
#include "layout.h"
#include "packing.h"
#include "solvers.h"
#include "bfloat16.h"
#include "gemm.h"
#include "zero_skipping_gemm.h"
#include "losses.h"
#include "matrix_readers.h"
#include "workspace.h"
#include "relu_sparsity.h"
#include "forward.h"
#include "backward.h"
#include "dense_input.h"
#include "vector_blocks.h"
#include "first_layer_bias.h"
#include "mostly_zero_input.h"
#include "sparse_input.h"
#include "embedding_table.h"
#include "embedding_input.h"
#include "single_sample.h"
#include "passes.h"
#if REAL_BITS == 64
#include "column_statistics.h"
#include "fractional_indices.h"
#include "unpacked_forward.h"
#endif

END_SIMD_TARGET

const smlp_kernels KERNELS = {
    .get_packed_size = get_packed_size,
    .pack = pack,
    .unpack = unpack,
    .compute_squared_norm = compute_squared_norm,
    .build_embedding_table = build_embedding_table,
    .forward = forward,
    .train = train,
    .forward_unpacked = BY_PRECISION(NULL, forward_unpacked),
    .accumulate_statistics = BY_PRECISION(NULL, accumulate_statistics),
    .compute_fractional_indices = BY_PRECISION(NULL, compute_fractional_indices),
};
