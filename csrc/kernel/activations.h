/* Activation functions, their derivatives, and dropout masks.
 *
 * The block functions work in place on (n_rows, width) values, in rows that are `stride` apart
 * and padded to whole vectors. */

INLINE vec v_activate(smlp_activation activation, vec z) {
    const vec one = v_broadcast(1);
    switch (activation) {
    case SMLP_RELU: return v_max(v_zero(), z);
    case SMLP_LOGISTIC: return v_div(one, v_add(one, v_exp(v_negate(z))));
    case SMLP_TANH: return v_sub(one, v_div(v_broadcast(2), v_add(one, v_exp(v_add(z, z)))));
    case SMLP_EXP: return v_exp(z);
    default: return z;
    }
}

/* Returns delta * f'(z), given the activation a = f(z). */
INLINE vec v_multiply_by_derivative(smlp_activation activation, vec delta, vec a) {
    switch (activation) {
    case SMLP_RELU: return v_select_less(v_zero(), a, delta, v_zero());
    case SMLP_LOGISTIC: return v_mul(delta, v_mul(a, v_sub(v_broadcast(1), a)));
    case SMLP_TANH: return v_mul(delta, v_fma(a, v_negate(a), v_broadcast(1)));
    default: return delta;
    }
}

NOINLINE void apply_activation(smlp_activation activation, real *z, int64_t stride, int64_t n_rows,
                               int64_t width) {
    for (int64_t i = 0; i < n_rows; i++, z += stride)
        for (int64_t j = 0; j < width; j += LANES)
            v_store(z + j, v_activate(activation, v_load(z + j)));
}

/* Multiplies a block of deltas by f'(z), given the activations a = f(z). */
NOINLINE void multiply_by_derivative(smlp_activation activation, real *delta, const real *a,
                                     int64_t stride, int64_t n_rows, int64_t width) {
    for (int64_t i = 0; i < n_rows; i++, delta += stride, a += stride)
        for (int64_t j = 0; j < width; j += LANES)
            v_store(delta + j,
                    v_multiply_by_derivative(activation, v_load(delta + j), v_load(a + j)));
}

/* Fills mask (width) with 0 for a dropped unit and 1 / (1 - dropout) for the others. Each value
 * is a hash of `key` and the unit's index, so it does not depend on the thread. */
static void draw_dropout_mask(real *restrict mask, int64_t width, uint32_t key, double dropout) {
    const uint32_t threshold = (uint32_t)(dropout * 0x1p32);
    const real keep_scale = (real)(1 / (1 - dropout));
    for (int64_t j = 0; j < width; j++) {
        uint32_t bits = key + (uint32_t)j * 0x9E3779B9u;
        bits = (bits ^ (bits >> 16)) * 0x85EBCA6Bu;
        bits = (bits ^ (bits >> 13)) * 0xC2B2AE35u;
        mask[j] = bits < threshold ? 0 : keep_scale;
    }
}
