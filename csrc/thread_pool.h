/* A fork-join thread pool. It lasts for one call, so no threads exist at a later fork(). */
#ifndef SMLP_THREAD_POOL_H
#define SMLP_THREAD_POOL_H

typedef struct smlp_thread_pool smlp_thread_pool;
typedef void (*smlp_task)(void *context, int partition);

/* Starts n_partitions - 1 threads; the calling thread is also a worker. Returns NULL if out of
 * memory. */
smlp_thread_pool *smlp_create_thread_pool(int n_partitions);

/* Runs task(context, partition) once for each partition, and returns when all have finished. */
void smlp_run_parallel(smlp_thread_pool *pool, smlp_task task, void *context);

/* Joins the threads and frees the pool, which may be NULL. */
void smlp_destroy_thread_pool(smlp_thread_pool *pool);

#endif
