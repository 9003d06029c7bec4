/* The layout of the parameters in a packed array.
 *
 * A layer is one matrix, with a row per input and a column per output. Its last row is the bias,
 * whose input is a constant 1 appended to each row of activations. The columns are zero-padded
 * to whole vectors and stored in panels as wide as a GEMM tile, so the microkernel reads them
 * sequentially.
 *
 * The output layer is stored transposed, unless it is the only layer. Its vectors then run along
 * the hidden units or the batch, so a small n_outputs wastes no lanes. */

enum { PANEL_WIDTH = TILE_VECTORS * LANES };

typedef struct {
    int64_t n_inputs, n_outputs;
    bool is_transposed;
    int64_t n_rows, n_columns; /* as stored, including the bias */
    int64_t width;             /* n_columns rounded up to whole vectors */
    int64_t panel_width;       /* of a full panel; the last one may be narrower */
    int64_t start, size;       /* the layer's range in the packed array */
} layer_layout;

/* Returns the layout of a layer that begins at index `start` of the packed array. */
static layer_layout make_layout(const smlp_network *network, int64_t layer, int64_t start) {
    layer_layout layout = {.n_inputs = network->layer_sizes[layer],
                           .n_outputs = network->layer_sizes[layer + 1]};
    layout.is_transposed = layer > 0 && layer == network->n_layers - 1;
    layout.n_rows = layout.is_transposed ? layout.n_outputs : layout.n_inputs + 1;
    layout.n_columns = layout.is_transposed ? layout.n_inputs + 1 : layout.n_outputs;
    layout.width = ROUND_UP(layout.n_columns, LANES);
    /* The output layer and a non-dense first layer are read by whole rows, so they are one
     * panel. */
    layout.panel_width =
        layout.is_transposed || (layer == 0 && network->input_format != SMLP_INPUT_DENSE)
            ? layout.width
            : PANEL_WIDTH;
    layout.start = start;
    layout.size = layout.n_rows * layout.width;
    return layout;
}

static layer_layout get_layout(const smlp_network *network, int64_t layer) {
    layer_layout layout = make_layout(network, 0, 0);
    for (int64_t i = 1; i <= layer; i++)
        layout = make_layout(network, i, layout.start + layout.size);
    return layout;
}

static int64_t get_packed_size(const smlp_network *network) {
    layer_layout last = get_layout(network, network->n_layers - 1);
    return last.start + last.size;
}

/* Row i of the column is at index start + i * stride of the packed array. */
typedef struct {
    int64_t start, stride;
} column_location;

INLINE column_location locate_column(const layer_layout *layout, int64_t column) {
    int64_t panel_start =
        layout->panel_width == layout->width ? 0 : column / PANEL_WIDTH * PANEL_WIDTH;
    return (column_location){layout->start + panel_start * layout->n_rows + column - panel_start,
                             MIN(layout->panel_width, layout->width - panel_start)};
}

/* Returns `value` with zeros in the padding lanes and the bias lane of the vector at `column`. */
INLINE vec v_mask_weights(const layer_layout *layout, int64_t column, vec value) {
    return v_mask_first_lanes(layout->n_columns - layout->is_transposed - column, value);
}

/* Returns the index of the bias row, or n_rows for a transposed layer, which has a bias column. */
INLINE int64_t get_bias_row(const layer_layout *layout) {
    return layout->n_rows - !layout->is_transposed;
}

static double compute_squared_norm(const smlp_network *network, const void *packed) {
    const real *parameters = packed;
    double total = 0;
    layer_layout layout = {0};
    for (int64_t layer = 0; layer < network->n_layers; layer++) {
        layout = make_layout(network, layer, layout.start + layout.size);
        for (int64_t column = 0; column < layout.width; column += LANES) {
            column_location location = locate_column(&layout, column);
            /* Four accumulators hide the latency of the FMA. */
            vec sums[4] = {v_zero(), v_zero(), v_zero(), v_zero()};
            for (int64_t i = 0; i < get_bias_row(&layout); i += 4)
                FOR_UNROLLED(k, 4) {
                    if (i + k >= get_bias_row(&layout)) continue;
                    const vec weight =
                        v_load(parameters + location.start + (i + k) * location.stride);
                    sums[k] = v_fma(weight, weight, sums[k]);
                }
            const vec sum = v_add(v_add(sums[0], sums[1]), v_add(sums[2], sums[3]));
            total += v_reduce_add(v_mul(sum, v_mask_weights(&layout, column, v_broadcast(1))));
        }
    }
    return total;
}
