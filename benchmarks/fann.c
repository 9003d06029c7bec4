/* Print the CPU seconds of online training with FANN. Usage: fann SAMPLE_COUNT EPOCH_COUNT */
#include <floatfann.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

int main(int argc, char **argv) {
    if (argc != 3) return 2;
    const int sample_count = atoi(argv[1]), epoch_count = atoi(argv[2]);
    float (*rows)[65] = malloc((size_t)sample_count * sizeof *rows);
    for (int i = 0; i < sample_count; i++) {
        for (int j = 0; j < 64; j++) rows[i][j] = (float)rand() / (float)RAND_MAX;
        rows[i][64] = (float)(rand() % 2);
    }
    struct fann *network = fann_create_standard(3, 64, 32, 1);
    fann_set_activation_function_hidden(network, FANN_SIGMOID);
    fann_set_activation_function_output(network, FANN_SIGMOID);
    fann_set_train_error_function(network, FANN_ERRORFUNC_LINEAR);
    fann_set_learning_rate(network, 0.2f);
    fann_set_learning_momentum(network, 0.5f);
    fann_randomize_weights(network, -0.3f, 0.3f);

    const clock_t start_time = clock();
    for (int epoch = 0; epoch < epoch_count; epoch++)
        for (int i = 0; i < sample_count; i++) fann_train(network, rows[i], &rows[i][64]);
    printf("%f\n", (double)(clock() - start_time) / CLOCKS_PER_SEC);
    return 0;
}
