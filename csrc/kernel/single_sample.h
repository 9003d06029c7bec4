/* Matrix-vector kernels for a batch of one dense sample. A one-row GEMM tile has too few
 * accumulators to hide the latency of the FMA, so these kernels split each sum between several. */

static bool is_single_sample_pass(const workspace *ws) {
    const smlp_optimizer *optimizer = ws->optimizer;
    if (ws->first_layer != &dense_input_ops || ws->network->n_layers == 1) return false;
    if (!optimizer) return ws->pass->n_samples == 1 && !ws->pass->y.values;
    return optimizer->batch_size == 1 && optimizer->dropout == 0 && !optimizer->bfloat16_min_width;
}

/* Computes n_vectors vectors of multiply_vector_by_layer, starting at `column`. A wider block
 * reuses each load of `vector` more, and needs fewer accumulators per sum. */
INLINE void multiply_vector_block(const real *parameters, const layer_layout *layout,
                                  int64_t column, const real *vector, real *result,
                                  const int n_vectors) {
    const int n_accumulators = n_vectors == 4 ? 2 : 4;
    vec sums[4][4];
    column_location locations[4];
    FOR_UNROLLED(j, n_vectors) {
        locations[j] = locate_column(layout, column + j * LANES);
        FOR_UNROLLED(k, n_accumulators) sums[k][j] = v_zero();
    }
    int64_t i = 0;
    for (; i + n_accumulators <= layout->n_rows; i += n_accumulators)
        FOR_UNROLLED(k, n_accumulators)
            FOR_UNROLLED(j, n_vectors) {
                const vec weight =
                    v_load(parameters + locations[j].start + (i + k) * locations[j].stride);
                sums[k][j] = v_fma(v_broadcast(vector[i + k]), weight, sums[k][j]);
            }
    for (; i < layout->n_rows; i++)
        FOR_UNROLLED(j, n_vectors) {
            const vec weight = v_load(parameters + locations[j].start + i * locations[j].stride);
            sums[0][j] = v_fma(v_broadcast(vector[i]), weight, sums[0][j]);
        }
    FOR_UNROLLED(j, n_vectors) {
        vec sum = v_add(sums[0][j], sums[1][j]);
        if (n_accumulators == 4) sum = v_add(sum, v_add(sums[2][j], sums[3][j]));
        v_store(result + column + j * LANES, sum);
    }
}

/* Computes result (width) = vector (n_rows) times the stored layer (n_rows, width). */
INLINE void multiply_vector_by_layer(const real *parameters, const layer_layout *layout,
                                     const real *vector, real *result) {
    int64_t column = 0;
    for (; column + 4 * LANES <= layout->width; column += 4 * LANES)
        multiply_vector_block(parameters, layout, column, vector, result, 4);
    for (; column + 2 * LANES <= layout->width; column += 2 * LANES)
        multiply_vector_block(parameters, layout, column, vector, result, 2);
    if (column < layout->width)
        multiply_vector_block(parameters, layout, column, vector, result, 1);
}

/* Returns the dot product of one stored row and vector (width). */
INLINE real compute_layer_row_dot_product(const real *parameters, const layer_layout *layout,
                                          int64_t row, const real *vector) {
    vec sum = v_zero();
    for (int64_t column = 0; column < layout->width; column += LANES) {
        const column_location location = locate_column(layout, column);
        sum = v_fma(v_load(parameters + location.start + row * location.stride),
                    v_load(vector + column), sum);
    }
    return v_reduce_add(sum);
}

/* Computes the activations and scratch->logits. */
INLINE void forward_single_sample(const workspace *ws) {
    const int64_t last_layer = ws->network->n_layers - 1;
    const smlp_activation activation = ws->network->hidden_activation;
    const layer_buffers *out = &ws->buffers[last_layer + 1];
    thread_scratch *scratch = ws->scratch;
    read_inputs(ws, 0, 1);
    for (int64_t i = 0; i < last_layer; i++) {
        const layer_buffers *hidden = &ws->buffers[i + 1];
        multiply_vector_by_layer(ws->parameters, &ws->layouts[i], ws->buffers[i].activations,
                                 hidden->activations);
        apply_activation(activation, hidden->activations, 0, 1, hidden->n_units);
        append_ones(hidden, 0, 1);
    }
    for (int64_t o = 0; o < out->n_units; o++)
        v_store(scratch->logits + o * PANEL_WIDTH,
                v_broadcast(compute_layer_row_dot_product(ws->parameters, &ws->layouts[last_layer],
                                                          o, ws->buffers[last_layer].activations)));
}

static void predict_single_sample(const workspace *ws) {
    forward_single_sample(ws);
    ws->scratch->has_non_finite_input = !are_activations_finite(&ws->buffers[0], 0, 1);
    write_outputs(ws, ws->scratch, 0, 1);
}

/* Runs the forward pass and, unless the error is below error_tolerance, the backward pass. */
NOINLINE void propagate_single_sample(const workspace *ws) {
    const int64_t last_layer = ws->network->n_layers - 1;
    const smlp_activation activation = ws->network->hidden_activation;
    const layer_buffers *out = &ws->buffers[last_layer + 1];
    thread_scratch *scratch = ws->scratch;
    forward_single_sample(ws);
    compute_losses_and_deltas(ws, scratch, 0, 1);
    if (!scratch->has_gradient) return;

    for (int64_t o = 0; o < out->n_units; o++) out->deltas[o] = scratch->logits[o * PANEL_WIDTH];
    for (int64_t i = last_layer; i > 0; i--) {
        const layer_buffers *in = &ws->buffers[i];
        if (i == last_layer)
            multiply_vector_by_layer(ws->parameters, &ws->layouts[i], out->deltas, in->deltas);
        else
            for (int64_t unit = 0; unit < in->n_units; unit++)
                in->deltas[unit] = compute_layer_row_dot_product(ws->parameters, &ws->layouts[i],
                                                                 unit, in[1].deltas);
        multiply_by_derivative(activation, in->deltas, in->activations, 0, 1, in->n_units);
    }
}

/* Applies the optimizer step. Each layer's gradient is one outer product. */
static void update_from_single_sample(const workspace *ws) {
    for (int64_t i = 0; i < ws->network->n_layers; i++) {
        const layer_layout *layout = &ws->layouts[i];
        const gradient_operands operands = get_gradient_operands(ws, i);
        apply_gradient(&ws->step, &(gradient_block){layout, 0, layout->n_rows, 0, layout->width,
                                                    operands.right, operands.left, 0});
    }
}
