/* Print one core's peak float32 FLOP/s, measured on multiply-adds in registers. */
#include <stdio.h>
#include <time.h>

#if defined(__AVX512F__)
enum { VECTOR_BYTES = 64 };
#elif defined(__AVX__)
enum { VECTOR_BYTES = 32 };
#else
enum { VECTOR_BYTES = 16 };
#endif
enum { ACCUMULATOR_COUNT = 12, ROUND_COUNT = 100000000 };
typedef float vector __attribute__((vector_size(VECTOR_BYTES)));

int main(void) {
    volatile float volatile_half = 0.5f, sink = 0; /* volatile prevents constant folding */
    const vector half = (vector){0} + volatile_half;
    vector accumulators[ACCUMULATOR_COUNT];
    for (int i = 0; i < ACCUMULATOR_COUNT; i++) accumulators[i] = half * (float)i;
    const clock_t start_time = clock();
    for (int round = 0; round < ROUND_COUNT; round++)
        for (int i = 0; i < ACCUMULATOR_COUNT; i++) accumulators[i] = accumulators[i] * half + half;
    for (int i = 0; i < ACCUMULATOR_COUNT; i++)
        for (int lane = 0; lane < VECTOR_BYTES / 4; lane++) sink += accumulators[i][lane];
    printf("%f\n", 2.0 * VECTOR_BYTES / 4 * ACCUMULATOR_COUNT * ROUND_COUNT * CLOCKS_PER_SEC /
                       (double)(clock() - start_time));
    return 0;
}
