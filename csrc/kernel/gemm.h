/* The GEMM (matrix multiplication) of the forward pass, the backward pass and the gradient.
 *
 * Each element is summed in increasing order of k, whichever tile contains it. Results therefore
 * do not depend on how the work is partitioned between threads. */

/* What the microkernel does with a finished tile of A B. */
typedef enum {
    EPILOGUE_ACTIVATION, /* C = f(A B) */
    EPILOGUE_DERIVATIVE, /* C = (A B) * f', elementwise, with f' computed from `activations` */
    EPILOGUE_UPDATE      /* A B is a block of the gradient: apply the optimizer step */
} gemm_epilogue;

/* The product of A (n_rows, depth) and one panel B (depth, width), where width <= PANEL_WIDTH. */
typedef struct {
    int64_t n_rows, depth, width;
    const real *a; /* A[i, k] is a[i * a_row_stride + k * a_column_stride] */
    const real *b; /* B[k, j] is b[k * b_stride + j] */
    int64_t a_row_stride, a_column_stride, b_stride;
    real *b_bfloat16; /* if A holds bfloat16 pairs, a buffer for those of B; otherwise NULL */

    gemm_epilogue epilogue;
    smlp_activation activation; /* f */
    real *c;                    /* (n_rows, c_stride) */
    const real *activations;    /* (n_rows, c_stride) */
    int64_t c_stride;

    /* For EPILOGUE_UPDATE: the step, and the position of A B in the stored layer. */
    const optimizer_step *step;
    const layer_layout *layout;
    int64_t first_row, first_column;
} gemm_args;

enum { TILE_ROWS = 6, MAX_TILE_ROWS = 8 };

/* Loops over the tile, whose size is n_rows by n_vectors in the enclosing scope. */
#define FOR_TILE(i, j)                                                                             \
    FOR_UNROLLED(i, n_rows)                                                                        \
        FOR_UNROLLED(j, n_vectors)

/* Computes the tile of A B that starts at `row` and is n_rows by n_vectors, and applies the
 * epilogue. Both sizes are constants at every call, so the accumulators stay in registers. */
INLINE void gemm_microkernel(const gemm_args *args, int64_t row, const int n_rows,
                             const int n_vectors, const bool is_bfloat16) {
    vec sums[MAX_TILE_ROWS][TILE_VECTORS];
    FOR_TILE(i, j) sums[i][j] = v_zero();

    if (args->epilogue == EPILOGUE_UPDATE) {
        const column_location location = locate_column(args->layout, args->first_column);
        FOR_UNROLLED(i, n_rows)
            prefetch_optimizer_state(args->step,
                                     location.start + (args->first_row + row + i) * location.stride,
                                     n_vectors * LANES);
    }

    const int64_t a_row_stride = args->a_row_stride;
    const int64_t a_column_stride = args->a_column_stride;
    const int64_t b_stride = args->b_stride;
    const real *a = args->a + row * a_row_stride, *b = args->b;
    for (int64_t k = args->depth; k > 0; k--, a += a_column_stride, b += b_stride) {
        vec b_row[TILE_VECTORS];
        FOR_UNROLLED(j, n_vectors) b_row[j] = v_load(b + j * LANES);
        FOR_TILE(i, j) {
            const vec a_element = v_broadcast(a[i * a_row_stride]);
            sums[i][j] = is_bfloat16 ? v_dot_bfloat16(a_element, b_row[j], sums[i][j])
                                     : v_fma(a_element, b_row[j], sums[i][j]);
        }
    }

    if (args->epilogue == EPILOGUE_UPDATE) {
        real block[MAX_TILE_ROWS * PANEL_WIDTH];
        FOR_TILE(i, j) v_store(block + i * PANEL_WIDTH + j * LANES, sums[i][j]);
        apply_gradient(args->step, &(gradient_block){args->layout, args->first_row + row, n_rows,
                                                     args->first_column, n_vectors * LANES, block,
                                                     NULL, PANEL_WIDTH});
        return;
    }

    const int64_t stride = args->c_stride;
    real *c = args->c + row * stride;
    /* Only ReLU is fused. The other activations are too long to unroll, so they reload the tile
     * from the cache. */
    if (args->activation != SMLP_RELU) {
        FOR_TILE(i, j) v_store(c + i * stride + j * LANES, sums[i][j]);
        if (args->activation == SMLP_IDENTITY) return;
        if (args->epilogue == EPILOGUE_ACTIVATION)
            apply_activation(args->activation, c, stride, n_rows, n_vectors * LANES);
        else
            multiply_by_derivative(args->activation, c, args->activations + row * stride, stride,
                                   n_rows, n_vectors * LANES);
    } else if (args->epilogue == EPILOGUE_ACTIVATION) {
        FOR_TILE(i, j) v_store(c + i * stride + j * LANES, v_activate(SMLP_RELU, sums[i][j]));
    } else {
        const real *activations = args->activations + row * stride;
        FOR_TILE(i, j) {
            int64_t offset = i * stride + j * LANES;
            v_store(c + offset,
                    v_multiply_by_derivative(SMLP_RELU, sums[i][j], v_load(activations + offset)));
        }
    }
}

/* Runs the microkernel over all the rows of a panel that is n_vectors wide. */
INLINE void multiply_row_tiles(const gemm_args *args, const int n_vectors, const bool is_bfloat16) {
    /* Hiding the latency of the FMA takes eight independent accumulators. */
    const int tile_rows = n_vectors == 1 ? MAX_TILE_ROWS : TILE_ROWS;
    int64_t row = 0;
    for (; row + tile_rows <= args->n_rows; row += tile_rows)
        gemm_microkernel(args, row, tile_rows, n_vectors, is_bfloat16);
    for (; row + 4 <= args->n_rows; row += 4)
        gemm_microkernel(args, row, 4, n_vectors, is_bfloat16);
    for (; row + 2 <= args->n_rows; row += 2)
        gemm_microkernel(args, row, 2, n_vectors, is_bfloat16);
    if (row < args->n_rows) gemm_microkernel(args, row, 1, n_vectors, is_bfloat16);
}

/* Dispatches on the panel's width, to make n_vectors a constant. */
INLINE void multiply_panel(const gemm_args *args, const bool is_bfloat16) {
    int64_t n_vectors = CEIL_DIV(args->width, LANES);
    if (n_vectors == TILE_VECTORS) multiply_row_tiles(args, TILE_VECTORS, is_bfloat16);
    else if (n_vectors == 1) multiply_row_tiles(args, 1, is_bfloat16);
    else if (TILE_VECTORS > 2 && n_vectors == 2) multiply_row_tiles(args, 2, is_bfloat16);
    else if (TILE_VECTORS > 3) multiply_row_tiles(args, MIN(3, TILE_VECTORS), is_bfloat16);
}

/* The two precisions are separate functions. In one function, the constants of each would take
 * registers from the other's accumulators. */
NOINLINE void run_gemm_real(const gemm_args *args) { multiply_panel(args, false); }

NOINLINE void run_gemm_bfloat16(const gemm_args *args) {
    gemm_args packed_args = *args;
    packed_args.b = args->b_bfloat16;
    packed_args.b_stride = ROUND_UP(args->width, LANES);
    packed_args.depth = CEIL_DIV(args->depth, 2);
    pack_bfloat16_rows(args->b, args->b_stride, args->depth, args->width, args->b_bfloat16,
                       packed_args.b_stride);
    multiply_panel(&packed_args, true);
}

INLINE void run_gemm(const gemm_args *args) {
    if (REAL_BITS == 32 && args->b_bfloat16) run_gemm_bfloat16(args);
    else run_gemm_real(args);
}
