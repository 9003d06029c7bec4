/* The optimizers' update rules, applied to each block of the gradient while it is in the cache.
 *
 * Each compute_*_update function takes one vector of the gradient, updates the optimizer state
 * at its pointer arguments, and returns the change to add to the parameters. */

/* The constants of one optimizer step. The gradient of a weight is
 * scale * (the sum over the batch) + penalty * weight. */
typedef struct {
    smlp_solver solver;
    bool nesterov;
    bool is_batch_incomplete; /* more chunks follow, so only add to gradient_accumulator */
    real learning_rate, scale, penalty;
    real decay; /* learning_rate * weight_decay */
    real momentum, epsilon;
    real beta_1, beta_2, one_minus_beta_1, one_minus_beta_2;
    real *parameters, *first_moment, *second_moment; /* packed */
    real *gradient_accumulator; /* packed sum over the batch's earlier chunks, or NULL */
} optimizer_step;

/* Adam (Kingma and Ba, 2015). The learning rate includes the bias correction. */
INLINE vec compute_adam_update(const optimizer_step *step, vec gradient, real *first_moment,
                               real *second_moment) {
    vec m = v_fma(v_broadcast(step->beta_1), v_load(first_moment),
                  v_mul(v_broadcast(step->one_minus_beta_1), gradient));
    vec v = v_fma(v_broadcast(step->beta_2), v_load(second_moment),
                  v_mul(v_broadcast(step->one_minus_beta_2), v_mul(gradient, gradient)));
    v_store(first_moment, m);
    v_store(second_moment, v);
    return v_div(v_mul(v_broadcast(-step->learning_rate), m),
                 v_add(v_sqrt(v), v_broadcast(step->epsilon)));
}

/* SGD with classical or Nesterov momentum. */
INLINE vec compute_sgd_update(const optimizer_step *step, vec gradient, real *velocity) {
    vec descent = v_mul(v_broadcast(-step->learning_rate), gradient);
    vec v = v_fma(v_broadcast(step->momentum), v_load(velocity), descent);
    v_store(velocity, v);
    return step->nesterov ? v_fma(v_broadcast(step->momentum), v, descent) : v;
}

/* iRprop- (Riedmiller and Braun, 1993; Igel and Huesken, 2000). The step size grows while the
 * gradient keeps its sign. When the sign changes, the size halves and one update is skipped.
 * Sizes are in units of the learning rate, and 0 means that there has been no step. */
INLINE vec compute_rprop_update(const optimizer_step *step, vec gradient, real *last_sign,
                                real *last_step_size) {
    const vec zero = v_zero(), one = v_broadcast(1);
    vec sign = v_sign(gradient), sign_product = v_mul(sign, v_load(last_sign));
    vec growth = v_select_less(sign_product, zero, v_from_double(0.5),
                               v_select_less(zero, sign_product, v_from_double(1.2), one));
    vec step_size = v_select_less(zero, v_load(last_step_size), v_load(last_step_size), one);
    step_size = v_clamp(v_mul(step_size, growth), 1e-4, 10);
    sign = v_select_less(sign_product, zero, zero, sign);
    v_store(last_sign, sign);
    v_store(last_step_size, step_size);
    return v_mul(v_mul(v_broadcast(-step->learning_rate), step_size), sign);
}

/* Quickprop (Fahlman, 1988). Steps to the minimum of the parabola fitted to the last two
 * gradients, by at most 1.75 times the last change, and adds gradient descent unless the minimum
 * was overshot. Unlike in the paper, the change is clamped to the learning rate: otherwise
 * weights with a constant gradient grow exponentially. */
INLINE vec compute_quickprop_update(const optimizer_step *step, vec gradient, real *last_gradient,
                                    real *last_change) {
    const double max_growth = 1.75;
    vec previous_change = v_load(last_change);
    vec gradient_decrease = v_sub(v_load(last_gradient), gradient);
    vec negative_curvature = v_mul(gradient_decrease, v_sign(previous_change));
    vec ratio = v_select_less(negative_curvature, v_zero(), v_div(gradient, gradient_decrease),
                              v_from_double(max_growth));
    vec descent =
        v_select_less(v_zero(), v_mul(gradient, v_sign(previous_change)), v_zero(), gradient);
    vec change = v_fma(v_clamp(ratio, -1, max_growth), previous_change,
                       v_mul(v_broadcast(-step->learning_rate), descent));
    change = v_clamp(change, -step->learning_rate, step->learning_rate);
    v_store(last_gradient, gradient);
    v_store(last_change, change);
    return change;
}

/* A block of one layer's gradient, summed over the chunk. Element (i, j) is sums[i * stride + j],
 * multiplied by row_factors[i] unless row_factors is NULL. */
typedef struct {
    const layer_layout *layout;
    int64_t first_row, n_rows, first_column, width; /* the block's range in the stored layer */
    const real *sums, *row_factors;
    int64_t stride;
} gradient_block;

/* Implements apply_gradient. `solver` and is_outer_product are constants in the common cases. */
INLINE void apply_gradient_specialized(smlp_solver solver, bool is_outer_product,
                                       const optimizer_step *step_pointer,
                                       const gradient_block *block_pointer) {
    /* Local copies cannot alias the stores, so they stay in registers. */
    const optimizer_step step = *step_pointer;
    const gradient_block block = *block_pointer;
    const int64_t n_penalized_rows = get_bias_row(block.layout) - block.first_row;
    for (int64_t j = 0; j < block.width; j += LANES) {
        const column_location location = locate_column(block.layout, block.first_column + j);
        const vec scale = v_mask_first_lanes(block.layout->n_columns - block.first_column - j,
                                             v_broadcast(step.scale));
        const vec penalty =
            v_mask_weights(block.layout, block.first_column + j, v_broadcast(step.penalty));
        const vec decay =
            v_mask_weights(block.layout, block.first_column + j, v_broadcast(-step.decay));
        int64_t offset = location.start + block.first_row * location.stride;
        for (int64_t i = 0; i < block.n_rows; i++, offset += location.stride) {
            vec gradient = v_load(block.sums + i * block.stride + j);
            vec parameter = v_load(step.parameters + offset);
            vec change;
            if (is_outer_product) {
                gradient = v_mul(gradient, v_broadcast(block.row_factors[i]));
            } else if (step.gradient_accumulator) {
                gradient = v_add(gradient, v_load(step.gradient_accumulator + offset));
                v_store(step.gradient_accumulator + offset,
                        step.is_batch_incomplete ? gradient : v_zero());
                if (step.is_batch_incomplete) continue;
            }
            gradient = v_mul(scale, gradient);
            if (i < n_penalized_rows) {
                gradient = v_fma(penalty, parameter, gradient);
                parameter = v_fma(decay, parameter, parameter);
            }
            switch (solver) {
            case SMLP_ADAM:
                change = compute_adam_update(&step, gradient, step.first_moment + offset,
                                             step.second_moment + offset);
                break;
            case SMLP_SGD:
                change = compute_sgd_update(&step, gradient, step.first_moment + offset);
                break;
            case SMLP_RPROP:
                change = compute_rprop_update(&step, gradient, step.first_moment + offset,
                                              step.second_moment + offset);
                break;
            case SMLP_QUICKPROP:
                change = compute_quickprop_update(&step, gradient, step.first_moment + offset,
                                                  step.second_moment + offset);
                break;
            default: v_store(step.first_moment + offset, gradient); continue;
            }
            v_store(step.parameters + offset, v_add(parameter, change));
        }
    }
}

/* Applies the optimizer step to one block of parameters, or accumulates the gradient if the
 * batch is incomplete. The common solvers get specialized loops. */
NOINLINE void apply_gradient(const optimizer_step *step, const gradient_block *block) {
    if (block->row_factors) {
        if (step->solver == SMLP_SGD) apply_gradient_specialized(SMLP_SGD, true, step, block);
        else apply_gradient_specialized(step->solver, true, step, block);
    } else {
        if (step->solver == SMLP_ADAM) apply_gradient_specialized(SMLP_ADAM, false, step, block);
        else apply_gradient_specialized(step->solver, false, step, block);
    }
}

/* Prefetches the parameters and the moments at indices [start, start + n). */
INLINE void prefetch_optimizer_state(const optimizer_step *step, int64_t start, int64_t n) {
    for (int64_t offset = start; offset < start + n; offset += CACHE_LINE_BYTES / sizeof(real)) {
        PREFETCH(step->parameters + offset);
        PREFETCH(step->first_moment + offset);
        PREFETCH(step->second_moment + offset);
    }
}
