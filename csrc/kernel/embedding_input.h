/* The first layer for embedding input. Its cost per sample is proportional to the number of
 * columns, not to the size of the embedding table.
 *
 * Many columns mostly hold one value, their mode: zero, or the most frequent category. For the
 * columns from n_dense on, the modes' embedding vectors are summed once per step, and each
 * sample adds only the differences from them. */

static void allocate_embedding_buffers(workspace *ws, memory_arena *arena) {
    const smlp_network *network = ws->network;
    const smlp_embedding_layout *embedding = &network->embedding;
    const int64_t width = ROUND_UP(network->layer_sizes[1], LANES);
    const int64_t n_columns = embedding->n_columns;
    int64_t max_column_rows = 0;
    for (int64_t j = 0; ws->optimizer && j < n_columns; j++)
        max_column_rows = MAX(max_column_rows, embedding->columns[j].n_knots +
                                                   embedding->columns[j].n_categories + 1);
    allocate_input_rows(ws, arena, n_columns);
    ws->embedding_table =
        arena_allocate(arena, embedding->basis ? network->layer_sizes[0] * width : 0, sizeof(real));
    ws->table_offsets =
        arena_allocate(arena, ws->max_chunk_size * get_row_stride(n_columns), sizeof(int32_t));
    ws->column_limits = arena_allocate(arena, 3 * n_columns, sizeof(int32_t));
    for (int partition = 0; partition < ws->n_partitions; partition++) {
        real *gradient_rows = arena_allocate(arena, (max_column_rows + 1) * width, sizeof(real));
        int32_t *index_list =
            arena_allocate(arena, MAX(ws->max_chunk_size, n_columns) + 1, sizeof(int32_t));
        if (arena->memory) {
            ws->scratch[partition].gradient_rows = gradient_rows;
            ws->scratch[partition].index_list = index_list;
        }
    }
    if (!arena->memory) return;
    for (int64_t j = 0; j < n_columns; j++) {
        const smlp_embedding_column column = embedding->columns[j];
        ws->column_limits[j] = column.start;
        ws->column_limits[n_columns + j] = column.n_knots + column.n_categories - 1;
        ws->column_limits[2 * n_columns + j] = (column.start + column.mode_index) * (int32_t)width;
    }
    if (ws->embedding_table) build_embedding_table(network, ws->parameters, ws->embedding_table);
}

/* Reads the row of X for the sample at `position` in the pass into fractional_indices
 * (n_columns). */
INLINE void read_fractional_indices(const smlp_pass *pass, int64_t position,
                                    real *restrict fractional_indices) {
    enum { PREFETCH_DISTANCE = 12 };
    const int64_t n_columns = pass->X.n_columns;
    const int64_t row_offset =
        (pass->sample_indices ? pass->sample_indices[position] : position) * n_columns;
    if (pass->X.dtype != SMLP_UINT16) {
        for (int64_t j = 0; j < n_columns; j++)
            fractional_indices[j] = ((const float *)pass->X.values)[row_offset + j];
        return;
    }
    const uint16_t *restrict values = pass->X.values;
    if (pass->sample_indices && position + PREFETCH_DISTANCE < pass->n_samples)
        for (int64_t j = 0; j < n_columns + CACHE_LINE_BYTES / 2 - 1; j += CACHE_LINE_BYTES / 2)
            PREFETCH(values + pass->sample_indices[position + PREFETCH_DISTANCE] * n_columns +
                     MIN(j, n_columns - 1));
    for (int64_t j = 0; j < n_columns; j++)
        fractional_indices[j] = (real)(int32_t)values[row_offset + j] / 256;
}

/* Splits each fractional index into the offset of its table row, in ws->table_offsets, and its
 * fractional part, in buffers[0].activations. */
static void compute_table_offsets(const workspace *ws, int64_t first_row, int64_t n_rows) {
    const int64_t n_columns = ws->buffers[0].n_units, stride = ws->buffers[0].stride;
    const int32_t *restrict starts = ws->column_limits;
    const int32_t *restrict max_indices = ws->column_limits + n_columns;
    const int32_t width = (int32_t)ws->layouts[0].width;
    for (int64_t i = first_row; i < first_row + n_rows; i++) {
        real *restrict fractions = ws->buffers[0].activations + i * stride;
        int32_t *restrict offsets = ws->table_offsets + i * stride;
        read_fractional_indices(ws->pass, ws->chunk_start + i, fractions);
        for (int64_t j = 0; j < n_columns; j++) {
            /* Clamps the index to the column's table. NaN becomes 0. */
            const real index = MIN(MAX(fractions[j], 0), (real)max_indices[j]);
            const int32_t table_row = (int32_t)index;
            offsets[j] = (starts[j] + table_row) * width;
            fractions[j] = index - (real)table_row;
        }
    }
}

/* Writes to index_list each i < n whose input is not exactly the mode, and returns their number.
 * Input i is at i * stride, and its mode at i * mode_stride. The loop is branch-free, so
 * index_list must hold n values. */
INLINE int64_t list_non_mode_inputs(const int32_t *offsets, const real *fractions, int64_t n,
                                    int64_t stride, const int32_t *mode_offsets,
                                    int64_t mode_stride, int32_t *index_list) {
    int64_t n_listed = 0;
    for (int32_t i = 0; i < n; i++) {
        index_list[n_listed] = i;
        n_listed +=
            (offsets[i * stride] != mode_offsets[i * mode_stride]) | (fractions[i * stride] != 0);
    }
    return n_listed;
}

/* Adds (1 - fraction) * table_row + fraction * (the next row, `width` later) to `sums`. */
INLINE void add_interpolated_row(vec *sums, const real *table_row, int64_t width, real fraction,
                                 const int n_vectors) {
    const vec next_weight = v_broadcast(fraction), weight = v_broadcast(1 - fraction);
    FOR_UNROLLED(j, n_vectors)
        sums[j] = v_add(sums[j], v_fma(next_weight, v_load(table_row + width + j * LANES),
                                       v_mul(weight, v_load(table_row + j * LANES))));
}

/* Computes one vector block of buffers[1].activations: the bias plus each column's embedding
 * vector, followed by ReLU if that is the activation. */
INLINE void forward_embedding_block(const workspace *ws, int32_t *index_list, int64_t first_row,
                                    int64_t n_rows, int64_t unit, const int n_vectors) {
    const smlp_embedding_layout embedding = ws->network->embedding;
    const layer_buffers in = ws->buffers[0], out = ws->buffers[1];
    const int64_t width = ws->layouts[0].width, n_dense = embedding.n_dense;
    const int32_t *mode_offsets = ws->column_limits + 2 * embedding.n_columns;
    const real *table = (ws->embedding_table ? ws->embedding_table : ws->parameters) + unit;
    const bool applies_relu = get_activation(ws, 0) == SMLP_RELU;
    vec initial_sums[VECTOR_BLOCK];
    FOR_UNROLLED(j, n_vectors)
        initial_sums[j] =
            v_load(ws->parameters + ws->layouts[0].n_inputs * width + unit + j * LANES);
    for (int64_t column = n_dense; column < embedding.n_columns; column++)
        FOR_UNROLLED(j, n_vectors)
            initial_sums[j] =
                v_add(initial_sums[j], v_load(table + mode_offsets[column] + j * LANES));

    for (int64_t i = first_row; i < first_row + n_rows; i++) {
        const int32_t *offsets = ws->table_offsets + i * in.stride;
        const real *fractions = in.activations + i * in.stride;
        vec sums[VECTOR_BLOCK];
        FOR_UNROLLED(j, n_vectors) sums[j] = initial_sums[j];
        for (int64_t column = 0; column < embedding.n_continuous; column++)
            add_interpolated_row(sums, table + offsets[column], width, fractions[column],
                                 n_vectors);
        for (int64_t column = embedding.n_continuous; column < n_dense; column++)
            FOR_UNROLLED(j, n_vectors)
                sums[j] = v_add(sums[j], v_load(table + offsets[column] + j * LANES));
        const int64_t n_listed = list_non_mode_inputs(offsets + n_dense, fractions + n_dense,
                                                      embedding.n_columns - n_dense, 1,
                                                      mode_offsets + n_dense, 1, index_list);
        for (int64_t k = 0; k < n_listed; k++) {
            const int64_t column = n_dense + index_list[k];
            add_interpolated_row(sums, table + offsets[column], width, fractions[column],
                                 n_vectors);
            FOR_UNROLLED(j, n_vectors)
                sums[j] = v_sub(sums[j], v_load(table + mode_offsets[column] + j * LANES));
        }
        FOR_UNROLLED(j, n_vectors)
            v_store(out.activations + i * out.stride + unit + j * LANES,
                    applies_relu ? v_max(v_zero(), sums[j]) : sums[j]);
    }
}

static void forward_embedding(const workspace *ws, thread_scratch *scratch, int64_t first_row,
                              int64_t n_rows) {
    const layer_buffers *out = &ws->buffers[1];
    compute_table_offsets(ws, first_row, n_rows);
    FOR_VECTOR_BLOCKS(ws->layouts[0].width, forward_embedding_block, ws, scratch->index_list,
                      first_row, n_rows);
    if (get_activation(ws, 0) != SMLP_RELU)
        apply_activation(get_activation(ws, 0), out->activations + first_row * out->stride,
                         out->stride, n_rows, out->n_units);
}

/* Adds one vector block of each listed sample's deltas to the gradient of the table rows that
 * the sample selected. If index_list is NULL, the samples are the first n_listed. */
INLINE void scatter_deltas_block(const workspace *ws, int64_t column_index,
                                 const int32_t *index_list, int64_t n_listed, real *gradient,
                                 bool interpolates, int64_t unit, const int n_vectors) {
    const int64_t in_stride = ws->buffers[0].stride, out_stride = ws->buffers[1].stride;
    const int64_t width = ws->layouts[0].width;
    const int64_t column_offset = ws->network->embedding.columns[column_index].start * width;
    const int32_t *offsets = ws->table_offsets + column_index;
    const real *fractions = ws->buffers[0].activations + column_index;
    const real *deltas = ws->buffers[1].deltas + unit;
    for (int64_t k = 0; k < n_listed; k++) {
        const int64_t i = index_list ? index_list[k] : k;
        real *row_gradient = gradient + (offsets[i * in_stride] - column_offset + unit);
        real *next_row_gradient = row_gradient + width;
        const real *row_deltas = deltas + i * out_stride;
        const real fraction = interpolates ? fractions[i * in_stride] : 0;
        FOR_UNROLLED(j, n_vectors) {
            const vec delta = v_load(row_deltas + j * LANES);
            if (interpolates)
                v_store(next_row_gradient + j * LANES,
                        v_fma(v_broadcast(fraction), delta, v_load(next_row_gradient + j * LANES)));
            v_store(row_gradient + j * LANES,
                    v_fma(v_broadcast(1 - fraction), delta, v_load(row_gradient + j * LANES)));
        }
    }
}

/* Adds the deltas of the unlisted samples to the mode's row. Their sum is bias_gradient minus
 * all the gradient rows so far. */
INLINE void add_mode_gradient_block(const column_parameters column, int64_t mode_index,
                                    real *gradient, const real *bias_gradient, int64_t unit,
                                    const int n_vectors) {
    vec remainder[VECTOR_BLOCK];
    FOR_UNROLLED(j, n_vectors) remainder[j] = v_load(ROW_VECTOR(bias_gradient, 0));
    for (int64_t i = 0; i < column.n_table_rows; i++)
        FOR_UNROLLED(j, n_vectors)
            remainder[j] = v_sub(remainder[j], v_load(ROW_VECTOR(gradient, i)));
    FOR_UNROLLED(j, n_vectors)
        v_store(ROW_VECTOR(gradient, mode_index),
                v_add(v_load(ROW_VECTOR(gradient, mode_index)), remainder[j]));
}

/* Writes the gradient of one column's table to `gradient` (n_table_rows + 1, layer width).
 * index_list is a temporary buffer. */
NOINLINE void compute_table_gradient(const workspace *ws, int64_t column_index, int32_t *index_list,
                                     real *gradient, const real *bias_gradient) {
    const smlp_embedding_layout embedding = ws->network->embedding;
    const column_parameters column =
        get_column_parameters(ws->network, column_index, ws->parameters);
    memset(gradient, 0, (size_t)((column.n_table_rows + 1) * column.stride) * sizeof(real));
    if (column_index < embedding.n_continuous && column.n_knots) {
        FOR_VECTOR_BLOCKS(column.stride, scatter_deltas_block, ws, column_index, NULL,
                          ws->chunk_size, gradient, true);
    } else if (column_index < embedding.n_dense) {
        FOR_VECTOR_BLOCKS(column.stride, scatter_deltas_block, ws, column_index, NULL,
                          ws->chunk_size, gradient, false);
    } else {
        const int64_t n_listed = list_non_mode_inputs(
            ws->table_offsets + column_index, ws->buffers[0].activations + column_index,
            ws->chunk_size, ws->buffers[0].stride,
            ws->column_limits + 2 * embedding.n_columns + column_index, 0, index_list);
        FOR_VECTOR_BLOCKS(column.stride, scatter_deltas_block, ws, column_index, index_list,
                          n_listed, gradient, column.n_knots > 0);
        FOR_VECTOR_BLOCKS(column.stride, add_mode_gradient_block, column,
                          embedding.columns[column_index].mode_index, gradient, bias_gradient);
    }
}

/* Applies the optimizer step to each column of the partition, and rebuilds the column's table. */
static void update_embedding(const workspace *ws, int partition) {
    const smlp_embedding_layout *embedding = &ws->network->embedding;
    const layer_layout *layout = &ws->layouts[0];
    real *bias_gradient = ws->scratch[partition].gradient_rows;
    real *gradient = bias_gradient + layout->width;
    compute_first_bias_gradient(ws, bias_gradient);
    for (int64_t column_index = partition; column_index < embedding->n_columns;
         column_index += ws->n_partitions) {
        const smlp_embedding_column column = embedding->columns[column_index];
        compute_table_gradient(ws, column_index, ws->scratch[partition].index_list, gradient,
                               bias_gradient);
        FOR_VECTOR_BLOCKS(layout->width, backpropagate_embedding_block,
                          get_column_parameters(ws->network, column_index, ws->parameters),
                          gradient, bias_gradient);
        apply_gradient(&ws->step, &(gradient_block){layout, column.start,
                                                    column.n_knots + column.n_categories + 1, 0,
                                                    layout->width, gradient, NULL, layout->width});
        build_column_table(ws->network, column_index, ws->parameters, ws->embedding_table);
    }
    if (partition == 0) update_first_bias(ws, bias_gradient);
}

static const first_layer_ops embedding_input_ops = {
    .chunk_size_limit = 512,
    .allocate_buffers = allocate_embedding_buffers,
    .forward = forward_embedding,
    .update = update_embedding,
};
