/* Prediction directly from scikit-learn's parameter layout, one sample at a time. */

/* Computes sums += factor * row, for n values without padding. */
INLINE void add_scaled_row(real *restrict sums, real factor, const real *restrict row, int64_t n) {
    int64_t j = 0;
    for (; j + LANES <= n; j += LANES)
        v_store(sums + j, v_fma(v_broadcast(factor), v_load(row + j), v_load(sums + j)));
    for (; j < n; j++) sums[j] += factor * row[j];
}

static int64_t forward_unpacked(const smlp_network *network, const double *const *coefs,
                                const double *const *intercepts, const smlp_matrix *X,
                                double *outputs) {
    const int64_t n_layers = network->n_layers, n_outputs = network->layer_sizes[n_layers];
    const bool is_dense = !X->row_offsets;
    int64_t stride = 0, result = X->n_rows;
    for (int64_t i = is_dense ? 0 : 1; i <= n_layers; i++)
        stride = MAX(stride, get_row_stride(network->layer_sizes[i]));
    real *memory = calloc((size_t)(2 * stride + n_outputs * PANEL_WIDTH), sizeof(real));
    if (!memory) return SMLP_OUT_OF_MEMORY;
    real *in = memory, *out = in + stride, *logits = out + stride;

    for (int64_t row = 0; row < X->n_rows; row++) {
        if (is_dense) read_rows(X, X->n_columns, NULL, row, 1, 0, in, 0, 1);
        for (int64_t layer = 0; layer < n_layers; layer++) {
            const int64_t n_units = network->layer_sizes[layer + 1];
            const bool is_sparse_layer = layer == 0 && !is_dense;
            const index_range inputs = is_sparse_layer
                                           ? get_csr_row_range(X, row)
                                           : (index_range){0, network->layer_sizes[layer]};
            memcpy(out, intercepts[layer], (size_t)n_units * sizeof(real));
            for (int64_t index = inputs.begin; index < inputs.end; index++) {
                const int64_t i = is_sparse_layer ? get_csr_column(X, index) : index;
                const real value = is_sparse_layer ? get_csr_value(X, index, i) : in[i];
                if (layer == 0 && !isfinite(value)) result = SMLP_NON_FINITE;
                if (value != 0) add_scaled_row(out, value, coefs[layer] + i * n_units, n_units);
            }
            if (layer < n_layers - 1)
                apply_activation(network->hidden_activation, out, 0, 1, n_units);
            real *swapped = in;
            in = out;
            out = swapped;
        }
        for (int64_t o = 0; o < n_outputs; o++)
            v_store(logits + o * PANEL_WIDTH, v_broadcast(in[o]));
        apply_output_activation(network->output_activation, logits, n_outputs, 1);
        for (int64_t o = 0; o < n_outputs; o++)
            outputs[row * n_outputs + o] = logits[o * PANEL_WIDTH];
    }
    free(memory);
    return result;
}
