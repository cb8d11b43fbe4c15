/* Threads that sleep until they all run one function, with the caller as member 0. */
#pragma once

#include "store/base/error.h"

typedef struct ThreadPool ThreadPool;
typedef void (*PoolJob)(int member, void *data);

ThreadPool *thread_pool_new(int members, GError **error);
void thread_pool_free(ThreadPool *pool);

/* Returns when the first `members` have all run `job`. */
void thread_pool_run(ThreadPool *pool, int members, PoolJob job, void *data);
