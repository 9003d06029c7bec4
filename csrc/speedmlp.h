/* The interface of the multilayer perceptron kernels. The caller owns every array and guarantees
 * its size. A comment such as (n_rows, n_columns) gives the shape of a row-major array. */
#ifndef SPEEDMLP_H
#define SPEEDMLP_H

#include <stdbool.h>
#include <stdint.h>

typedef enum { SMLP_FLOAT32, SMLP_FLOAT64, SMLP_UINT8, SMLP_UINT16 } smlp_dtype;

typedef enum {
    SMLP_IDENTITY,
    SMLP_RELU,
    SMLP_LOGISTIC,
    SMLP_TANH,
    SMLP_SOFTMAX, /* output layer only */
    SMLP_EXP      /* output layer only */
} smlp_activation;

/* Python passes these values as loss_code. To add a loss, give it the next value here, and a case
 * in kernel/losses.h. */
typedef enum {
    SMLP_LOG_LOSS = 0,
    SMLP_SQUARED_ERROR = 1,
    SMLP_POISSON = 2,
    SMLP_ABSOLUTE_ERROR = 3,
    SMLP_QUANTILE = 4,
    SMLP_LOSS_COUNT /* must be last */
} smlp_loss;

typedef enum {
    SMLP_ADAM,
    SMLP_SGD,
    SMLP_RPROP,
    SMLP_QUICKPROP,
    SMLP_GRADIENT /* writes the gradient to moments[0], and does not change the parameters */
} smlp_solver;

/* Error codes of forward, forward_unpacked and train. */
enum { SMLP_OUT_OF_MEMORY = -1, SMLP_NON_FINITE = -2 };

/* A per-column affine map: scaled = (raw - offset) * factor. */
typedef struct {
    const double *offset, *factor; /* (n_columns), or both NULL for the identity */
} smlp_scaling;

/* A dense row-major matrix or a CSR matrix, which is clipped and then scaled as it is read. For
 * CSR, only scaling.factor is applied: the caller must clip the values and subtract any offset. */
typedef struct {
    const void *values; /* (n_rows, n_columns) if dense, (n_values) if CSR */
    smlp_dtype dtype;
    int64_t n_rows, n_columns, n_values;
    const int64_t *row_offsets;    /* (n_rows + 1), or NULL if dense */
    const int32_t *column_indices; /* (n_values) */
    smlp_scaling scaling;
    const double *lower_bounds, *upper_bounds; /* (n_columns), or both NULL */
} smlp_matrix;

/* How the first layer reads X. It also determines that layer's packed layout. */
typedef enum {
    SMLP_INPUT_DENSE,
    SMLP_INPUT_MOSTLY_ZERO, /* stored densely; the kernels skip the zeros */
    SMLP_INPUT_CSR,
    SMLP_INPUT_EMBEDDING /* see smlp_embedding_layout */
} smlp_input_format;

/* The first-layer rows of one column of X: from row `start`, one for each knot, one for each
 * category, and one for the gate. */
typedef struct {
    int32_t start, n_knots, n_categories;
    int32_t mode_index; /* the most frequent index, relative to `start` */
} smlp_embedding_column;

/* The constants of one first-layer row, in the formulas of smlp_embedding_layout. */
typedef struct {
    float scale, mean, linear_term;
} smlp_basis_function;

/* A first layer that sums one embedding vector for each column of X.
 *
 * X holds fractional indices: k + s selects (1 - s) * table[k] + s * table[k + 1] from the
 * column's embedding table. They are float32, or uint16 in units of 1 / 256.
 *
 * With w[i] for the column's row i of the first layer, and elementwise products, the table is:
 *
 *   gate     = scale[g] * w[g], where g is the gate's row
 *   center   = sum over categories i of mean[i] * w[i]
 *   table[c] = gate * (scale[c] * w[c] - center), for a category c
 *   table[k] = gate * (linear_term[k] * w[0] + sum over knots i <= k of scale[i] * w[i]
 *                      - sum over knots i of mean[i] * w[i] - center), for a knot k
 *
 * The scale and the mean of knot 0 must be 0. */
typedef struct {
    int64_t n_columns;
    int64_t n_continuous; /* columns [n_continuous, n_dense) hold only integer indices */
    int64_t n_dense;      /* columns [n_dense, n_columns) mostly hold their mode_index */
    const smlp_embedding_column *columns; /* (n_columns) */
    /* (layer_sizes[0]), or NULL if the first layer already holds the table and cannot be trained */
    const smlp_basis_function *basis;
} smlp_embedding_layout;

typedef struct {
    int64_t n_layers;           /* the number of weight matrices */
    const int64_t *layer_sizes; /* (n_layers + 1) from the inputs to the outputs */
    smlp_activation hidden_activation, output_activation;
    smlp_input_format input_format;
    smlp_loss loss;
    double loss_parameter;           /* for SMLP_QUANTILE, the quantile */
    smlp_embedding_layout embedding; /* for SMLP_INPUT_EMBEDDING */
} smlp_network;

/* The inputs and results of one pass. Arrays of n_samples are in the order of sample_indices. */
typedef struct {
    smlp_matrix X;
    smlp_matrix y; /* dense; one column of class indices for softmax; all zeros to only predict */
    const double *sample_weight; /* (X.n_rows) or NULL */
    int64_t n_samples;
    const int64_t *sample_indices; /* (n_samples) rows of X and y, or NULL for all rows in order */
    const float *importance_weights; /* (n_samples) or NULL; scales gradients but not losses */

    void *outputs;       /* (n_samples, n_outputs) or NULL; logits if y is given */
    double *losses;      /* (n_samples) multiplied by sample_weight */
    float *errors;       /* (n_samples) the maximum absolute error over the outputs */
    uint8_t *is_correct; /* (n_samples) whether the predicted labels equal y */

    int n_threads;
    bool (*should_stop)(void *context); /* polled every few tens of milliseconds, or NULL */
    void *context;
} smlp_pass;

/* The hyperparameters and the state of the optimizer, for one pass. */
typedef struct {
    smlp_solver solver;
    int64_t batch_size;
    bool even_batches; /* make the batch sizes equal to within 1, instead of a short last batch */
    bool lazy;         /* for CSR input, update only the first-layer rows that a batch uses */
    bool nesterov;
    double initial_rate, final_rate; /* the learning rate is linear between them over the pass */
    int64_t n_warmup_steps;          /* steps over which the learning rate increases from 0 */
    double alpha;                    /* the L2 penalty */
    double momentum, beta_1, beta_2, epsilon, dropout;
    double error_tolerance;    /* a sample with a smaller error contributes no gradient */
    double weight_decay;       /* decoupled: a step multiplies weights by 1 - rate * weight_decay */
    double mean_sample_weight; /* normalizes every batch; 0 to use each batch's own mean */
    uint64_t seed;             /* of the dropout masks */
    /* In float32, a dense layer with at least this many inputs and outputs uses bfloat16 operands
     * in its backward and gradient GEMMs. 0 disables bfloat16. */
    int64_t bfloat16_min_width;
    bool bfloat16_in_forward; /* those layers also use bfloat16 in the forward GEMM */

    int64_t n_steps;            /* incremented by train */
    void *moments[2];           /* packed */
    void *averaged_parameters;  /* packed exponential moving average, or NULL */
    int64_t averaging_interval; /* steps between updates of the average */
    double averaging_weight;    /* of the current parameters in each update */
} smlp_optimizer;

/* Weighted per-column statistics of value - shift. A row of zero weight has no effect, except that
 * a non-finite value in it makes the sums NaN. */
typedef struct {
    double *shift, *sum, *sum_of_squares, *minimum, *maximum; /* (n_columns) */
    double *nonzero_weight; /* (n_columns) the total weight of the rows where value != 0 */
    uint64_t *row_hashes;   /* (n_rows) or NULL; equal rows have equal hashes */
} smlp_column_statistics;

/* The kernels for one instruction set and precision. A packed array holds get_packed_size() values
 * of that precision in the layout of kernel/layout.h. It must be zero-initialized, and is fastest
 * when 64-byte aligned. */
typedef struct {
    int64_t (*get_packed_size)(const smlp_network *network);

    /* Convert one layer from and to scikit-learn's layout: coef (n_inputs, n_outputs) and intercept
     * (n_outputs), which act on raw values. Packed parameters act on scaled values. */
    void (*pack)(const smlp_network *network, int64_t layer, const double *coef,
                 const double *intercept, smlp_scaling input_scaling, smlp_scaling output_scaling,
                 void *packed);
    void (*unpack)(const smlp_network *network, int64_t layer, double *coef, double *intercept,
                   smlp_scaling input_scaling, smlp_scaling output_scaling, const void *packed);

    /* Returns the sum of the squared weights, without the biases. */
    double (*compute_squared_norm)(const smlp_network *network, const void *parameters);

    /* Overwrites the first layer of the packed array `table` with the embedding table. */
    void (*build_embedding_table)(const smlp_network *network, const void *parameters, void *table);

    /* Return the number of samples completed, which is less than n_samples if should_stop returned
     * true, or an error code. */
    int64_t (*forward)(const smlp_network *network, const void *parameters, const smlp_pass *pass);
    int64_t (*train)(const smlp_network *network, void *parameters, const smlp_pass *pass,
                     smlp_optimizer *optimizer);

    /* The remaining kernels are NULL in float32. */

    /* Predicts from scikit-learn's layout, which for a few rows is faster than packing. `outputs`
     * is (X->n_rows, n_outputs). Returns X->n_rows or an error code. */
    int64_t (*forward_unpacked)(const smlp_network *network, const double *const *coefs,
                                const double *const *intercepts, const smlp_matrix *X,
                                double *outputs);

    /* Adds the rows of X to `statistics`. sample_weight is (X->n_rows) or NULL. Returns false if
     * out of memory. */
    bool (*accumulate_statistics)(const smlp_matrix *X, const double *sample_weight,
                                  const smlp_column_statistics *statistics);

    /* Writes the fractional index of values[i] among the strictly increasing knots to
     * fractional_indices[i * stride]. Knot k maps to k. The map is linear between knots and
     * constant outside them, and NaN maps to missing_index. */
    void (*compute_fractional_indices)(const double *values, int64_t n_values, const double *knots,
                                       int64_t n_knots, double missing_index,
                                       float *fractional_indices, int64_t stride);
} smlp_kernels;

typedef struct {
    const char *name;
    const smlp_kernels *kernels[2]; /* indexed by SMLP_FLOAT32 or SMLP_FLOAT64 */
    bool is_bfloat16_faster;        /* than float32, on this CPU */
} smlp_isa;

/* Returns an instruction set that this CPU supports: the fastest for rank 0, and NULL if `rank` is
 * past the last. */
const smlp_isa *smlp_get_available_isa(int rank);

#endif
