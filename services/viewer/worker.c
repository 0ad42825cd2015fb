#include "viewer/worker.h"

#include "base/clock.h"
#include "base/thread.h"

enum {
	WAIT_MS = 200,
	// The page asks again at once, so a job that has not been asked for in this time has been given up.
	GIVEN_UP_MS = 400,
	JOBS_MAX = 64,
};

enum job_state {
	JOB_WAITING,
	JOB_RUNNING,
	JOB_DONE,
};

struct job {
	kes_answer_fn *answer;
	struct kes_question question;
	char *query;
	enum job_state state;
	uint32_t askers;  // that are waiting for it now
	uint64_t asked_ms;
	int result;
	struct kes_buf text;
	struct kes_error error;
};

struct kes_worker {
	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	KES_VEC(struct job *) jobs;  // the oldest first
	bool is_ending;
	struct kes_readings readings;
};

static void remove_job(struct kes_worker *worker, size_t index)
{
	struct job *job = worker->jobs.at[index];
	free(job->query);
	kes_buf_free(&job->text);
	free(job);
	for (worker->jobs.count--; index < worker->jobs.count; index++)
		worker->jobs.at[index] = worker->jobs.at[index + 1];
}

/* Called when somebody wants an answer that is not there yet. */
static void drop_given_up_jobs(struct kes_worker *worker)
{
	const uint64_t now_ms = kes_now_ms();
	for (size_t i = worker->jobs.count; i--;) {
		const struct job *job = worker->jobs.at[i];
		if (job->askers || now_ms < job->asked_ms + GIVEN_UP_MS)
			continue;
		if (job->state == JOB_RUNNING)
			worker->readings.is_stopped = true;
		else
			remove_job(worker, i);
	}
}

static struct job *next_job(const struct kes_worker *worker)
{
	for (size_t i = 0; i < worker->jobs.count; i++)
		if (worker->jobs.at[i]->state == JOB_WAITING)
			return worker->jobs.at[i];
	return NULL;
}

static void run_job(struct kes_worker *worker, struct job *job)
{
	job->state = JOB_RUNNING;
	worker->readings.is_stopped = false;
	worker->readings.permille = 0;
	pthread_mutex_unlock(&worker->lock);
	job->text.size = 0;
	int result = job->answer(&job->question, &worker->readings, &(struct kes_json){ .out = &job->text },
				 &job->error);
	result = result < 0 ? result : kes_buf_check(&job->text, &job->error);
	if (kes_viewed_file_check(job->question.file, &job->error) < 0)
		result = job->error.code;
	pthread_mutex_lock(&worker->lock);
	job->result = result;
	// One that was stopped may have been asked for again since.
	job->state = result == -ECANCELED ? JOB_WAITING : JOB_DONE;
	if (result == -ECANCELED)
		drop_given_up_jobs(worker);
	pthread_cond_broadcast(&worker->changed);
}

static void *run(void *context)
{
	struct kes_worker *worker = context;
	pthread_mutex_lock(&worker->lock);
	while (!worker->is_ending) {
		struct job *job = next_job(worker);
		if (job)
			run_job(worker, job);
		else
			pthread_cond_wait(&worker->changed, &worker->lock);
	}
	pthread_mutex_unlock(&worker->lock);
	return NULL;
}

int kes_worker_start(struct kes_worker **out, struct kes_error *err)
{
	KES_AUTO(free) struct kes_worker *worker = malloc(sizeof(*worker));
	if (!worker)
		return kes_fail_memory(err);
	*worker =
		(struct kes_worker){ .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER };
	KES_TRY(kes_thread_start(&worker->thread, run, worker, err));
	*out = KES_TAKE(worker);
	return 0;
}

void kes_worker_free(struct kes_worker *worker)
{
	pthread_mutex_lock(&worker->lock);
	worker->is_ending = true;
	worker->readings.is_stopped = true;
	pthread_cond_broadcast(&worker->changed);
	pthread_mutex_unlock(&worker->lock);
	pthread_join(worker->thread, NULL);
	while (worker->jobs.count)
		remove_job(worker, worker->jobs.count - 1);
	KES_VEC_FREE(&worker->jobs);
	kes_readings_clear(&worker->readings);
	free(worker);
}

/* The count of jobs if there is none. */
static size_t find_job(const struct kes_worker *worker, kes_answer_fn *answer, const char *query)
{
	size_t index = 0;
	while (index < worker->jobs.count && (worker->jobs.at[index]->answer != answer ||
					      strcmp(worker->jobs.at[index]->query, query) != 0))
		index++;
	return index;
}

static int add_job(struct kes_worker *worker, kes_answer_fn *answer, const struct kes_question *question,
		   struct kes_error *err)
{
	drop_given_up_jobs(worker);
	if (worker->jobs.count >= JOBS_MAX)
		return kes_fail(err, -EBUSY, "%d analyses are waiting already; try again when they are done",
				JOBS_MAX);
	KES_AUTO(free) struct job *job = malloc(sizeof(*job));
	KES_AUTO(free) char *query = strdup(question->query);
	if (!job || !query || !KES_VEC_RESERVE(&worker->jobs, worker->jobs.count + 1))
		return kes_fail_memory(err);
	*job = (struct job){ .answer = answer, .question = *question };
	job->question.query = job->query = KES_TAKE(query);
	worker->jobs.at[worker->jobs.count++] = KES_TAKE(job);
	pthread_cond_broadcast(&worker->changed);
	return 0;
}

static void wait_for(struct kes_worker *worker, struct job *job)
{
	const uint64_t until_ms = kes_now_ms() + WAIT_MS;
	const struct timespec until = { (time_t)(until_ms / 1000), (long)(until_ms % 1000 * KES_NS_PER_MS) };
	job->askers++;
	if (job->state == JOB_WAITING)
		drop_given_up_jobs(worker);
	while (job->state != JOB_DONE &&
	       pthread_cond_clockwait(&worker->changed, &worker->lock, CLOCK_MONOTONIC, &until) == 0)
		;
	job->askers--;
	job->asked_ms = kes_now_ms();
}

static int ask(struct kes_worker *worker, kes_answer_fn *answer, const struct kes_question *question,
	       struct kes_buf *out, struct kes_error *err)
{
	if (find_job(worker, answer, question->query) == worker->jobs.count)
		KES_TRY(add_job(worker, answer, question, err));
	struct job *job = worker->jobs.at[find_job(worker, answer, question->query)];
	wait_for(worker, job);
	if (job->state != JOB_DONE) {
		struct kes_json json = { .out = out };
		kes_json_begin_object(&json, NULL);
		kes_json_real(&json, "progress",
			      job->state == JOB_RUNNING ? worker->readings.permille / 1000.0 : 0);
		kes_json_end_object(&json);
		return 0;
	}
	const int result = job->result;
	if (result < 0)
		*err = job->error;
	else
		kes_buf_add_str(out, kes_buf_str(&job->text));
	if (!job->askers)
		remove_job(worker, find_job(worker, answer, question->query));
	return result;
}

int kes_worker_ask(struct kes_worker *worker, kes_answer_fn *answer, const struct kes_question *question,
		   struct kes_buf *out, struct kes_error *err)
{
	pthread_mutex_lock(&worker->lock);
	const int result = ask(worker, answer, question, out, err);
	pthread_mutex_unlock(&worker->lock);
	return result;
}
