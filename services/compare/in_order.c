#include "compare/in_order.h"

#include <pthread.h>
#include <sched.h>
#include <stdbool.h>

#include "base/scope.h"

struct pool {
	const struct kes_ordered_jobs *jobs;
	pthread_mutex_t lock;
	pthread_cond_t turn_has_passed;
	size_t started, merged;
	bool has_failed;
	struct kes_error *err;
};

static bool take_job(struct pool *pool, size_t *index)
{
	pthread_mutex_lock(&pool->lock);
	*index = pool->started++;
	const bool has_job = *index < pool->jobs->count && !pool->has_failed;
	pthread_mutex_unlock(&pool->lock);
	return has_job;
}

/* False if an earlier job has failed. */
static bool wait_for_turn(struct pool *pool, size_t index)
{
	pthread_mutex_lock(&pool->lock);
	while (pool->merged < index && !pool->has_failed)
		pthread_cond_wait(&pool->turn_has_passed, &pool->lock);
	const bool has_turn = !pool->has_failed;
	pthread_mutex_unlock(&pool->lock);
	return has_turn;
}

/* @failure may be null. */
static void pass_turn(struct pool *pool, const struct kes_error *failure)
{
	pthread_mutex_lock(&pool->lock);
	pool->merged++;
	pool->has_failed = failure;
	if (failure)
		*pool->err = *failure;
	pthread_cond_broadcast(&pool->turn_has_passed);
	pthread_mutex_unlock(&pool->lock);
}

static void *do_jobs(void *argument)
{
	struct pool *pool = argument;
	const struct kes_ordered_jobs *jobs = pool->jobs;
	for (size_t index; take_job(pool, &index);) {
		struct kes_error err;
		KES_AUTO(free) void *state = calloc(1, jobs->state_size);
		const int result =
			state ? jobs->work(jobs->context, index, state, &err) : kes_fail_memory(&err);
		if (wait_for_turn(pool, index))
			pass_turn(pool, result < 0 || jobs->merge(jobs->context, index, state, &err) < 0
						? &err
						: NULL);
		if (state)
			jobs->free(state);
	}
	return NULL;
}

int kes_run_in_order(const struct kes_ordered_jobs *jobs, struct kes_error *err)
{
	struct pool pool = { .jobs = jobs,
			     .lock = PTHREAD_MUTEX_INITIALIZER,
			     .turn_has_passed = PTHREAD_COND_INITIALIZER,
			     .err = err };
	cpu_set_t cpus;
	const size_t wanted = sched_getaffinity(0, sizeof(cpus), &cpus) == 0
				      ? KES_MIN((size_t)CPU_COUNT(&cpus), jobs->count)
				      : 1;
	// The caller's thread is one of them, so the jobs get done even if no other starts.
	pthread_t threads[CPU_SETSIZE];
	size_t count = 0;
	while (count + 1 < wanted && pthread_create(&threads[count], NULL, do_jobs, &pool) == 0)
		count++;
	do_jobs(&pool);
	while (count)
		pthread_join(threads[--count], NULL);
	return pool.has_failed ? kes_error_code(err) : 0;
}
