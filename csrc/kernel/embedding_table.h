/* The embedding table as a function of the first layer's parameters, and its gradient.
 * smlp_embedding_layout gives the formulas. */

/* One column's rows of the first layer: knots, categories, and then the gate at n_table_rows. */
typedef struct {
    const smlp_basis_function *basis; /* (n_table_rows + 1) */
    const real *weights;              /* (n_table_rows + 1, stride) */
    int64_t n_knots, n_table_rows, stride;
} column_parameters;

INLINE column_parameters get_column_parameters(const smlp_network *network, int64_t column_index,
                                               const real *parameters) {
    const smlp_embedding_column column = network->embedding.columns[column_index];
    const int64_t stride = ROUND_UP(network->layer_sizes[1], LANES);
    return (column_parameters){network->embedding.basis + column.start,
                               parameters + column.start * stride, column.n_knots,
                               column.n_knots + column.n_categories, stride};
}

/* The address of vector j of the block at `unit`, in a row of an array with the layout of
 * column.weights. It uses `column`, `unit` and `j` from the enclosing scope. */
#define ROW_VECTOR(array, row) ((array) + (row) * column.stride + unit + j * LANES)

/* Writes one vector block of a column's table (n_table_rows, stride). */
INLINE void build_embedding_block(const column_parameters column, real *table, int64_t unit,
                                  const int n_vectors) {
    vec sums[VECTOR_BLOCK], linear_weights[VECTOR_BLOCK], gates[VECTOR_BLOCK];
    FOR_UNROLLED(j, n_vectors) {
        sums[j] = v_zero();
        linear_weights[j] = v_load(ROW_VECTOR(column.weights, 0));
        gates[j] = v_mul(v_broadcast(column.basis[column.n_table_rows].scale),
                         v_load(ROW_VECTOR(column.weights, column.n_table_rows)));
    }
    for (int64_t i = column.n_knots; i < column.n_table_rows; i++)
        FOR_UNROLLED(j, n_vectors)
            sums[j] = v_fma(v_broadcast(-column.basis[i].mean),
                            v_load(ROW_VECTOR(column.weights, i)), sums[j]);
    for (int64_t i = column.n_knots; i < column.n_table_rows; i++)
        FOR_UNROLLED(j, n_vectors) {
            const vec category = v_fma(v_broadcast(column.basis[i].scale),
                                       v_load(ROW_VECTOR(column.weights, i)), sums[j]);
            v_store(ROW_VECTOR(table, i), v_mul(gates[j], category));
        }
    for (int64_t i = 1; i < column.n_knots; i++)
        FOR_UNROLLED(j, n_vectors)
            sums[j] = v_fma(v_broadcast(-column.basis[i].mean),
                            v_load(ROW_VECTOR(column.weights, i)), sums[j]);
    for (int64_t i = 0; i < column.n_knots; i++)
        FOR_UNROLLED(j, n_vectors) {
            sums[j] = v_fma(v_broadcast(column.basis[i].scale),
                            v_load(ROW_VECTOR(column.weights, i)), sums[j]);
            const vec knot =
                v_fma(v_broadcast(column.basis[i].linear_term), linear_weights[j], sums[j]);
            v_store(ROW_VECTOR(table, i), v_mul(gates[j], knot));
        }
}

/* Writes one column's rows of `table`, which has the layout of the first layer. */
NOINLINE void build_column_table(const smlp_network *network, int64_t column_index,
                                 const real *parameters, real *table) {
    const column_parameters column = get_column_parameters(network, column_index, parameters);
    FOR_VECTOR_BLOCKS(column.stride, build_embedding_block, column,
                      table + (column.weights - parameters));
}

static void build_embedding_table(const smlp_network *network, const void *parameters,
                                  void *table) {
    for (int64_t j = 0; j < network->embedding.n_columns; j++)
        build_column_table(network, j, parameters, table);
}

/* Converts one vector block of `gradient` (n_table_rows + 1, stride), in place, from the
 * gradient of a column's table to that of its weights. bias_gradient (stride) equals the sum of
 * the table's gradient rows. */
INLINE void backpropagate_embedding_block(const column_parameters column, real *gradient,
                                          const real *bias_gradient, int64_t unit,
                                          const int n_vectors) {
    const vec gate_scale = v_broadcast(column.basis[column.n_table_rows].scale);
    vec gates[VECTOR_BLOCK], gate_gradient[VECTOR_BLOCK], knot_gradient_sum[VECTOR_BLOCK],
        suffix_sum[VECTOR_BLOCK], linear_gradient[VECTOR_BLOCK];
    FOR_UNROLLED(j, n_vectors) {
        gates[j] = v_mul(gate_scale, v_load(ROW_VECTOR(column.weights, column.n_table_rows)));
        gate_gradient[j] = suffix_sum[j] = linear_gradient[j] = v_zero();
        knot_gradient_sum[j] = v_load(ROW_VECTOR(bias_gradient, 0));
    }
/* Adds row i's term to the gate's gradient, and stores the row's gradient. */
#define BACKPROPAGATE_GATE(i, ungated_gradient)                                                    \
    gate_gradient[j] =                                                                             \
        v_fma(ungated_gradient, v_load(ROW_VECTOR(column.weights, i)), gate_gradient[j]);          \
    v_store(ROW_VECTOR(gradient, i), v_mul(gates[j], ungated_gradient))

    for (int64_t i = column.n_knots; i < column.n_table_rows; i++)
        FOR_UNROLLED(j, n_vectors) {
            const vec row_gradient = v_load(ROW_VECTOR(gradient, i));
            const vec centering_term =
                v_mul(v_broadcast(-column.basis[i].mean), v_load(ROW_VECTOR(bias_gradient, 0)));
            const vec ungated_gradient =
                v_fma(v_broadcast(column.basis[i].scale), row_gradient, centering_term);
            knot_gradient_sum[j] = v_sub(knot_gradient_sum[j], row_gradient);
            BACKPROPAGATE_GATE(i, ungated_gradient);
        }
    for (int64_t i = column.n_knots - 1; i >= 0; i--)
        FOR_UNROLLED(j, n_vectors) {
            const vec row_gradient = v_load(ROW_VECTOR(gradient, i));
            const vec centering_term =
                v_mul(v_broadcast(-column.basis[i].mean), knot_gradient_sum[j]);
            suffix_sum[j] = v_add(suffix_sum[j], row_gradient);
            linear_gradient[j] =
                v_fma(v_broadcast(column.basis[i].linear_term), row_gradient, linear_gradient[j]);
            const vec ungated_gradient =
                i ? v_fma(v_broadcast(column.basis[i].scale), suffix_sum[j], centering_term)
                  : linear_gradient[j];
            BACKPROPAGATE_GATE(i, ungated_gradient);
        }
    FOR_UNROLLED(j, n_vectors)
        v_store(ROW_VECTOR(gradient, column.n_table_rows), v_mul(gate_scale, gate_gradient[j]));
#undef BACKPROPAGATE_GATE
}
