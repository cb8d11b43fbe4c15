#include "runner/drivers/cpu/thread_pool.h"

typedef struct {
    ThreadPool *pool;
    GThread *thread;
    GCond called;
    bool has_job;
} Member;

struct ThreadPool {
    GMutex lock;
    GCond finished;
    PoolJob job;
    void *data;
    int working;
    bool dismissed;
    int size;
    Member members[];
};

static void *serve(void *data)
{
    Member *member = data;
    ThreadPool *pool = member->pool;
    g_mutex_lock(&pool->lock);
    while (!pool->dismissed) {
        if (!member->has_job) {
            g_cond_wait(&member->called, &pool->lock);
            continue;
        }
        member->has_job = false;
        g_mutex_unlock(&pool->lock);
        pool->job((int)(member - pool->members), pool->data);
        g_mutex_lock(&pool->lock);
        if (--pool->working == 0)
            g_cond_signal(&pool->finished);
    }
    g_mutex_unlock(&pool->lock);
    return NULL;
}

ThreadPool *thread_pool_new(int members, GError **error)
{
    ThreadPool *pool = g_malloc0(sizeof *pool + (size_t)members * sizeof(Member));
    g_mutex_init(&pool->lock);
    g_cond_init(&pool->finished);
    for (pool->size = 1; pool->size < members; pool->size++) {
        Member *member = &pool->members[pool->size];
        member->pool = pool;
        g_cond_init(&member->called);
        member->thread = g_thread_try_new("ddlb-pool", serve, member, error);
        if (!member->thread) {
            g_cond_clear(&member->called);
            thread_pool_free(pool);
            return NULL;
        }
    }
    return pool;
}

void thread_pool_free(ThreadPool *pool)
{
    if (!pool)
        return;
    g_mutex_lock(&pool->lock);
    pool->dismissed = true;
    g_mutex_unlock(&pool->lock);
    for (int i = 1; i < pool->size; i++) {
        g_cond_signal(&pool->members[i].called);
        g_thread_join(pool->members[i].thread);
        g_cond_clear(&pool->members[i].called);
    }
    g_cond_clear(&pool->finished);
    g_mutex_clear(&pool->lock);
    g_free(pool);
}

void thread_pool_run(ThreadPool *pool, int members, PoolJob job, void *data)
{
    g_mutex_lock(&pool->lock);
    pool->job = job;
    pool->data = data;
    pool->working = members - 1;
    for (int i = 1; i < members; i++)
        pool->members[i].has_job = true;
    g_mutex_unlock(&pool->lock);
    for (int i = 1; i < members; i++)
        g_cond_signal(&pool->members[i].called);

    job(0, data);

    g_mutex_lock(&pool->lock);
    while (pool->working > 0)
        g_cond_wait(&pool->finished, &pool->lock);
    g_mutex_unlock(&pool->lock);
}
