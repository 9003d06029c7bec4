/* The first layer for dense input. After the chunk's rows are read, it is like any other layer. */

/* Allocates buffers[0], which holds the chunk's rows of X. */
static void allocate_input_rows(workspace *ws, memory_arena *arena, int64_t n_columns) {
    real *rows =
        arena_allocate(arena, ws->max_chunk_size * get_row_stride(n_columns), sizeof(real));
    if (arena->memory)
        ws->buffers[0] = (layer_buffers){n_columns, get_row_stride(n_columns), rows, NULL, NULL};
}

static void allocate_dense_buffers(workspace *ws, memory_arena *arena) {
    allocate_input_rows(ws, arena, ws->network->layer_sizes[0]);
}

/* Reads rows of the chunk from X into buffers[0]. */
INLINE void read_inputs(const workspace *ws, int64_t first_row, int64_t n_rows) {
    const smlp_pass *pass = ws->pass;
    const layer_buffers *in = &ws->buffers[0];
    read_rows(&pass->X, pass->X.n_columns, pass->sample_indices, ws->chunk_start + first_row,
              n_rows, pass->n_samples, in->activations + first_row * in->stride, in->stride, 1);
    append_ones(in, first_row, n_rows);
}

/* Tests the sum of 0 * value, which is NaN if any value is NaN or infinite. */
static bool are_activations_finite(const layer_buffers *buffers, int64_t first_row,
                                   int64_t n_rows) {
    vec zeros = v_zero();
    for (int64_t i = first_row; i < first_row + n_rows; i++) {
        vec row_zeros = v_zero();
        for (int64_t j = 0; j < buffers->n_units; j += LANES)
            row_zeros =
                v_fma(v_load(buffers->activations + i * buffers->stride + j), v_zero(), row_zeros);
        zeros = v_add(zeros, row_zeros);
    }
    return v_reduce_add(zeros) == 0;
}

static void forward_dense(const workspace *ws, thread_scratch *scratch, int64_t first_row,
                          int64_t n_rows) {
    read_inputs(ws, first_row, n_rows);
    if (!ws->pass->y.values)
        scratch->has_non_finite_input |=
            !are_activations_finite(&ws->buffers[0], first_row, n_rows);
    forward_layer(ws, scratch, 0, first_row, n_rows);
}

static void update_dense(const workspace *ws, int partition) { update_layer(ws, 0, partition); }

static const first_layer_ops dense_input_ops = {
    .chunk_size_limit = 512,
    .allocate_buffers = allocate_dense_buffers,
    .forward = forward_dense,
    .update = update_dense,
};
