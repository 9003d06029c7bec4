/* The first layer for CSR input. Its cost is proportional to the chunk's number of stored
 * values. */

/* Sparse products are limited by loads, so they accumulate more vectors at once than a GEMM
 * tile. */
enum { SPARSE_VECTORS = 8, SPARSE_BLOCK_WIDTH = SPARSE_VECTORS * LANES };

/* An unrolled loop over the vectors of one block that are within `width`. */
#define FOR_VECTORS(j, width)                                                                      \
    FOR_UNROLLED(j, SPARSE_VECTORS)                                                                \
        if (j * LANES < (width))

static void allocate_sparse_buffers(workspace *ws, memory_arena *arena) {
    const int64_t n_features = ws->optimizer ? ws->network->layer_sizes[0] : 0;
    ws->column_heads = arena_allocate(arena, n_features, sizeof(int32_t));
    for (int partition = 0; partition < ws->n_partitions; partition++) {
        int32_t *index_list = arena_allocate(arena, n_features + 1, sizeof(int32_t));
        real *gradient_rows =
            arena_allocate(arena, get_row_stride(ws->network->layer_sizes[1]), sizeof(real));
        if (arena->memory) {
            ws->scratch[partition].index_list = index_list;
            ws->scratch[partition].gradient_rows = gradient_rows;
        }
    }
}

static void forward_sparse(const workspace *ws, thread_scratch *scratch, int64_t first_row,
                           int64_t n_rows) {
    (void)scratch;
    const layer_buffers *out = &ws->buffers[1];
    const smlp_matrix X = ws->pass->X;
    const int64_t stride = ws->layouts[0].width;
    for (int64_t i = first_row; i < first_row + n_rows; i++) {
        const index_range row_range =
            get_csr_row_range(&X, get_sample_index(ws, ws->chunk_start + i));
        if (i + 1 < first_row + n_rows)
            prefetch_csr_row(&X, get_sample_index(ws, ws->chunk_start + i + 1));
        for (int64_t column = 0; column < stride; column += SPARSE_BLOCK_WIDTH) {
            const real *parameters = ws->parameters + column;
            const int64_t width = stride - column;
            vec sums[SPARSE_VECTORS] = {0};
            FOR_VECTORS(j, width) sums[j] = v_load(parameters + X.n_columns * stride + j * LANES);
            for (int64_t index = row_range.begin; index < row_range.end; index++) {
                int64_t feature = get_csr_column(&X, index);
                vec x = v_broadcast(get_csr_value(&X, index, feature));
                FOR_VECTORS(j, width)
                    sums[j] = v_fma(x, v_load(parameters + feature * stride + j * LANES), sums[j]);
            }
            real *result = out->activations + i * out->stride + column;
            FOR_VECTORS(j, width) v_store(result + j * LANES, sums[j]);
        }
    }
    apply_activation(get_activation(ws, 0), out->activations + first_row * out->stride, out->stride,
                     n_rows, stride);
}

/* Grows each partition's `entries` to hold the chunk's stored values. Returns false if out of
 * memory. */
static bool reserve_entries(workspace *ws) {
    int64_t n_entries = 1;
    for (int64_t i = 0; i < ws->chunk_size; i++) {
        index_range row_range =
            get_csr_row_range(&ws->pass->X, get_sample_index(ws, ws->chunk_start + i));
        n_entries += row_range.end - row_range.begin;
    }
    if (n_entries <= ws->entry_capacity) return true;
    if (n_entries > INT32_MAX / 2) return false;
    ws->entry_capacity = n_entries + n_entries / 2;
    for (int partition = 0; partition < ws->n_partitions; partition++) {
        free(ws->scratch[partition].entries);
        ws->scratch[partition].entries = malloc((size_t)ws->entry_capacity * sizeof(sparse_entry));
        if (!ws->scratch[partition].entries) return false;
    }
    return true;
}

/* Returns the partition that updates a feature. Blocks of 16 features are assigned by a hash,
 * because frequent features tend to be adjacent. */
INLINE int get_feature_partition(int64_t feature, int n_partitions) {
    return (int)((uint64_t)((uint32_t)(feature / 16) * 0x9E3779B9u) * (uint64_t)n_partitions >> 32);
}

/* Links the chunk's stored values into one list per feature, for the features of this partition.
 * Writes the nonempty features to its index_list, and returns their number. */
static int64_t build_column_lists(const workspace *ws, int partition) {
    const smlp_matrix X = ws->pass->X;
    const int n_partitions = ws->n_partitions;
    sparse_entry *entries = ws->scratch[partition].entries;
    int32_t *used_features = ws->scratch[partition].index_list, *heads = ws->column_heads;
    int32_t n_entries = 1, n_used_features = 0;
    for (int32_t i = 0; i < ws->chunk_size; i++) {
        index_range row_range = get_csr_row_range(&X, get_sample_index(ws, ws->chunk_start + i));
        row_range.end = MIN(row_range.end, row_range.begin + ws->entry_capacity - n_entries);
        /* Both conditions below are unpredictable, so they increment a counter instead of
         * branching. */
        const int32_t first_entry = n_entries;
        for (int64_t index = row_range.begin; index < row_range.end; index++) {
            const int64_t feature = get_csr_column(&X, index);
            entries[n_entries] =
                (sparse_entry){i, (int32_t)feature, get_csr_value(&X, index, feature)};
            n_entries += get_feature_partition(feature, n_partitions) == partition;
        }
        for (int32_t entry = first_entry; entry < n_entries; entry++) {
            const int32_t feature = entries[entry].next; /* stored there by the loop above */
            used_features[n_used_features] = feature;
            n_used_features += !heads[feature];
            entries[entry].next = heads[feature];
            heads[feature] = entry;
        }
    }
    return n_used_features;
}

/* Computes the gradient of one feature's row from its list, applies the optimizer step, and
 * clears the list. */
static void update_feature(const workspace *ws, const thread_scratch *scratch, int64_t feature) {
    const layer_layout *layout = &ws->layouts[0];
    const layer_buffers *out = &ws->buffers[1];
    for (int64_t column = 0; column < layout->width; column += SPARSE_BLOCK_WIDTH) {
        const int64_t width = MIN(SPARSE_BLOCK_WIDTH, layout->width - column);
        vec sums[SPARSE_VECTORS] = {0};
        for (int32_t entry = ws->column_heads[feature]; entry;
             entry = scratch->entries[entry].next) {
            const real *delta = out->deltas + scratch->entries[entry].row * out->stride + column;
            vec x = v_broadcast(scratch->entries[entry].value);
            FOR_VECTORS(j, width) sums[j] = v_fma(x, v_load(delta + j * LANES), sums[j]);
        }
        real block[SPARSE_BLOCK_WIDTH];
        FOR_VECTORS(j, width) v_store(block + j * LANES, sums[j]);
        apply_gradient(&ws->step,
                       &(gradient_block){layout, feature, 1, column, width, block, NULL, 0});
    }
    ws->column_heads[feature] = 0;
}

static void update_sparse(const workspace *ws, int partition) {
    enum { PREFETCH_DISTANCE = 4 };
    const thread_scratch *scratch = &ws->scratch[partition];
    const layer_layout *layout = &ws->layouts[0];
    const int64_t n_used_features = build_column_lists(ws, partition);
    /* The last chunk of a multi-chunk batch updates every feature, because it does not know
     * which ones the earlier chunks used. */
    if (ws->step.is_batch_incomplete || (ws->optimizer->lazy && !ws->gradient_accumulator)) {
        for (int64_t i = 0; i < n_used_features; i++) {
            int64_t prefetch_offset =
                scratch->index_list[MIN(i + PREFETCH_DISTANCE, n_used_features - 1)] *
                layout->width;
            prefetch_optimizer_state(&ws->step, prefetch_offset, layout->width);
            update_feature(ws, scratch, scratch->index_list[i]);
        }
    } else {
        for (int64_t feature = 0; feature < layout->n_inputs; feature++)
            if (get_feature_partition(feature, ws->n_partitions) == partition)
                update_feature(ws, scratch, feature);
    }
    if (partition == 0) {
        compute_first_bias_gradient(ws, scratch->gradient_rows);
        update_first_bias(ws, scratch->gradient_rows);
    }
}

static const first_layer_ops sparse_input_ops = {
    .chunk_size_limit = 16384, /* lazy updates require the batch to be one chunk */
    .allocate_buffers = allocate_sparse_buffers,
    .forward = forward_sparse,
    .prepare_update = reserve_entries,
    .update = update_sparse,
};
