/* The forward, backward and gradient GEMMs of a layer in which many ReLU units are inactive
 * (zero) for each sample.
 *
 * The results are bit-identical to those of gemm.h, so the faster one is chosen per call. */

enum { MIN_ZERO_SKIPPING_WIDTH = 48, MIN_ZERO_SKIPPING_UNITS = 16, N_SAMPLED_ROWS = 4 };
/* The break-even density. It is lower where the dense tile is wider and reuses each load more.
 * The last value, for NEON, is a conservative estimate, not a measurement. */
enum { MAX_ACTIVE_PERCENT = TILE_VECTORS == 2 ? 70 : sizeof(vec) == 64 ? 57 : 40 };
_Static_assert(DEPTH_BLOCK % PANEL_WIDTH == 0, "DEPTH_BLOCK must be a multiple of PANEL_WIDTH");

static const real ZERO_ROW[MAX_BAND_WIDTH] = {0};

/* Returns whether a GEMM with `width` output columns is faster if it skips the inactive units of
 * `buffers`. Their density is estimated from the first N_SAMPLED_ROWS rows. */
static bool should_skip_zeros(const workspace *ws, const layer_buffers *buffers, int64_t first_row,
                              int64_t n_rows, int64_t width) {
    const bool is_hidden = buffers != ws->buffers && buffers != ws->buffers + ws->network->n_layers;
    const bool is_large = n_rows >= MIN_ZERO_SKIPPING_ROWS && width >= MIN_ZERO_SKIPPING_WIDTH &&
                          buffers->n_units >= MIN_ZERO_SKIPPING_UNITS;
    if (!is_large || !is_hidden || ws->network->hidden_activation != SMLP_RELU) return false;
    int64_t n_active = 0;
    for (int64_t i = first_row; i < first_row + N_SAMPLED_ROWS; i++)
        for (int64_t j = 0; j < buffers->n_units; j++)
            n_active += buffers->activations[i * buffers->stride + j] != 0;
    return 100 * n_active < MAX_ACTIVE_PERCENT * N_SAMPLED_ROWS * buffers->n_units;
}

/* Computes the layer's output activations, and skips the inactive input units. */
static void forward_relu_sparse(const workspace *ws, const thread_scratch *scratch, int64_t layer,
                                int64_t first_row, int64_t n_rows) {
    const layer_layout *layout = &ws->layouts[layer];
    const layer_buffers *in = &ws->buffers[layer], *out = in + 1;
    const int64_t band_width = get_band_width(layout->width);
    for (int64_t column = 0; column < layout->width; column += band_width)
        for (int64_t k_begin = 0; k_begin < layout->n_rows; k_begin += DEPTH_BLOCK) {
            const zero_skipping_args args = {.b = scratch->b_block,
                                             .initial = k_begin ? NULL : ZERO_ROW,
                                             .depth = MIN(DEPTH_BLOCK, layout->n_rows - k_begin),
                                             .b_stride = band_width,
                                             .width = MIN(band_width, layout->width - column),
                                             .applies_relu =
                                                 k_begin + DEPTH_BLOCK >= layout->n_rows};
            for (int64_t j = 0; j < args.width; j += LANES) {
                const column_location location = locate_column(layout, column + j);
                for (int64_t k = 0; k < args.depth; k++)
                    v_store(
                        scratch->b_block + k * band_width + j,
                        v_load(ws->parameters + location.start + (k_begin + k) * location.stride));
            }
            multiply_band(&args,
                          &(zero_skipping_rows){in->activations + first_row * in->stride + k_begin,
                                                out->activations + first_row * out->stride + column,
                                                n_rows, in->stride, out->stride});
        }
}

/* Computes the layer's input deltas, and skips the inactive output units. */
static void backward_relu_sparse(const workspace *ws, const thread_scratch *scratch, int64_t layer,
                                 int64_t first_row, int64_t n_rows) {
    const layer_layout *layout = &ws->layouts[layer];
    const layer_buffers *in = &ws->buffers[layer], *out = in + 1;
    const int64_t band_width = get_band_width(in->n_units);
    for (int64_t unit = 0; unit < in->n_units; unit += band_width) {
        const int64_t width = MIN(band_width, in->n_units - unit);
        const int64_t offset = first_row * in->stride + unit;
        for (int64_t k_begin = 0; k_begin < out->n_units; k_begin += DEPTH_BLOCK) {
            const zero_skipping_args args = {.b = scratch->b_block,
                                             .initial = k_begin ? NULL : ZERO_ROW,
                                             .depth = MIN(DEPTH_BLOCK, out->n_units - k_begin),
                                             .b_stride = band_width,
                                             .width = width};
            for (int64_t k = 0; k < args.depth; k += PANEL_WIDTH) {
                const column_location panel = locate_column(layout, k_begin + k);
                transpose(ws->parameters + panel.start + unit * panel.stride, panel.stride, width,
                          panel.stride, scratch->b_block + k * band_width, band_width);
            }
            multiply_band(
                &args, &(zero_skipping_rows){out->deltas + first_row * out->stride + k_begin,
                                             in->deltas + offset, n_rows, out->stride, in->stride});
        }
        if (!in->dropout_mask)
            multiply_by_derivative(SMLP_RELU, in->deltas + offset, in->activations + offset,
                                   in->stride, n_rows, width);
    }
}

/* Computes a block of the layer's gradient and applies the optimizer step. The zeros are in the
 * deltas, which must be operand A, so it computes the transposed gradient first. */
static void update_relu_sparse(const workspace *ws, const thread_scratch *scratch, int64_t layer,
                               index_range rows, index_range columns) {
    const layer_buffers *in = &ws->buffers[layer], *out = in + 1;
    const int64_t stride = get_row_stride(ws->max_chunk_size);
    const int64_t band_width = get_band_width(rows.end - rows.begin);
    for (int64_t column = columns.begin; column < columns.end; column += DEPTH_BLOCK) {
        const int64_t n_columns = MIN(DEPTH_BLOCK, columns.end - column);
        transpose(out->deltas + column, out->stride, ws->chunk_size, n_columns,
                  scratch->transposed_deltas, stride);
        for (int64_t row = rows.begin; row < rows.end; row += band_width) {
            const zero_skipping_args args = {.b = in->activations + row,
                                             .initial = ZERO_ROW,
                                             .depth = ws->chunk_size,
                                             .b_stride = in->stride,
                                             .width = MIN(band_width, rows.end - row)};
            run_zero_skipping_gemm(args, (zero_skipping_rows){scratch->transposed_deltas,
                                                              scratch->b_block, n_columns, stride,
                                                              band_width});
            for (int64_t j = 0; j < n_columns; j += PANEL_WIDTH) {
                real block[MAX_BAND_WIDTH * PANEL_WIDTH];
                const int64_t width = MIN(PANEL_WIDTH, n_columns - j);
                transpose(scratch->b_block + j * band_width, band_width, width, args.width, block,
                          PANEL_WIDTH);
                apply_gradient(&ws->step,
                               &(gradient_block){&ws->layouts[layer], row, args.width, column + j,
                                                 width, block, NULL, PANEL_WIDTH});
            }
        }
    }
}
