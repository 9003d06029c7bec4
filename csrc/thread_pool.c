/* The thread pool. Each worker claims its own partition of a task, then any partition that is
 * still unclaimed. A worker that is late, descheduled or failed to start therefore blocks the
 * others only if it has already claimed a partition. */
#ifdef __linux__
#define _POSIX_C_SOURCE 200809L
#endif

#include "thread_pool.h"

#include "atomics.h"
#include "float_mode.h"
#include "native_threads.h"

enum { N_SPINS = 500, N_YIELDS = 2000 };

typedef struct {
    atomic_counter claimed_generation; /* the last in which this worker's partition was claimed */
    smlp_thread_pool *pool;
    thread_handle handle;
    int partition;
    bool is_started;
} worker_state;

struct smlp_thread_pool {
    atomic_counter generation; /* the number of tasks submitted */
    atomic_counter n_finished; /* the number of partitions finished, over all tasks */
    atomic_counter stop_requested;
    smlp_task task;
    void *context;
    uint64_t float_mode; /* the creating thread's, which the workers copy */
    int n_partitions;
    worker_state workers[]; /* (n_partitions) worker 0 is the calling thread */
};

/* Waits once: by spinning for the first attempts, then by yielding, then by sleeping. */
static void back_off(int64_t attempt) {
    if (attempt < N_SPINS) {
#ifdef SMLP_X86
        _mm_pause();
#endif
    } else if (attempt < N_SPINS + N_YIELDS) {
        yield_thread();
    } else {
        sleep_briefly();
    }
}

static void run_unclaimed_partitions(smlp_thread_pool *pool, int own_partition,
                                     int64_t generation) {
    for (int i = 0; i < pool->n_partitions; i++) {
        int partition = (own_partition + i) % pool->n_partitions;
        atomic_counter *claimed_generation = &pool->workers[partition].claimed_generation;
        /* `task` is safe to read only after a successful claim, which keeps the generation from
         * ending. */
        if (load_counter(claimed_generation) < generation &&
            try_increment_counter(claimed_generation, generation - 1)) {
            pool->task(pool->context, partition);
            increment_counter(&pool->n_finished);
        }
    }
}

static THREAD_RETURN_TYPE run_worker(void *argument) {
    worker_state *self = argument;
    smlp_thread_pool *pool = self->pool;
    set_float_mode(pool->float_mode);
    for (int64_t last_generation = 0, attempt = 0; !load_counter(&pool->stop_requested);) {
        int64_t generation = load_counter(&pool->generation);
        if (generation == last_generation) {
            back_off(attempt++);
        } else {
            run_unclaimed_partitions(pool, self->partition, generation);
            last_generation = generation;
            attempt = 0;
        }
    }
    return 0;
}

smlp_thread_pool *smlp_create_thread_pool(int n_partitions) {
    smlp_thread_pool *pool = calloc(1, sizeof *pool + (size_t)n_partitions * sizeof(worker_state));
    if (!pool) return NULL;
    pool->n_partitions = n_partitions;
    pool->float_mode = get_float_mode();
    for (int partition = 1; partition < n_partitions; partition++) {
        worker_state *worker = &pool->workers[partition];
        worker->pool = pool;
        worker->partition = partition;
        worker->is_started = start_thread(&worker->handle, run_worker, worker);
    }
    return pool;
}

void smlp_run_parallel(smlp_thread_pool *pool, smlp_task task, void *context) {
    if (pool->n_partitions == 1) {
        task(context, 0);
        return;
    }
    int64_t generation = load_counter(&pool->generation) + 1;
    pool->task = task;
    pool->context = context;
    increment_counter(&pool->generation);
    run_unclaimed_partitions(pool, 0, generation);
    for (int64_t attempt = 0; load_counter(&pool->n_finished) < generation * pool->n_partitions;)
        back_off(attempt++);
}

void smlp_destroy_thread_pool(smlp_thread_pool *pool) {
    if (!pool) return;
    increment_counter(&pool->stop_requested);
    for (int partition = 1; partition < pool->n_partitions; partition++)
        if (pool->workers[partition].is_started) join_thread(pool->workers[partition].handle);
    free(pool);
}
