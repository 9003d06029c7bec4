/* The first layer for dense input that is mostly zeros, such as pixels or one-hot encodings.
 *
 * Centering would make the zeros nonzero. The rows are therefore read without it, and its effect
 * is added to the bias and to the gradient once per step. The results equal those of
 * dense_input.h up to rounding. */

/* In scaled units. Deferring a larger shift could lose precision, so it is applied when X is
 * read. */
enum { MAX_DEFERRED_SHIFT = 2 };

static void allocate_mostly_zero_buffers(workspace *ws, memory_arena *arena) {
    const int64_t n_features = ws->network->layer_sizes[0];
    const int64_t width = ROUND_UP(ws->network->layer_sizes[1], LANES);
    const smlp_scaling scaling = ws->pass->X.scaling;
    allocate_input_rows(ws, arena, n_features);
    ws->deferred_shifts = arena_allocate(arena, get_row_stride(n_features), sizeof(real));
    ws->read_offsets = arena_allocate(arena, n_features, sizeof(double));
    for (int partition = 0; partition < ws->n_partitions; partition++) {
        real *gradient_rows = arena_allocate(arena, (LANES + 1) * width, sizeof(real));
        real *transposed_inputs =
            arena_allocate(arena, LANES * get_row_stride(ws->max_chunk_size), sizeof(real));
        if (arena->memory) {
            ws->scratch[partition].gradient_rows = gradient_rows;
            ws->scratch[partition].transposed_inputs = transposed_inputs;
        }
    }
    for (int64_t j = 0; arena->memory && scaling.offset && j < n_features; j++) {
        const double shift = -scaling.offset[j] * scaling.factor[j];
        if (fabs(shift) <= MAX_DEFERRED_SHIFT) ws->deferred_shifts[j] = (real)shift;
        else ws->read_offsets[j] = scaling.offset[j];
    }
}

static void forward_mostly_zero(const workspace *ws, thread_scratch *scratch, int64_t first_row,
                                int64_t n_rows) {
    const smlp_pass *pass = ws->pass;
    const layer_buffers *in = &ws->buffers[0], *out = in + 1;
    const int64_t n_features = in->n_units, width = ws->layouts[0].width;
    smlp_matrix X = pass->X;
    X.scaling.offset = ws->read_offsets;
    read_rows(&X, n_features, pass->sample_indices, ws->chunk_start + first_row, n_rows,
              pass->n_samples, in->activations + first_row * in->stride, in->stride, 1);

    /* The first GEMM computes bias + deferred_shifts W, with gradient_rows as a temporary. The
     * second starts each row's sum from that result. */
    zero_skipping_args args = {.b = ws->parameters,
                               .initial = ws->parameters + n_features * width,
                               .depth = n_features,
                               .b_stride = width,
                               .width = width};
    run_zero_skipping_gemm(
        args, (zero_skipping_rows){ws->deferred_shifts, scratch->gradient_rows, 1, 0, 0});
    args.initial = scratch->gradient_rows;
    args.applies_relu = get_activation(ws, 0) == SMLP_RELU;
    run_zero_skipping_gemm(args, (zero_skipping_rows){in->activations + first_row * in->stride,
                                                      out->activations + first_row * out->stride,
                                                      n_rows, in->stride, out->stride});
    if (!args.applies_relu)
        apply_activation(get_activation(ws, 0), out->activations + first_row * out->stride,
                         out->stride, n_rows, out->n_units);
}

static void update_mostly_zero(const workspace *ws, int partition) {
    const thread_scratch *scratch = &ws->scratch[partition];
    const layer_layout *layout = &ws->layouts[0];
    const layer_buffers *in = &ws->buffers[0], *out = in + 1;
    const int64_t width = layout->width, stride = get_row_stride(ws->max_chunk_size);
    real *bias_gradient = scratch->gradient_rows, *block = bias_gradient + width;
    compute_first_bias_gradient(ws, bias_gradient);
    zero_skipping_args args = {.b = out->deltas,
                               .initial = bias_gradient,
                               .depth = ws->chunk_size,
                               .b_stride = out->stride,
                               .width = width};
    /* Blocks of features are assigned round-robin, because the densest columns tend to be
     * adjacent. */
    for (int64_t first_feature = partition * LANES; first_feature < in->n_units;
         first_feature += ws->n_partitions * LANES) {
        const int64_t n_block_features = MIN(LANES, in->n_units - first_feature);
        transpose(in->activations + first_feature, in->stride, ws->chunk_size, n_block_features,
                  scratch->transposed_inputs, stride);
        args.initial_scales = ws->deferred_shifts + first_feature;
        run_zero_skipping_gemm(args, (zero_skipping_rows){scratch->transposed_inputs, block,
                                                          n_block_features, stride, width});
        apply_gradient(&ws->step, &(gradient_block){layout, first_feature, n_block_features, 0,
                                                    width, block, NULL, width});
    }
    if (partition == 0) update_first_bias(ws, bias_gradient);
}

static const first_layer_ops mostly_zero_input_ops = {
    .chunk_size_limit = 512,
    .allocate_buffers = allocate_mostly_zero_buffers,
    .forward = forward_mostly_zero,
    .update = update_mostly_zero,
};
