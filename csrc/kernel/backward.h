/* Backpropagation, which is partitioned by samples, and the gradient and optimizer step, which
 * are partitioned by parameters. */

/* Multiplies the deltas by the dropout mask and by the activation's derivative, which is
 * evaluated at the activation before the mask scaled it. */
static void backward_dropout(const workspace *ws, const layer_buffers *buffers, int64_t first_row,
                             int64_t n_rows) {
    const vec keep_probability = v_from_double(1 - ws->optimizer->dropout);
    for (int64_t i = first_row; i < first_row + n_rows; i++)
        for (int64_t offset = i * buffers->stride; offset < i * buffers->stride + buffers->n_units;
             offset += LANES) {
            vec delta =
                v_mul(v_load(buffers->deltas + offset), v_load(buffers->dropout_mask + offset));
            vec a = v_mul(v_load(buffers->activations + offset), keep_probability);
            v_store(buffers->deltas + offset,
                    v_multiply_by_derivative(ws->network->hidden_activation, delta, a));
        }
}

static void backward_gemm(const workspace *ws, const thread_scratch *scratch, int64_t layer,
                          int64_t first_row, int64_t n_rows) {
    const layer_layout *layout = &ws->layouts[layer];
    const layer_buffers *in = &ws->buffers[layer], *out = in + 1;
    gemm_args args = {.n_rows = n_rows,
                      .depth = out->n_units,
                      .a = out->deltas + first_row * out->stride,
                      .a_row_stride = out->stride,
                      .a_column_stride = 1,
                      .b_stride = layout->is_transposed ? layout->width : PANEL_WIDTH,
                      .epilogue = EPILOGUE_DERIVATIVE,
                      .activation =
                          in->dropout_mask ? SMLP_IDENTITY : ws->network->hidden_activation,
                      .c_stride = in->stride};
    if (uses_bfloat16(ws, layer)) convert_gemm_to_bfloat16(&args, scratch);
    for (int64_t unit = 0; unit < in->n_units; unit += PANEL_WIDTH) {
        args.width = MIN(PANEL_WIDTH, in->n_units - unit);
        for (int64_t column = 0; !layout->is_transposed && column < out->n_units;
             column += PANEL_WIDTH) {
            column_location panel = locate_column(layout, column);
            transpose(ws->parameters + panel.start + unit * panel.stride, panel.stride, args.width,
                      panel.stride, scratch->transposed_panel + column * PANEL_WIDTH, PANEL_WIDTH);
        }
        args.b = layout->is_transposed ? ws->parameters + layout->start + unit
                                       : scratch->transposed_panel;
        args.c = in->deltas + first_row * in->stride + unit;
        args.activations = in->activations + first_row * in->stride + unit;
        run_gemm(&args);
    }
}

/* Computes buffers[layer].deltas from buffers[layer + 1].deltas. */
static void backward_layer(const workspace *ws, const thread_scratch *scratch, int64_t layer,
                           int64_t first_row, int64_t n_rows) {
    const layer_buffers *in = &ws->buffers[layer], *out = in + 1;
    if (!uses_bfloat16(ws, layer) && should_skip_zeros(ws, out, first_row, n_rows, in->n_units))
        backward_relu_sparse(ws, scratch, layer, first_row, n_rows);
    else backward_gemm(ws, scratch, layer, first_row, n_rows);
    if (in->dropout_mask) backward_dropout(ws, in, first_row, n_rows);
}

/* A layer's stored gradient is the sum over the chunk's samples i of outer(left[i], right[i]). */
typedef struct {
    const real *left;  /* (chunk_size, left_stride) one value per stored row */
    const real *right; /* (chunk_size, right_stride) one value per stored column */
    int64_t left_stride, right_stride;
} gradient_operands;

INLINE gradient_operands get_gradient_operands(const workspace *ws, int64_t layer) {
    const layer_buffers *in = &ws->buffers[layer], *out = in + 1;
    return ws->layouts[layer].is_transposed
               ? (gradient_operands){out->deltas, in->activations, out->stride, in->stride}
               : (gradient_operands){in->activations, out->deltas, in->stride, out->stride};
}

/* Computes the block (rows, columns) of the layer's gradient, and applies the optimizer step. */
static void update_gemm(const workspace *ws, int partition, int64_t layer, index_range rows,
                        index_range columns) {
    const gradient_operands operands = get_gradient_operands(ws, layer);
    gemm_args args = {.n_rows = rows.end - rows.begin,
                      .depth = ws->chunk_size,
                      .a = operands.left + rows.begin,
                      .a_row_stride = 1,
                      .a_column_stride = operands.left_stride,
                      .b_stride = operands.right_stride,
                      .epilogue = EPILOGUE_UPDATE,
                      .step = &ws->step,
                      .layout = &ws->layouts[layer],
                      .first_row = rows.begin};
    if (uses_bfloat16(ws, layer)) convert_gemm_to_bfloat16(&args, &ws->scratch[partition]);
    for (args.first_column = columns.begin; args.first_column < columns.end;
         args.first_column += PANEL_WIDTH) {
        args.b = operands.right + args.first_column;
        args.width = MIN(PANEL_WIDTH, columns.end - args.first_column);
        run_gemm(&args);
    }
}

/* Computes one partition of the layer's gradient, and applies the optimizer step. */
static void update_layer(const workspace *ws, int64_t layer, int partition) {
    const layer_layout *layout = &ws->layouts[layer];
    index_range rows = {0, layout->n_rows}, columns = {0, layout->width};
    /* Partition the longer dimension, so that less of the chunk moves between cores. */
    if (layout->n_rows < layout->width)
        columns = get_partition_range(layout->width, LANES, partition, ws->n_partitions);
    else rows = get_partition_range(layout->n_rows, LANES, partition, ws->n_partitions);
    if (!uses_bfloat16(ws, layer) &&
        should_skip_zeros(ws, &ws->buffers[layer + 1], 0, ws->chunk_size, rows.end - rows.begin))
        update_relu_sparse(ws, &ws->scratch[partition], layer, rows, columns);
    else update_gemm(ws, partition, layer, rows, columns);
}
