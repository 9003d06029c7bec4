/* Tests of the C core that need no Python, so that they run under emulators and sanitizers. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "float_mode.h"
#include "random.h"
#include "selection.h"
#include "speedmlp.h"

enum { N_ROWS = 83, N_LAYERS = 3, N_INPUTS = 17, N_OUTPUTS = 5, MAX_WIDTH = 67 };
enum { LAYER_CAPACITY = MAX_WIDTH * MAX_WIDTH, PACKED_CAPACITY = 8192 };
static const int64_t layer_sizes[] = {N_INPUTS, MAX_WIDTH, 49, N_OUTPUTS};
static const smlp_scaling no_scaling = {NULL, NULL};

/* Layer i is a (layer_sizes[i] + 1, layer_sizes[i + 1]) matrix; its last row is the bias. */
typedef struct {
    double layers[N_LAYERS][LAYER_CAPACITY];
} unpacked_parameters;

/* Storage for a packed array of either precision. */
typedef union {
    double doubles[PACKED_CAPACITY];
    float floats[PACKED_CAPACITY];
} packed_array;

/* A numeric column with a category for missing values, a categorical column, and a numeric
 * column that mostly holds its mode. */
enum { N_EMBEDDED_COLUMNS = 3 };
static const smlp_embedding_column embedding_columns[N_EMBEDDED_COLUMNS] = {
    {0, 5, 1, 2}, {7, 0, 5, 0}, {13, 3, 0, 1}};
static smlp_basis_function basis[N_INPUTS];
static uint16_t fractional_indices[N_ROWS][N_EMBEDDED_COLUMNS];

static unpacked_parameters initial_parameters;
static double X[N_ROWS * N_INPUTS], csr_values[N_ROWS * N_INPUTS], losses[N_ROWS];
static int64_t csr_row_offsets[N_ROWS + 1];
static int32_t csr_column_indices[N_ROWS * N_INPUTS];
static uint8_t labels[N_ROWS], is_correct[N_ROWS];
static float errors[N_ROWS];
static int n_passed, n_failed;
static char test_context[64];

static void check(bool condition, const char *description) {
    condition ? n_passed++ : n_failed++;
    if (!condition) printf("FAILED: %s: %s\n", test_context, description);
}

static void init_parameters_and_data(void) {
    uint64_t state = 1;
    for (int layer = 0; layer < N_LAYERS; layer++)
        for (int i = 0; i < LAYER_CAPACITY; i++)
            initial_parameters.layers[layer][i] = 0.6 * draw_uniform(&state) - 0.3;
    /* Negative biases make most ReLU units inactive, which exercises relu_sparsity.h. */
    for (int layer = 0; layer < N_LAYERS - 1; layer++)
        for (int64_t j = 0; j < layer_sizes[layer + 1]; j++)
            initial_parameters.layers[layer][layer_sizes[layer] * layer_sizes[layer + 1] + j] -=
                0.3;
    for (int64_t row = 0, n_stored = 0; row < N_ROWS; row++) {
        for (int32_t j = 0; j < N_INPUTS; j++) {
            if (draw_uniform(&state) < 0.5) continue;
            X[row * N_INPUTS + j] = csr_values[n_stored] = 4 * draw_uniform(&state) - 2;
            csr_column_indices[n_stored++] = j;
        }
        csr_row_offsets[row + 1] = n_stored;
        labels[row] = (uint8_t)(row % N_OUTPUTS);
    }
}

static void init_embedding(void) {
    uint64_t state = 2;
    for (int i = 0; i < N_INPUTS; i++) {
        basis[i].scale = (float)(1 + draw_uniform(&state));
        basis[i].mean = (float)draw_uniform(&state);
        basis[i].linear_term = (float)draw_uniform(&state);
    }
    for (int j = 0; j < N_EMBEDDED_COLUMNS; j++)
        if (embedding_columns[j].n_knots)
            basis[embedding_columns[j].start] = (smlp_basis_function){0, 0, -1};
    for (int row = 0; row < N_ROWS; row++) {
        fractional_indices[row][0] =
            (uint16_t)(row % 7 == 6 ? 5 * 256 : 4 * 256 * draw_uniform(&state));
        fractional_indices[row][1] = (uint16_t)(256 * labels[row]);
        fractional_indices[row][2] = (uint16_t)(row % 4 ? 256 : 2 * 256 * draw_uniform(&state));
    }
}

/* Returns one unit of a column's table row k. `weights` points to that unit in the column's
 * first row. */
static double compute_reference_table_value(smlp_embedding_column column, int k,
                                            const double *weights) {
    const smlp_basis_function *column_basis = basis + column.start;
    const int gate = column.n_knots + column.n_categories;
    double sum = k < column.n_knots ? column_basis[k].linear_term * weights[0]
                                    : column_basis[k].scale * weights[k * MAX_WIDTH];
    for (int i = column.n_knots; i < gate; i++)
        sum -= column_basis[i].mean * weights[i * MAX_WIDTH];
    for (int i = 0; k < column.n_knots && i < column.n_knots; i++)
        sum += ((i <= k ? (double)column_basis[i].scale : 0) - column_basis[i].mean) *
               weights[i * MAX_WIDTH];
    return sum * column_basis[gate].scale * weights[gate * MAX_WIDTH];
}

/* Returns one unit of a sample's summed embedding vectors. `weights` points to that unit in the
 * first row. */
static double compute_reference_embedding(const double *weights, int row) {
    double sum = 0;
    for (int j = 0; j < N_EMBEDDED_COLUMNS; j++) {
        const double *column_weights = weights + embedding_columns[j].start * MAX_WIDTH;
        const double fraction = fractional_indices[row][j] % 256 / 256.0;
        const int k = fractional_indices[row][j] / 256;
        sum +=
            (1 - fraction) * compute_reference_table_value(embedding_columns[j], k, column_weights);
        if (fraction > 0)
            sum += fraction *
                   compute_reference_table_value(embedding_columns[j], k + 1, column_weights);
    }
    return sum;
}

/* Returns the softmax log loss of one sample, computed with scalar loops. */
static double compute_reference_loss(const unpacked_parameters *parameters,
                                     const smlp_network *network, int row) {
    const smlp_activation activation = network->hidden_activation;
    double in[MAX_WIDTH], out[MAX_WIDTH], sum = 0;
    memcpy(in, X + row * N_INPUTS, N_INPUTS * sizeof(double));
    for (int layer = 0; layer < N_LAYERS; layer++) {
        const int64_t n_in = layer_sizes[layer], n_out = layer_sizes[layer + 1];
        for (int64_t j = 0; j < n_out; j++) {
            double z = parameters->layers[layer][n_in * n_out + j];
            if (layer == 0 && network->input_format == SMLP_INPUT_EMBEDDING)
                z += compute_reference_embedding(parameters->layers[0] + j, row);
            else
                for (int64_t i = 0; i < n_in; i++)
                    z += in[i] * parameters->layers[layer][i * n_out + j];
            if (layer == N_LAYERS - 1) out[j] = z;
            else if (activation == SMLP_RELU) out[j] = fmax(z, 0);
            else out[j] = activation == SMLP_TANH ? tanh(z) : 1 / (1 + exp(-z));
        }
        memcpy(in, out, (size_t)n_out * sizeof(double));
    }
    for (int j = 0; j < N_OUTPUTS; j++) sum += exp(in[j]);
    return log(sum) - in[labels[row]];
}

/* Returns the central difference of the mean loss of the first n_rows samples with respect to
 * one parameter. */
static double compute_numerical_gradient(const smlp_network *network, int layer, int64_t index,
                                         int n_rows) {
    unpacked_parameters perturbed = initial_parameters;
    double loss_difference = 0;
    for (int sign = -1; sign <= 1; sign += 2) {
        perturbed.layers[layer][index] = initial_parameters.layers[layer][index] + sign * 1e-6;
        for (int row = 0; row < n_rows; row++)
            loss_difference += sign * compute_reference_loss(&perturbed, network, row);
    }
    return loss_difference / 2e-6 / n_rows;
}

static packed_array pack_initial_parameters(const smlp_kernels *kernels,
                                            const smlp_network *network) {
    packed_array parameters = {{0}};
    if (kernels->get_packed_size(network) > PACKED_CAPACITY) abort();
    for (int i = 0; i < N_LAYERS; i++)
        kernels->pack(network, i, initial_parameters.layers[i],
                      initial_parameters.layers[i] + layer_sizes[i] * layer_sizes[i + 1],
                      no_scaling, no_scaling, &parameters);
    return parameters;
}

static smlp_pass make_pass(smlp_input_format input_format, int n_rows, int n_threads) {
    const bool is_sparse = input_format == SMLP_INPUT_CSR;
    smlp_pass pass = {
        .X = {is_sparse ? csr_values : X, SMLP_FLOAT64, N_ROWS, N_INPUTS, csr_row_offsets[N_ROWS],
              is_sparse ? csr_row_offsets : NULL, csr_column_indices, no_scaling, NULL, NULL},
        .y = {.values = labels, .dtype = SMLP_UINT8, .n_rows = N_ROWS, .n_columns = 1},
        .n_samples = n_rows,
        .losses = losses,
        .errors = errors,
        .is_correct = is_correct,
        .n_threads = n_threads};
    if (input_format == SMLP_INPUT_EMBEDDING)
        pass.X = (smlp_matrix){.values = fractional_indices,
                               .dtype = SMLP_UINT16,
                               .n_rows = N_ROWS,
                               .n_columns = N_EMBEDDED_COLUMNS};
    return pass;
}

static void test_losses_and_gradients(const smlp_kernels *kernels, const smlp_network *network,
                                      int n_rows, double tolerance) {
    packed_array parameters = pack_initial_parameters(kernels, network), gradient = {{0}};
    smlp_pass pass = make_pass(network->input_format, n_rows, 1);
    smlp_optimizer optimizer = {
        .solver = SMLP_GRADIENT, .batch_size = n_rows, .moments = {&gradient, &gradient}};
    bool matches = kernels->train(network, &parameters, &pass, &optimizer) == n_rows;
    for (int row = 0; row < n_rows; row++)
        matches &= fabs(losses[row] - compute_reference_loss(&initial_parameters, network, row)) <
                   tolerance;
    check(matches, "losses match the reference");

    matches = true;
    for (int i = 0; i < N_LAYERS; i++) {
        double unpacked_gradient[LAYER_CAPACITY];
        const int64_t n_coefs = layer_sizes[i] * layer_sizes[i + 1];
        kernels->unpack(network, i, unpacked_gradient, unpacked_gradient + n_coefs, no_scaling,
                        no_scaling, &gradient);
        for (int64_t index = n_coefs + layer_sizes[i + 1] - 1; index >= 0;
             index -= 1 + n_coefs / 23)
            matches &= fabs(unpacked_gradient[index] -
                            compute_numerical_gradient(network, i, index, n_rows)) < tolerance;
    }
    check(matches, "gradients match finite differences");
}

static void test_training_is_independent_of_thread_count(const smlp_kernels *kernels,
                                                         const smlp_network *network) {
    const uint64_t initial_flush_mode = get_float_mode() & FLUSH_TO_ZERO;
    packed_array results[2];
    for (int run = 0; run < 2; run++) {
        packed_array first_moment = {{0}}, second_moment = {{0}}, average = {{0}};
        smlp_pass pass = make_pass(network->input_format, N_ROWS, run ? 3 : 1);
        smlp_optimizer optimizer = {.solver = SMLP_ADAM,
                                    .batch_size = 20,
                                    .lazy = true,
                                    .initial_rate = 0.02,
                                    .final_rate = 0.02,
                                    .beta_1 = 0.9,
                                    .beta_2 = 0.99,
                                    .epsilon = 1e-8,
                                    .dropout = 0.05,
                                    .moments = {&first_moment, &second_moment},
                                    .averaged_parameters = &average,
                                    .averaging_interval = 2,
                                    .averaging_weight = 0.5};
        results[run] = pack_initial_parameters(kernels, network);
        for (int epoch = 0; epoch < 15; epoch++)
            kernels->train(network, &results[run], &pass, &optimizer);
        int n_correct = 0;
        kernels->forward(network, &average, &pass);
        for (int row = 0; row < N_ROWS; row++) n_correct += is_correct[row];
        check(n_correct > N_ROWS / 2, "training accuracy exceeds 0.5");
    }
    check(!memcmp(&results[0], &results[1], sizeof(packed_array)),
          "n_threads=3 is bit-identical to n_threads=1");
    check((get_float_mode() & FLUSH_TO_ZERO) == initial_flush_mode,
          "the floating-point mode is restored");
}

static void test_column_statistics(const smlp_kernels *kernels) {
    double totals[2][6][N_INPUTS] = {{{0}}}, sum = 0;
    uint64_t hashes[2][N_ROWS];
    for (int is_sparse = 0; is_sparse < 2; is_sparse++) {
        double (*rows)[N_INPUTS] = totals[is_sparse];
        smlp_pass pass = make_pass(is_sparse ? SMLP_INPUT_CSR : SMLP_INPUT_DENSE, N_ROWS, 1);
        kernels->accumulate_statistics(&pass.X, NULL,
                                       &(smlp_column_statistics){rows[0], rows[1], rows[2], rows[3],
                                                                 rows[4], rows[5],
                                                                 hashes[is_sparse]});
    }
    for (int row = 0; row < N_ROWS; row++) sum += X[row * N_INPUTS + N_INPUTS - 1];
    check(fabs(totals[0][1][N_INPUTS - 1] - sum) < 1e-12, "the column sum matches the reference");
    check(!memcmp(hashes[0], hashes[1], sizeof hashes[0]), "dense and CSR rows have equal hashes");
}

static void test_set_presentation_rate(void) {
    enum { N_SAMPLES = 1000, N_EPOCHS = 100 };
    static int32_t next_epoch[N_SAMPLES];
    static smlp_history history[N_SAMPLES];
    static int64_t sample_indices[N_SAMPLES];
    static float quarter_of_d_max[N_SAMPLES];
    uint64_t state = 0;
    smlp_selector selector = {.rule = {.kind = SMLP_SET, .d_max = 0.1f, .scale = 1, .power = 1},
                              .n_samples = N_SAMPLES,
                              .next_epoch = next_epoch,
                              .history = history,
                              .random_state = &state};
    int64_t n_presented = -N_SAMPLES; /* excludes the first epoch, which presents every sample */
    for (int i = 0; i < N_SAMPLES; i++) quarter_of_d_max[i] = 0.025f;
    for (selector.epoch = 1; selector.epoch <= N_EPOCHS + 1; selector.epoch++) {
        int64_t n = smlp_select_samples(&selector, sample_indices);
        smlp_shuffle_indices(sample_indices, n, &state);
        smlp_record_errors(&selector, sample_indices, n, quarter_of_d_max, NULL, NULL);
        n_presented += n;
    }
    check(fabs((double)n_presented / (N_SAMPLES * N_EPOCHS) - 0.25) < 0.005,
          "SET presents 25% of the samples at error = d_max / 4");
}

int main(void) {
    init_parameters_and_data();
    init_embedding();
    test_set_presentation_rate();
    const smlp_isa *isa;
    for (int rank = 0; (isa = smlp_get_available_isa(rank)); rank++) {
        printf("%s\n", isa->name);
        /* Every combination of 2 dtypes, 4 input formats and 3 hidden activations. */
        for (int variant = 0; variant < 24; variant++) {
            const int dtype = variant % 2;
            const int input_format = variant / 2 % 4;
            const int activation = SMLP_RELU + variant / 8;
            const smlp_network network = {
                .n_layers = N_LAYERS,
                .layer_sizes = layer_sizes,
                .hidden_activation = (smlp_activation)activation,
                .output_activation = SMLP_SOFTMAX,
                .input_format = (smlp_input_format)input_format,
                .loss = SMLP_LOG_LOSS,
                .embedding = {N_EMBEDDED_COLUMNS, 1, 2, embedding_columns, basis},
            };
            const double tolerance = dtype == SMLP_FLOAT32 ? 1e-5 : 1e-8;
            snprintf(test_context, sizeof test_context, "%s, variant %d", isa->name, variant);
            test_losses_and_gradients(isa->kernels[dtype], &network, N_ROWS, tolerance);
            test_losses_and_gradients(isa->kernels[dtype], &network, 1, tolerance);
            if (activation != SMLP_LOGISTIC)
                test_training_is_independent_of_thread_count(isa->kernels[dtype], &network);
        }
        test_column_statistics(isa->kernels[SMLP_FLOAT64]);
    }
    printf("%d passed, %d failed\n", n_passed, n_failed);
    return n_failed != 0;
}
