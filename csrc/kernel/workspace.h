/* The buffers and the state of one pass.
 *
 * Samples are processed in chunks; a chunk is a batch or part of one. In all the kernels, the
 * arguments first_row and n_rows select rows of the current chunk, and `partition` selects one
 * thread's part of the work. */

/* The values of one layer's units, with a row per sample of the chunk. In `activations`, a constant
 * 1 follows the last unit, as the input of the next layer's bias. */
typedef struct {
    int64_t n_units, stride;
    real *activations;  /* (max_chunk_size, stride) */
    real *deltas;       /* likewise, d loss / d pre-activation; NULL in a forward pass */
    real *dropout_mask; /* likewise, or NULL without dropout */
} layer_buffers;

/* A stored value of a CSR chunk, as a node in the linked list of its column. */
typedef struct {
    int32_t row;  /* in the chunk */
    int32_t next; /* an index into thread_scratch.entries; 0 ends the list */
    real value;
} sparse_entry;

/* The private buffers of one partition. */
typedef struct {
    real *transposed_panel;        /* (the largest layer stride, PANEL_WIDTH) a GEMM operand B */
    real *a_bfloat16, *b_bfloat16; /* GEMM operands as bfloat16 pairs */
    real *b_block;                 /* (DEPTH_BLOCK, MAX_BAND_WIDTH) for relu_sparsity.h */
    real *transposed_deltas;       /* (DEPTH_BLOCK, max_chunk_size) for relu_sparsity.h */
    real *logits, *targets;        /* (n_outputs, PANEL_WIDTH) one sample per column */
    real row_weights[PANEL_WIDTH]; /* the factor of each sample's gradient */
    bool has_gradient;             /* whether any error in this batch reached error_tolerance */
    bool has_non_finite_input;

    /* Allocated by the first layer's implementation, if it uses them. */
    sparse_entry *entries;   /* (entry_capacity) */
    int32_t *index_list;     /* nonempty CSR columns, or embedding inputs that are not the mode */
    real *gradient_rows;     /* (some rows, layer width) of the first layer's gradient */
    real *transposed_inputs; /* (LANES, max_chunk_size) columns of the chunk */

    char padding[CACHE_LINE_BYTES]; /* prevents false sharing */
} thread_scratch;

typedef struct workspace workspace;
typedef struct memory_arena memory_arena;

/* The first layer's implementation for one smlp_input_format. */
typedef struct {
    int64_t chunk_size_limit; /* a larger batch is split into several chunks */
    /* Allocates the format's buffers. Called twice: see memory_arena. */
    void (*allocate_buffers)(workspace *ws, memory_arena *arena);
    /* Writes rows of buffers[1].activations. */
    void (*forward)(const workspace *ws, thread_scratch *scratch, int64_t first_row,
                    int64_t n_rows);
    /* Runs on one thread before `update`, unless NULL. Returns false if out of memory. */
    bool (*prepare_update)(workspace *ws);
    /* Computes one partition of the layer's gradient, and applies the optimizer step to it. */
    void (*update)(const workspace *ws, int partition);
} first_layer_ops;

struct workspace {
    const smlp_network *network;
    const first_layer_ops *first_layer;
    const smlp_pass *pass;
    const smlp_optimizer *optimizer; /* NULL in a forward pass */
    const real *parameters;          /* packed */
    layer_layout *layouts;           /* (n_layers) */
    layer_buffers *buffers;          /* (n_layers + 1) layer i maps buffers[i] to buffers[i + 1] */
    thread_scratch *scratch;         /* (n_partitions) */
    int n_partitions;

    /* For SMLP_INPUT_CSR. */
    int32_t *column_heads; /* (n_features) the first sparse_entry of each column, or 0 */
    int64_t entry_capacity;

    /* For SMLP_INPUT_EMBEDDING. */
    real *embedding_table;  /* laid out as the first layer, or NULL if that layer is the table */
    int32_t *table_offsets; /* (max_chunk_size, buffers[0].stride) of each input's table row */
    int32_t *column_limits; /* (3, n_columns) first rows, maximum indices, offsets of the modes */

    /* For SMLP_INPUT_MOSTLY_ZERO. Each feature is centered by one of the two. */
    real *deferred_shifts; /* (n_features) -offset * factor, applied through the bias */
    double *read_offsets;  /* (n_features) subtracted when X is read */

    real *gradient_accumulator; /* packed, or NULL if every batch is one chunk */

    int64_t max_chunk_size;
    int64_t chunk_start, chunk_size; /* the current chunk's range in the samples of the pass */
    optimizer_step step;

    void *memory; /* the allocation that backs the arena */
    smlp_thread_pool *thread_pool;
    uint64_t caller_float_mode;
    double work_since_poll; /* estimated multiply-adds since pass->should_stop was called */
};

/* A bump allocator with cache-line alignment. Allocation code runs twice: first with `memory` NULL,
 * which only adds up the sizes, and then with a zeroed block of that size. */
struct memory_arena {
    char *memory;
    size_t used; /* in bytes */
};

/* Returns NULL if n_items is 0, or if the arena is only adding up sizes. */
static void *arena_allocate(memory_arena *arena, int64_t n_items, size_t item_size) {
    void *pointer = arena->memory && n_items ? arena->memory + arena->used : NULL;
    arena->used += ROUND_UP((size_t)n_items * item_size, CACHE_LINE_BYTES);
    return pointer;
}

/* Returns the stride of a row of n_units values and a constant 1. Long rows take an odd number
 * of cache lines, so that a column maps to all the cache sets. */
static int64_t get_row_stride(int64_t n_units) {
    const int64_t values_per_line = CACHE_LINE_BYTES / sizeof(real);
    const int64_t n_lines = CEIL_DIV(n_units + 1, values_per_line);
    return (n_lines < 4 ? n_lines : n_lines | 1) * values_per_line;
}

INLINE bool uses_bfloat16(const workspace *ws, int64_t layer) {
    const int64_t min_width =
        REAL_BITS == 32 && ws->optimizer ? ws->optimizer->bfloat16_min_width : 0;
    const int64_t *sizes = ws->network->layer_sizes + layer;
    return min_width && MIN(sizes[0], sizes[1]) >= min_width &&
           (layer > 0 || ws->network->input_format == SMLP_INPUT_DENSE);
}

INLINE bool uses_bfloat16_forward(const workspace *ws, int64_t layer) {
    return uses_bfloat16(ws, layer) && ws->optimizer->bfloat16_in_forward;
}

/* Packs A as bfloat16 pairs and switches `args` to bfloat16. Call it once, before the loop over
 * the panels of B. */
static void convert_gemm_to_bfloat16(gemm_args *args, const thread_scratch *scratch) {
    if (args->a_column_stride == 1) {
        const int64_t stride = get_row_stride(CEIL_DIV(args->depth, 2));
        pack_bfloat16_columns(args->a, args->a_row_stride, args->n_rows, args->depth,
                              scratch->a_bfloat16, stride);
        args->a_row_stride = stride;
    } else {
        const int64_t stride = get_row_stride(args->n_rows);
        pack_bfloat16_rows(args->a, args->a_column_stride, args->depth, args->n_rows,
                           scratch->a_bfloat16, stride);
        args->a_column_stride = stride;
    }
    args->a = scratch->a_bfloat16;
    args->b_bfloat16 = scratch->b_bfloat16;
}

static void allocate_buffers(workspace *ws, memory_arena *arena) {
    const smlp_network *network = ws->network;
    const smlp_optimizer *optimizer = ws->optimizer;
    const int64_t n_layers = network->n_layers, n_outputs = network->layer_sizes[n_layers];
    ws->layouts = arena_allocate(arena, n_layers, sizeof(layer_layout));
    ws->buffers = arena_allocate(arena, n_layers + 1, sizeof(layer_buffers));
    ws->scratch = arena_allocate(arena, ws->n_partitions, sizeof(thread_scratch));
    bool has_multiple_chunks =
        optimizer && MIN(optimizer->batch_size, ws->pass->n_samples) > ws->max_chunk_size;
    ws->gradient_accumulator =
        arena_allocate(arena, has_multiple_chunks ? get_packed_size(network) : 0, sizeof(real));

    int64_t max_stride = 0, max_bfloat16_stride = 0;
    for (int64_t i = 0, start = 0; i <= n_layers; i++) {
        layer_buffers buffers = {.n_units = network->layer_sizes[i],
                                 .stride = get_row_stride(network->layer_sizes[i])};
        int64_t n_values = i == 0 ? 0 : ws->max_chunk_size * buffers.stride;
        bool has_dropout = optimizer && optimizer->dropout > 0 && i < n_layers;
        buffers.activations = arena_allocate(arena, n_values, sizeof(real));
        buffers.deltas = arena_allocate(arena, optimizer ? n_values : 0, sizeof(real));
        buffers.dropout_mask = arena_allocate(arena, has_dropout ? n_values : 0, sizeof(real));
        if (i > 0) max_stride = MAX(max_stride, buffers.stride);
        if ((i < n_layers && uses_bfloat16(ws, i)) || (i > 0 && uses_bfloat16(ws, i - 1)))
            max_bfloat16_stride = MAX(max_bfloat16_stride, buffers.stride);
        if (!arena->memory) continue;
        ws->buffers[i] = buffers;
        if (i < n_layers) {
            ws->layouts[i] = make_layout(network, i, start);
            start += ws->layouts[i].size;
        }
    }
    for (int partition = 0; partition < ws->n_partitions; partition++) {
        thread_scratch scratch = {0};
        scratch.transposed_panel = arena_allocate(arena, max_stride * PANEL_WIDTH, sizeof(real));
        if (max_bfloat16_stride) {
            const int64_t forward_size =
                ws->max_chunk_size * get_row_stride(max_bfloat16_stride / 2);
            const int64_t gradient_size =
                CEIL_DIV(ws->max_chunk_size, 2) * get_row_stride(max_bfloat16_stride);
            scratch.a_bfloat16 =
                arena_allocate(arena, MAX(forward_size, gradient_size), sizeof(real));
            scratch.b_bfloat16 = arena_allocate(
                arena, (MAX(max_bfloat16_stride, ws->max_chunk_size) / 2 + 1) * PANEL_WIDTH,
                sizeof(real));
        }
        if (ws->max_chunk_size >= MIN_ZERO_SKIPPING_ROWS && (optimizer || n_layers > 2)) {
            scratch.b_block = arena_allocate(arena, DEPTH_BLOCK * MAX_BAND_WIDTH, sizeof(real));
            scratch.transposed_deltas = arena_allocate(
                arena, optimizer ? DEPTH_BLOCK * get_row_stride(ws->max_chunk_size) : 0,
                sizeof(real));
        }
        scratch.logits = arena_allocate(arena, n_outputs * PANEL_WIDTH, sizeof(real));
        scratch.targets = arena_allocate(arena, ws->pass->y.n_columns * PANEL_WIDTH, sizeof(real));
        if (arena->memory) ws->scratch[partition] = scratch;
    }
    ws->first_layer->allocate_buffers(ws, arena);
}

static void destroy_workspace(workspace *ws) {
    smlp_destroy_thread_pool(ws->thread_pool);
    for (int partition = 0; ws->memory && partition < ws->n_partitions; partition++)
        free(ws->scratch[partition].entries);
    free(ws->memory);
    set_float_mode(ws->caller_float_mode);
}

/* Enables flush-to-zero, allocates the buffers and starts the threads. The caller first sets
 * network, first_layer, pass, optimizer, parameters and max_chunk_size. Returns false if out of
 * memory; destroy_workspace must be called in either case. */
static bool init_workspace(workspace *ws) {
    ws->caller_float_mode = get_float_mode();
    set_float_mode(ws->caller_float_mode | FLUSH_TO_ZERO);
    ws->n_partitions = (int)MAX(1, MIN(ws->pass->n_threads, ws->max_chunk_size));
    memory_arena arena = {0};
    allocate_buffers(ws, &arena);
    ws->memory = calloc(arena.used + CACHE_LINE_BYTES, 1);
    if (!ws->memory) return false;
    arena = (memory_arena){
        (char *)ws->memory + (CACHE_LINE_BYTES - (uintptr_t)ws->memory % CACHE_LINE_BYTES), 0};
    allocate_buffers(ws, &arena);
    ws->thread_pool = smlp_create_thread_pool(ws->n_partitions);
    return ws->thread_pool != NULL;
}

/* Returns the row of X and y for the sample at `position` in the pass. */
INLINE int64_t get_sample_index(const workspace *ws, int64_t position) {
    return ws->pass->sample_indices ? ws->pass->sample_indices[position] : position;
}

/* Returns one partition of [0, n), split evenly at multiples of block_size. */
static index_range get_partition_range(int64_t n, int64_t block_size, int partition,
                                       int n_partitions) {
    if (n_partitions == 1) return (index_range){0, n};
    int64_t n_blocks = CEIL_DIV(n, block_size);
    int64_t begin = CEIL_DIV(n_blocks * partition, n_partitions);
    int64_t end = CEIL_DIV(n_blocks * (partition + 1), n_partitions);
    return (index_range){MIN(n, begin * block_size), MIN(n, end * block_size)};
}
