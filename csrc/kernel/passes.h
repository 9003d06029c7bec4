/* The entry points `forward` and `train`, and their loops over batches and chunks. */

enum { FORWARD_ROWS_PER_THREAD = 192 }; /* a multiple of TILE_ROWS and of PANEL_WIDTH */

static const first_layer_ops *const first_layer_ops_by_format[] = {
    [SMLP_INPUT_DENSE] = &dense_input_ops,
    [SMLP_INPUT_MOSTLY_ZERO] = &mostly_zero_input_ops,
    [SMLP_INPUT_CSR] = &sparse_input_ops,
    [SMLP_INPUT_EMBEDDING] = &embedding_input_ops,
};

/* Phase 1 of a step: runs the forward pass and, in training, the backward pass for one partition
 * of the chunk's rows. */
static void propagate_partition(void *context, int partition) {
    const workspace *ws = context;
    const index_range rows = get_partition_range(ws->chunk_size, 2, partition, ws->n_partitions);
    const int64_t n_rows = rows.end - rows.begin;
    if (!n_rows) return;
    forward_rows(ws, &ws->scratch[partition], rows.begin, n_rows);
    for (int64_t layer = ws->network->n_layers - 1; ws->optimizer && layer > 0; layer--)
        backward_layer(ws, &ws->scratch[partition], layer, rows.begin, n_rows);
}

/* Phase 2 of a step: updates one partition of the parameters from all the chunk's rows. */
static void update_partition(void *context, int partition) {
    const workspace *ws = context;
    for (int64_t layer = ws->network->n_layers - 1; layer > 0; layer--)
        update_layer(ws, layer, partition);
    ws->first_layer->update(ws, partition);
}

/* Returns the length of a packed array, including its padding. */
static int64_t count_packed_values(const workspace *ws) {
    const layer_layout *last = &ws->layouts[ws->network->n_layers - 1];
    return last->start + last->size;
}

/* Updates one partition of the parameters' exponential moving average. */
static void average_partition(void *context, int partition) {
    const workspace *ws = context;
    const index_range range =
        get_partition_range(count_packed_values(ws), LANES, partition, ws->n_partitions);
    const vec averaging_weight = v_from_double(ws->optimizer->averaging_weight);
    real *average = ws->optimizer->averaged_parameters;
    for (int64_t offset = range.begin; offset < range.end; offset += LANES) {
        vec old_average = v_load(average + offset);
        v_store(average + offset,
                v_fma(averaging_weight, v_sub(v_load(ws->parameters + offset), old_average),
                      old_average));
    }
}

/* Returns the approximate cost of the chunk in multiply-adds. With CSR or embedding input, a
 * sample reads only some rows of the first layer. */
static double estimate_chunk_work(const workspace *ws) {
    const smlp_matrix *X = &ws->pass->X;
    const double n_inputs =
        X->row_offsets ? (double)X->n_values / (double)X->n_rows : (double)X->n_columns;
    const double work_per_row = (double)(count_packed_values(ws) - ws->layouts[0].size) +
                                n_inputs * (double)ws->layouts[0].width + 1000;
    const bool updates_all_parameters = ws->optimizer && !(X->row_offsets && ws->optimizer->lazy);
    return work_per_row * (double)ws->chunk_size +
           16 * (updates_all_parameters ? (double)count_packed_values(ws) : work_per_row);
}

/* Calls pass->should_stop about every 10^9 multiply-adds, in the caller's floating-point mode. */
static bool should_stop(workspace *ws) {
    ws->work_since_poll += estimate_chunk_work(ws);
    if (ws->work_since_poll < 1e9 || !ws->pass->should_stop) return false;
    ws->work_since_poll = 0;
    set_float_mode(ws->caller_float_mode);
    bool stop = ws->pass->should_stop(ws->pass->context);
    set_float_mode(ws->caller_float_mode | FLUSH_TO_ZERO);
    return stop;
}

/* Runs the forward pass on each chunk. Returns the number of samples completed, or
 * SMLP_NON_FINITE. */
static int64_t forward_chunks(workspace *ws) {
    while (ws->chunk_start < ws->pass->n_samples && !should_stop(ws)) {
        ws->chunk_size = MIN(ws->max_chunk_size, ws->pass->n_samples - ws->chunk_start);
        if (is_single_sample_pass(ws)) predict_single_sample(ws);
        else smlp_run_parallel(ws->thread_pool, propagate_partition, ws);
        ws->chunk_start += ws->chunk_size;
    }
    for (int partition = 0; partition < ws->n_partitions; partition++)
        if (ws->scratch[partition].has_non_finite_input) return SMLP_NON_FINITE;
    return ws->chunk_start;
}

static int64_t forward(const smlp_network *network, const void *parameters, const smlp_pass *pass) {
    workspace ws = {.network = network, .pass = pass, .parameters = parameters};
    ws.first_layer = first_layer_ops_by_format[network->input_format];
    ws.max_chunk_size =
        MAX(1, MIN(pass->n_samples, (int64_t)FORWARD_ROWS_PER_THREAD * MAX(1, pass->n_threads)));
    int64_t result = init_workspace(&ws) ? forward_chunks(&ws) : SMLP_OUT_OF_MEMORY;
    destroy_workspace(&ws);
    return result;
}

/* Returns a step with the fields that are constant over the pass. set_step_constants sets the
 * rest. */
static optimizer_step make_optimizer_step(const smlp_optimizer *optimizer, real *parameters,
                                          real *gradient_accumulator) {
    return (optimizer_step){.solver = optimizer->solver,
                            .nesterov = optimizer->nesterov,
                            .momentum = (real)optimizer->momentum,
                            .epsilon = (real)MAX(optimizer->epsilon, REAL_MIN),
                            .beta_1 = (real)optimizer->beta_1,
                            .one_minus_beta_1 = (real)(1 - optimizer->beta_1),
                            .beta_2 = (real)optimizer->beta_2,
                            .one_minus_beta_2 = (real)(1 - optimizer->beta_2),
                            .parameters = parameters,
                            .first_moment = optimizer->moments[0],
                            .second_moment = optimizer->moments[1],
                            .gradient_accumulator = gradient_accumulator};
}

/* Returns the divisor of the objective for the batch of samples [begin, end). */
static double compute_batch_weight(const workspace *ws, int64_t begin, int64_t end) {
    if (ws->optimizer->mean_sample_weight)
        return ws->optimizer->mean_sample_weight * (double)(end - begin);
    if (!ws->pass->sample_weight) return (double)(end - begin);
    double total = 0;
    for (int64_t position = begin; position < end; position++)
        total += ws->pass->sample_weight[get_sample_index(ws, position)];
    return total;
}

/* Sets the learning rate and the gradient scales for the batch of samples [begin, end), whose
 * objective is (the sum of sample_weight * loss + alpha / 2 * |W|^2) / batch_weight.
 * bias_correction is Adam's factor of the learning rate. */
static void set_step_constants(workspace *ws, int64_t begin, int64_t end, double batch_weight,
                               double bias_correction) {
    const smlp_optimizer *optimizer = ws->optimizer;
    double progress = (double)(begin + end) / (double)(2 * ws->pass->n_samples);
    double learning_rate =
        optimizer->initial_rate + progress * (optimizer->final_rate - optimizer->initial_rate);
    if (optimizer->n_steps < optimizer->n_warmup_steps)
        learning_rate *= (double)(optimizer->n_steps + 1) / (double)optimizer->n_warmup_steps;
    /* A batch that sample selection has made smaller must not get a relatively stronger penalty. */
    double batch_fraction =
        optimizer->even_batches ? (double)(end - begin) / (double)optimizer->batch_size : 1;
    ws->step.learning_rate = (real)(learning_rate * bias_correction);
    ws->step.decay = (real)(learning_rate * optimizer->weight_decay);
    ws->step.scale =
        (real)((optimizer->mean_sample_weight ? optimizer->mean_sample_weight : 1) / batch_weight);
    ws->step.penalty = (real)(1 / batch_weight * optimizer->alpha * batch_fraction);
}

/* Returns whether any sample of the current batch so far has an error that reaches
 * error_tolerance. If none has, the update is skipped. */
static bool has_gradient(const workspace *ws) {
    for (int partition = 0; partition < ws->n_partitions; partition++)
        if (ws->scratch[partition].has_gradient) return true;
    return false;
}

/* Trains on each batch in turn. Returns the number of samples in completed batches, or an error
 * code. */
static int64_t train_batches(workspace *ws, smlp_optimizer *optimizer) {
    const int64_t n_samples = ws->pass->n_samples;
    const int64_t n_batches = CEIL_DIV(n_samples, optimizer->batch_size);
    const int64_t batch_size =
        optimizer->even_batches ? n_samples / n_batches : optimizer->batch_size;
    const int64_t n_larger_batches = optimizer->even_batches ? n_samples % n_batches : 0;
    const bool is_single_sample = is_single_sample_pass(ws);
    double beta_1_power = pow(optimizer->beta_1, (double)optimizer->n_steps + 1);
    double beta_2_power = pow(optimizer->beta_2, (double)optimizer->n_steps + 1);

    for (int64_t batch = 0; batch < n_batches; batch++) {
        const int64_t begin = ws->chunk_start;
        const int64_t end = MIN(n_samples, begin + batch_size + (batch < n_larger_batches));
        const double batch_weight = compute_batch_weight(ws, begin, end);
        for (int partition = 0; partition < ws->n_partitions; partition++)
            ws->scratch[partition].has_gradient = false;

        for (; ws->chunk_start < end; ws->chunk_start += ws->chunk_size) {
            if (should_stop(ws)) return begin;
            ws->chunk_size = MIN(ws->max_chunk_size, end - ws->chunk_start);
            if (is_single_sample) propagate_single_sample(ws);
            else smlp_run_parallel(ws->thread_pool, propagate_partition, ws);
            if (batch_weight == 0 || !has_gradient(ws)) continue;

            set_step_constants(
                ws, begin, end, batch_weight,
                optimizer->solver == SMLP_ADAM ? sqrt(1 - beta_2_power) / (1 - beta_1_power) : 1);
            ws->step.is_batch_incomplete = ws->chunk_start + ws->chunk_size < end;
            if (ws->first_layer->prepare_update && !ws->first_layer->prepare_update(ws))
                return SMLP_OUT_OF_MEMORY;
            if (is_single_sample) update_from_single_sample(ws);
            else smlp_run_parallel(ws->thread_pool, update_partition, ws);
            if (ws->step.is_batch_incomplete) continue;

            optimizer->n_steps++;
            beta_1_power *= optimizer->beta_1;
            beta_2_power *= optimizer->beta_2;
            if (optimizer->averaged_parameters &&
                optimizer->n_steps % optimizer->averaging_interval == 0)
                smlp_run_parallel(ws->thread_pool, average_partition, ws);
        }
    }
    return n_samples;
}

static int64_t train(const smlp_network *network, void *parameters, const smlp_pass *pass,
                     smlp_optimizer *optimizer) {
    if (!pass->n_samples) return 0;
    workspace ws = {
        .network = network, .pass = pass, .optimizer = optimizer, .parameters = parameters};
    ws.first_layer = first_layer_ops_by_format[network->input_format];
    const int64_t batch_size = MIN(optimizer->batch_size, pass->n_samples);
    ws.max_chunk_size =
        CEIL_DIV(batch_size, CEIL_DIV(batch_size, ws.first_layer->chunk_size_limit));
    int64_t result = SMLP_OUT_OF_MEMORY;
    if (init_workspace(&ws)) {
        ws.step = make_optimizer_step(optimizer, parameters, ws.gradient_accumulator);
        result = train_batches(&ws, optimizer);
    }
    destroy_workspace(&ws);
    return result;
}
