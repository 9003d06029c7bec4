/* The forward pass for rows of a chunk: activations, outputs, losses and output deltas. */

/* Up to this many outputs, dot products are faster than a transpose and a GEMM. */
enum { MAX_DOT_PRODUCT_OUTPUTS = 3 };

/* Writes the constant 1 that multiplies the next layer's bias. */
static void append_ones(const layer_buffers *buffers, int64_t first_row, int64_t n_rows) {
    for (int64_t i = first_row; i < first_row + n_rows; i++)
        buffers->activations[i * buffers->stride + buffers->n_units] = 1;
}

static void apply_dropout(const workspace *ws, int64_t layer, int64_t first_row, int64_t n_rows) {
    const layer_buffers *buffers = &ws->buffers[layer];
    const int64_t width = ROUND_UP(buffers->n_units, LANES);
    for (int64_t i = first_row; i < first_row + n_rows; i++) {
        real *activations = buffers->activations + i * buffers->stride;
        real *mask = buffers->dropout_mask + i * buffers->stride;
        uint64_t key =
            ws->optimizer->seed + (uint64_t)((ws->chunk_start + i) * ws->network->n_layers + layer);
        draw_dropout_mask(mask, width, (uint32_t)draw_random_bits(&key), ws->optimizer->dropout);
        for (int64_t j = 0; j < width; j += LANES)
            v_store(activations + j, v_mul(v_load(activations + j), v_load(mask + j)));
    }
}

/* Returns the activation to fuse into a layer's GEMM. The output activation is applied
 * separately. */
INLINE smlp_activation get_activation(const workspace *ws, int64_t layer) {
    return layer < ws->network->n_layers - 1 ? ws->network->hidden_activation : SMLP_IDENTITY;
}

static void forward_gemm(const workspace *ws, const thread_scratch *scratch, int64_t layer,
                         int64_t first_row, int64_t n_rows) {
    const layer_layout *layout = &ws->layouts[layer];
    const layer_buffers *in = &ws->buffers[layer], *out = in + 1;
    gemm_args args = {.n_rows = n_rows,
                      .depth = layout->n_rows,
                      .a = in->activations + first_row * in->stride,
                      .a_row_stride = in->stride,
                      .a_column_stride = 1,
                      .epilogue = EPILOGUE_ACTIVATION,
                      .activation = get_activation(ws, layer),
                      .c_stride = out->stride};
    if (uses_bfloat16_forward(ws, layer)) convert_gemm_to_bfloat16(&args, scratch);
    for (int64_t column = 0; column < layout->width; column += PANEL_WIDTH) {
        const column_location location = locate_column(layout, column);
        args.b = ws->parameters + location.start;
        args.width = args.b_stride = location.stride;
        args.c = out->activations + first_row * out->stride + column;
        run_gemm(&args);
    }
}

/* Computes buffers[layer + 1].activations, for a layer that is not stored transposed. */
static void forward_layer(const workspace *ws, const thread_scratch *scratch, int64_t layer,
                          int64_t first_row, int64_t n_rows) {
    if (!uses_bfloat16_forward(ws, layer) &&
        should_skip_zeros(ws, &ws->buffers[layer], first_row, n_rows, ws->layouts[layer].width))
        forward_relu_sparse(ws, scratch, layer, first_row, n_rows);
    else forward_gemm(ws, scratch, layer, first_row, n_rows);
}

/* Returns the vector whose lane i is the dot product of weights (width) and row i, for
 * n_rows <= LANES. */
INLINE vec v_dot_rows(const real *weights, int64_t width, const real *rows, int64_t stride,
                      int64_t n_rows) {
    vec sums[LANES];
    FOR_UNROLLED(i, LANES) sums[i] = v_zero();
    for (int64_t j = 0; j < width; j += LANES) {
        const vec weight = v_load(weights + j);
        FOR_UNROLLED(i, LANES)
            if (i < n_rows) sums[i] = v_fma(weight, v_load(rows + i * stride + j), sums[i]);
    }
    return v_reduce_add_rows(sums);
}

/* Writes the dot product of weights (width) and each row to results (n_rows), which must be
 * padded to whole vectors. */
NOINLINE void compute_row_dot_products(const real *weights, int64_t width, const real *rows,
                                       int64_t stride, int64_t n_rows, real *results) {
    for (; n_rows >= LANES; n_rows -= LANES, rows += LANES * stride, results += LANES)
        v_store(results, v_dot_rows(weights, width, rows, stride, LANES));
    if (n_rows) v_store(results, v_dot_rows(weights, width, rows, stride, n_rows));
}

/* Writes scratch->logits for n_rows <= PANEL_WIDTH. */
static void compute_logits(const workspace *ws, const thread_scratch *scratch, int64_t first_row,
                           int64_t n_rows) {
    const int64_t layer = ws->network->n_layers - 1;
    const layer_layout *layout = &ws->layouts[layer];
    const layer_buffers *buffers = &ws->buffers[layout->is_transposed ? layer : layer + 1];
    const real *activations = buffers->activations + first_row * buffers->stride;
    if (!layout->is_transposed) {
        transpose(activations, buffers->stride, n_rows, layout->n_outputs, scratch->logits,
                  PANEL_WIDTH);
        return;
    }
    if (layout->n_outputs <= MAX_DOT_PRODUCT_OUTPUTS) {
        for (int64_t o = 0; o < layout->n_outputs; o++)
            compute_row_dot_products(ws->parameters + layout->start + o * layout->width,
                                     layout->width, activations, buffers->stride, n_rows,
                                     scratch->logits + o * PANEL_WIDTH);
        return;
    }
    transpose(activations, buffers->stride, n_rows, layout->n_columns, scratch->transposed_panel,
              PANEL_WIDTH);
    run_gemm(&(gemm_args){.n_rows = layout->n_outputs,
                          .depth = layout->n_columns,
                          .width = n_rows,
                          .a = ws->parameters + layout->start,
                          .a_row_stride = layout->width,
                          .a_column_stride = 1,
                          .b = scratch->transposed_panel,
                          .b_stride = PANEL_WIDTH,
                          .epilogue = EPILOGUE_ACTIVATION,
                          .activation = SMLP_IDENTITY,
                          .c = scratch->logits,
                          .c_stride = PANEL_WIDTH});
}

/* Writes scratch->logits to pass->outputs, after the output activation unless the pass has a y. */
static void write_outputs(const workspace *ws, const thread_scratch *scratch, int64_t first_row,
                          int64_t n_rows) {
    const layer_buffers *out = &ws->buffers[ws->network->n_layers];
    const smlp_activation activation =
        ws->pass->y.values ? SMLP_IDENTITY : ws->network->output_activation;
    apply_output_activation(activation, scratch->logits, out->n_units, n_rows);
    real *dst = (real *)ws->pass->outputs + (ws->chunk_start + first_row) * out->n_units;
    real *rows = out->activations + first_row * out->stride;
    transpose(scratch->logits, PANEL_WIDTH, out->n_units, n_rows, rows, out->stride);
    for (int64_t i = 0; i < n_rows; i++)
        memcpy(dst + i * out->n_units, rows + i * out->stride, (size_t)out->n_units * sizeof(real));
}

/* Writes the pass's losses, errors and is_correct for n_rows <= PANEL_WIDTH, and overwrites
 * scratch->logits with the weighted output deltas. */
INLINE void compute_losses_and_deltas(const workspace *ws, thread_scratch *scratch,
                                      int64_t first_row, int64_t n_rows) {
    const smlp_pass pass = *ws->pass;
    const int64_t n_outputs = ws->buffers[ws->network->n_layers].n_units;
    const int64_t position = ws->chunk_start + first_row;
    const real tolerance = ws->optimizer ? (real)ws->optimizer->error_tolerance : 0;
    real losses[PANEL_WIDTH], errors[PANEL_WIDTH], is_correct[PANEL_WIDTH];
    const int64_t n_targets = pass.y.n_columns;
    if (n_targets == 1)
        read_rows(&pass.y, 1, pass.sample_indices, position, n_rows, pass.n_samples,
                  scratch->targets, 1, PANEL_WIDTH);
    else
        read_rows(&pass.y, n_targets, pass.sample_indices, position, n_rows, pass.n_samples,
                  scratch->targets, 1, PANEL_WIDTH);
    for (int64_t i = 0; i < n_rows; i += LANES) {
        loss_result result = ws->network->output_activation == SMLP_SOFTMAX
                                 ? compute_softmax_loss(ws->network->loss, scratch->logits + i,
                                                        n_outputs, scratch->targets + i)
                                 : compute_elementwise_loss(ws->network, scratch->logits + i,
                                                            n_outputs, scratch->targets + i);
        v_store(losses + i, result.loss);
        v_store(errors + i, result.error);
        v_store(is_correct + i, result.is_correct);
    }

    /* One loop per array, so that each loop vectorizes. */
    int n_below_tolerance = 0;
    for (int64_t i = 0; i < n_rows; i++) pass.losses[position + i] = losses[i];
    for (int64_t i = 0; i < n_rows; i++) pass.errors[position + i] = (float)errors[i];
    for (int64_t i = 0; i < n_rows; i++)
        pass.is_correct[position + i] = (uint8_t)(int32_t)is_correct[i];
    for (int64_t i = 0; i < n_rows; i++) n_below_tolerance += errors[i] < tolerance;
    scratch->has_gradient |= n_below_tolerance < n_rows;
    /* A batch of one sample below the tolerance takes no step, so its deltas need not be zeroed. */
    if (!pass.sample_weight && !pass.importance_weights &&
        (!n_below_tolerance || ws->max_chunk_size == 1))
        return;

    real *row_weights = scratch->row_weights;
    const double mean_sample_weight = ws->optimizer ? ws->optimizer->mean_sample_weight : 0;
    /* Normalized in double precision, because raw sample weights may be outside the range of
     * float32. */
    const double weight_scale = mean_sample_weight ? 1 / mean_sample_weight : 1;
    for (int64_t i = 0; i < n_rows; i++)
        row_weights[i] = pass.importance_weights ? pass.importance_weights[position + i] : 1;
    for (int64_t i = 0; pass.sample_weight && i < n_rows; i++) {
        const double weight = pass.sample_weight[get_sample_index(ws, position + i)];
        pass.losses[position + i] *= weight;
        row_weights[i] *= (real)(weight * weight_scale);
    }
    for (int64_t i = 0; i < n_rows; i += LANES) {
        vec weight = v_select_less(v_load(errors + i), v_broadcast(tolerance), v_zero(),
                                   v_load(row_weights + i));
        for (int64_t offset = i; offset < n_outputs * PANEL_WIDTH; offset += PANEL_WIDTH)
            v_store(scratch->logits + offset, v_mul(v_load(scratch->logits + offset), weight));
    }
}

/* Runs all the layers, and writes the outputs, losses and output deltas that the pass requires. */
static void forward_rows(const workspace *ws, thread_scratch *scratch, int64_t first_row,
                         int64_t n_rows) {
    const layer_buffers *out = &ws->buffers[ws->network->n_layers];
    for (int64_t layer = 0; layer < ws->network->n_layers && !ws->layouts[layer].is_transposed;
         layer++) {
        if (layer == 0) ws->first_layer->forward(ws, scratch, first_row, n_rows);
        else forward_layer(ws, scratch, layer, first_row, n_rows);
        if (ws->buffers[layer + 1].dropout_mask) apply_dropout(ws, layer + 1, first_row, n_rows);
        append_ones(&ws->buffers[layer + 1], first_row, n_rows);
    }
    for (int64_t i = first_row; i < first_row + n_rows; i += PANEL_WIDTH) {
        const int64_t n = MIN(PANEL_WIDTH, first_row + n_rows - i);
        compute_logits(ws, scratch, i, n);
        if (ws->pass->outputs) write_outputs(ws, scratch, i, n);
        if (ws->pass->y.values) compute_losses_and_deltas(ws, scratch, i, n);
        if (out->deltas)
            transpose(scratch->logits, PANEL_WIDTH, out->n_units, n, out->deltas + i * out->stride,
                      out->stride);
    }
}
