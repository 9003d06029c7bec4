/* Loss functions and their gradients, with one sample per lane.
 *
 * Output o of the samples is the vector at logits + o * PANEL_WIDTH, and `targets` has the same
 * layout. Each loss overwrites the logits with its gradient with respect to them. */

typedef struct {
    vec loss;
    vec error;      /* the maximum absolute error over the outputs */
    vec is_correct; /* 1 if the predicted labels are correct, otherwise 0 */
} loss_result;

/* Overwrites the logits with probabilities. Sets *max_logit, and returns the sum of
 * exp(logit - *max_logit). */
INLINE vec apply_softmax(real *logits, int64_t n_outputs, vec *max_logit) {
    vec maximum = v_load(logits), sum = v_zero();
    for (int64_t o = 1; o < n_outputs; o++)
        maximum = v_max(maximum, v_load(logits + o * PANEL_WIDTH));
    for (int64_t o = 0; o < n_outputs; o++) {
        vec exponential = v_exp(v_sub(v_load(logits + o * PANEL_WIDTH), maximum));
        v_store(logits + o * PANEL_WIDTH, exponential);
        sum = v_add(sum, exponential);
    }
    vec inverse_sum = v_div(v_broadcast(1), sum);
    for (int64_t o = 0; o < n_outputs; o++)
        v_store(logits + o * PANEL_WIDTH, v_mul(v_load(logits + o * PANEL_WIDTH), inverse_sum));
    *max_logit = maximum;
    return sum;
}

/* Overwrites the logits of up to PANEL_WIDTH samples with the network's outputs. */
static void apply_output_activation(smlp_activation activation, real *logits, int64_t n_outputs,
                                    int64_t n_samples) {
    vec max_logit;
    if (activation != SMLP_SOFTMAX)
        apply_activation(activation, logits, PANEL_WIDTH, n_outputs, n_samples);
    else
        for (int64_t i = 0; i < n_samples; i += LANES)
            apply_softmax(logits + i, n_outputs, &max_logit);
}

/* Computes the squared error or the log loss of softmax outputs. `labels` (LANES) holds class
 * indices; one that is out of range is read as 0. */
static loss_result compute_softmax_loss(smlp_loss loss, real *logits, int64_t n_outputs,
                                        const real *labels) {
    int64_t true_offsets[LANES];
    real true_logits[LANES], true_probabilities[LANES];
    for (int i = 0; i < LANES; i++) {
        bool is_valid_label = labels[i] >= 0 && labels[i] < (real)n_outputs;
        true_offsets[i] = (is_valid_label ? (int64_t)labels[i] : 0) * PANEL_WIDTH + i;
        true_logits[i] = logits[true_offsets[i]];
    }
    vec maximum, sum = apply_softmax(logits, n_outputs, &maximum);
    vec margin = v_sub(maximum, v_load(true_logits));
    loss_result result = {.loss = v_add(v_log(sum), margin),
                          .is_correct = v_select_less(v_zero(), margin, v_zero(), v_broadcast(1))};
    for (int i = 0; i < LANES; i++) true_probabilities[i] = logits[true_offsets[i]];
    vec p_true = v_load(true_probabilities);
    result.error = v_sub(v_broadcast(1), p_true);

    if (loss == SMLP_SQUARED_ERROR) {
        /* With a one-hot target t, the gradient is p * (p - t - mean), where mean is the sum of
         * p * (p - t). */
        vec sum_of_squares = v_zero();
        for (int64_t o = 0; o < n_outputs; o++)
            sum_of_squares = v_fma(v_load(logits + o * PANEL_WIDTH),
                                   v_load(logits + o * PANEL_WIDTH), sum_of_squares);
        vec mean = v_sub(sum_of_squares, p_true);
        result.loss = v_mul(v_from_double(0.5), v_add(mean, result.error));
        for (int64_t o = 0; o < n_outputs; o++) {
            vec p = v_load(logits + o * PANEL_WIDTH);
            v_store(logits + o * PANEL_WIDTH, v_mul(p, v_sub(p, mean)));
        }
    }
    for (int i = 0; i < LANES; i++)
        logits[true_offsets[i]] -= loss == SMLP_SQUARED_ERROR ? true_probabilities[i] : 1;
    return result;
}

/* Computes a loss that is a sum of one term per output. In each case, `gradient` is
 * output - target unless the case sets it. */
static loss_result compute_elementwise_loss(const smlp_network *network, real *logits,
                                            int64_t n_outputs, const real *targets) {
    const vec zero = v_zero(), half = v_from_double(0.5), one = v_broadcast(1);
    loss_result result = {zero, zero, zero};
    for (int64_t o = 0; o < n_outputs; o++) {
        vec logit = v_load(logits + o * PANEL_WIDTH), target = v_load(targets + o * PANEL_WIDTH);
        vec output = v_activate(network->output_activation, logit);
        vec residual = v_sub(output, target), gradient = residual, loss;
        switch (network->loss) {
        case SMLP_LOG_LOSS: {
            /* The more probable label has probability 1 / (1 + exp(-|logit|)). */
            vec log_normalizer = v_negate(v_log(v_max(output, v_sub(one, output))));
            loss = v_add(log_normalizer, v_sub(v_max(zero, logit), v_mul(target, logit)));
            break;
        }
        case SMLP_SQUARED_ERROR:
            loss = v_mul(half, v_mul(residual, residual));
            gradient = v_multiply_by_derivative(network->output_activation, residual, output);
            break;
        case SMLP_POISSON:
            loss =
                v_fma(target, v_sub(v_log(v_max(v_broadcast(REAL_MIN), target)), logit), residual);
            break;
        case SMLP_ABSOLUTE_ERROR:
            loss = v_abs(residual);
            gradient = v_sign(residual);
            break;
        case SMLP_QUANTILE:
        default:
            gradient = v_select_less(residual, zero, v_from_double(-network->loss_parameter),
                                     v_from_double(1 - network->loss_parameter));
            loss = v_mul(gradient, residual);
        }
        v_store(logits + o * PANEL_WIDTH, gradient);
        result.loss = v_add(result.loss, loss);
        result.error = v_max(result.error, v_abs(residual));
    }
    /* 0 * loss restores a NaN that v_max dropped. */
    result.error = v_fma(result.loss, zero, result.error);
    result.is_correct = v_select_less(result.error, half, one, zero);
    return result;
}
