/* The first layer's bias update, for the input formats that do not compute it in a GEMM. */

INLINE void sum_deltas_block(const workspace *ws, real *bias_gradient, int64_t unit,
                             const int n_vectors) {
    const layer_buffers out = ws->buffers[1];
    vec sums[VECTOR_BLOCK];
    FOR_UNROLLED(j, n_vectors) sums[j] = v_zero();
    for (int64_t i = 0; i < ws->chunk_size; i++)
        FOR_UNROLLED(j, n_vectors)
            sums[j] = v_add(sums[j], v_load(out.deltas + i * out.stride + unit + j * LANES));
    FOR_UNROLLED(j, n_vectors) v_store(bias_gradient + unit + j * LANES, sums[j]);
}

/* Writes the sum of the chunk's first-layer deltas to bias_gradient (layer width). */
NOINLINE void compute_first_bias_gradient(const workspace *ws, real *bias_gradient) {
    FOR_VECTOR_BLOCKS(ws->layouts[0].width, sum_deltas_block, ws, bias_gradient);
}

static void update_first_bias(const workspace *ws, const real *bias_gradient) {
    const layer_layout *layout = &ws->layouts[0];
    apply_gradient(&ws->step, &(gradient_block){layout, layout->n_inputs, 1, 0, layout->width,
                                                bias_gradient, NULL, 0});
}
