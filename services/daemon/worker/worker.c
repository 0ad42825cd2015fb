#include "daemon/worker/worker.h"

#include "base/clock.h"
#include "base/protobuf.h"
#include "daemon/plugin.h"
#include "daemon/resident.h"
#include "daemon/worker/source_config.h"
#include "daemon/worker/worker_host.h"
#include "worker.pb-c.h"

enum {
	RENEW_LEAST_BYTES = 32 << 10,
	RENEW_SETTLE_MS = 2000,
	IDLE_FLUSH_MS = 1000,
	IDLE_RING_FLUSH_MS = 10000,
	// A ring drops whole frames, one CPU's before another's, so one flush must bring only a small part of
	// it.
	FLUSHES_PER_RING = 16,
};

struct worker {
	struct kes_worker_host host;
	struct kes_source source;
	struct kes_setup setup;
	uint64_t flushed_ms;     // KES_NEVER if the source has no use for flushes
	uint64_t idle_flush_ms;  // from then to the next flush, if the source stays idle
	uint64_t renewed_ms;
	uint64_t renew_at_bytes;  // 0 until it is known how much one generation starts with
	KES_VEC(struct pollfd) polled;
	struct kes_error err;
};

static void report(struct kes_worker_host *host, Kestrace__WorkerStatus__Stage stage, const char *failure)
{
	Kestrace__WorkerStatus status = KESTRACE__WORKER_STATUS__INIT;
	KES_SET(&status, stage, stage);
	status.failure = kes_message_text(failure);
	kes_link_send_control(host->session, &status.base);
	kes_worker_host_drain(host);
}

/*
 * The stage that the session has asked for, or 0. If the session is gone, that is FINISHED. The source is
 * given the frame rules that came before.
 */
static Kestrace__WorkerStatus__Stage next_order(struct worker *worker)
{
	struct kes_frame frame;
	struct kes_error ignored;
	int result;
	while ((result = kes_link_next(worker->host.session, &frame, &ignored)) > 0) {
		KES_AUTO(message)
		Kestrace__WorkerStatus *order = (Kestrace__WorkerStatus *)kes_frame_control(
			&frame, &kestrace__worker_status__descriptor);
		if (!order)
			break;
		if (order->wants_flush)
			kes_worker_host_set_idle(&worker->host, false);
		else if (order->cache_is_gone)
			worker->host.cache_is_gone = true;
		else if (!order->has_frame_rules)
			return order->stage;
		else if (worker->source.take_frame_rules)
			worker->source.take_frame_rules(worker->host.context, order->frame_rules.data,
							order->frame_rules.len);
	}
	return result ? KESTRACE__WORKER_STATUS__STAGE__FINISHED : 0;
}

static int check_sent(struct worker *worker, int result)
{
	return result < 0
		       ? kes_fail(&worker->err, result, "hand a frame to the session: %s", strerror(-result))
		       : 0;
}

static int call(struct worker *worker, kes_callback callback)
{
	worker->err = (struct kes_error){ 0 };
	const int result = callback ? callback(worker->host.context, &worker->err) : 0;
	if (result < 0)
		return kes_plugin_failure(result, &worker->err);
	// DATA may wait for the next flush, but STATE is sent at once.
	if (worker->host.open_frame.frame_class == KES_FRAME_STATE)
		KES_TRY(check_sent(worker, kes_worker_host_seal(&worker->host)));
	kes_worker_host_shrink(&worker->host);
	return 0;
}

static int prepare(struct worker *worker, const struct kes_worker_job *job)
{
	struct kes_loaded_plugin plugin;
	if (kes_plugin_load(job->plugin_path, &plugin, &worker->err) < 0)
		return kes_wrap(&worker->err, "%s", job->plugin_path);
	for (size_t i = 0; i < plugin.count; i++)
		if (strcmp(plugin.sources[i].name, job->source_name) == 0)
			worker->source = plugin.sources[i];
	if (!worker->source.prepare)
		return kes_fail(&worker->err, -ENOENT, "%s no longer offers it", job->plugin_path);

	worker->host.tracks.source_has_data = worker->source.flags & KES_SOURCE_HAS_DATA;
	// Only the threads that write DATA are worth heaps of their own.
	if (!worker->host.tracks.source_has_data)
		kes_resident_share_heap();
	worker->host.source_yields = worker->source.flags & KES_SOURCE_YIELDS;
	const bool has_only_command = job->session_config->command && job->session_config->command->only;
	worker->setup = (struct kes_setup){
		.size = sizeof(worker->setup),
		.flush_interval_ms = job->session_config->flush_interval_ms,
		.host = &worker->host.table,
		.session_id = job->session_id,
		.clock_name = job->session_config->clock,
		.clock_id = job->clock,
		.state_dir = job->daemon->state_dir,
		.rotates_files = job->rotates_files,
		.command_pid = has_only_command || (worker->source.flags & KES_SOURCE_FOLLOWS_COMMAND)
				       ? job->command_pid
				       : 0,
	};
	KES_TRY(kes_source_config(job, &worker->source, &worker->setup, &worker->err));
	worker->err = (struct kes_error){ 0 };
	const int result = worker->source.prepare(&worker->setup, &worker->host.context, &worker->err);
	worker->host.is_prepared = true;
	return result < 0 ? kes_plugin_failure(result, &worker->err)
			  : call(worker, worker->source.send_state);
}

/* A new generation starts only once the STATE has doubled, so renewing at most doubles what is written. */
static int renew_state(struct worker *worker)
{
	struct kes_worker_host *host = &worker->host;
	if (!worker->renew_at_bytes && kes_now_ms() >= worker->renewed_ms + RENEW_SETTLE_MS)
		worker->renew_at_bytes = KES_MAX(2 * host->state_bytes, (uint64_t)RENEW_LEAST_BYTES);
	if (!worker->renew_at_bytes || host->state_bytes < worker->renew_at_bytes)
		return 0;
	host->state_bytes = worker->renew_at_bytes = 0;
	worker->renewed_ms = kes_now_ms();
	return call(worker, worker->source.send_state);
}

/* Has the source send what it left to a cache that no longer counts. */
static int replace_cached_state(struct worker *worker)
{
	if (!worker->host.uses_cache || !worker->host.cache_is_gone)
		return 0;
	worker->host.uses_cache = false;
	return call(worker, worker->source.send_state);
}

static void report_state_watermark(struct kes_worker_host *host, uint64_t time_ns)
{
	if (host->source_sets_watermark)
		time_ns = KES_MIN(time_ns, host->watermark_ns);
	Kestrace__WorkerStatus status = KESTRACE__WORKER_STATUS__INIT;
	KES_SET(&status, state_watermark_ns, time_ns);
	kes_link_send_control(host->session, &status.base);
	kes_worker_host_drain(host);
}

/* The DATA since the last flush, which was @elapsed_ms ago, shows how quickly a ring fills. */
static uint64_t idle_flush_ms(const struct kes_worker_host *host, uint64_t elapsed_ms)
{
	if (!host->is_ring)
		return IDLE_FLUSH_MS;
	const uint64_t share_bytes =
		((uint64_t)host->job->session_config->ring_size_kb << 10) / FLUSHES_PER_RING;
	return KES_MIN(elapsed_ms * share_bytes / (host->data_bytes + 1), (uint64_t)IDLE_RING_FLUSH_MS);
}

static uint64_t flush_due_ms(const struct worker *worker)
{
	const uint64_t idle_ms = worker->host.is_idle ? worker->idle_flush_ms : 0;
	return worker->flushed_ms == KES_NEVER
		       ? KES_NEVER
		       : worker->flushed_ms + KES_MAX(idle_ms, (uint64_t)worker->setup.flush_interval_ms);
}

static int flush(struct worker *worker)
{
	struct kes_worker_host *host = &worker->host;
	const bool has_data = worker->source.flags & KES_SOURCE_HAS_DATA;
	const uint64_t began_ns = kes_clock_ns(host->job->clock);
	const uint64_t elapsed_ms = kes_now_ms() - worker->flushed_ms;
	worker->flushed_ms += elapsed_ms;
	kes_worker_host_set_idle(host, !worker->source.flush && (has_data || host->is_ring));
	KES_TRY(call(worker, worker->source.flush));
	if (host->job->rotates_files && !has_data)
		report_state_watermark(host, began_ns);
	if (host->job->renews_state && has_data)
		KES_TRY(renew_state(worker));
	if (has_data)
		KES_TRY(check_sent(worker, kes_worker_host_flush(host, began_ns)));
	worker->idle_flush_ms = idle_flush_ms(host, elapsed_ms);
	host->data_bytes = 0;
	return 0;
}

/* A callback may change the timers, so one fires per turn: the one that has waited longest. */
static size_t earliest_timer(const struct kes_worker_host *host)
{
	size_t earliest = 0;
	for (size_t i = 1; i < host->timers.count; i++)
		if (host->timers.at[i].due_ms < host->timers.at[earliest].due_ms)
			earliest = i;
	return earliest;
}

/* The session kills a worker that stays silent, so an idle one must say something. */
static uint64_t heartbeat_due_ms(const struct kes_worker_host *host)
{
	return kes_link_last_sent_ms(host->session) + host->job->session_config->source_timeout_ms / 4;
}

static int wait_for_work(struct worker *worker)
{
	const struct kes_worker_host *host = &worker->host;
	if (!KES_VEC_RESERVE(&worker->polled, host->watches.count + 1))
		return kes_fail_memory(&worker->err);
	worker->polled.count = host->watches.count + 1;
	worker->polled.at[0] = kes_link_pollfd(host->session);
	for (size_t i = 0; i < host->watches.count; i++)
		worker->polled.at[i + 1] = (struct pollfd){ .fd = host->watches.at[i].fd, .events = POLLIN };

	const uint64_t timer_ms =
		host->timers.count ? host->timers.at[earliest_timer(host)].due_ms : KES_NEVER;
	const uint64_t own_ms =
		KES_MIN(KES_MIN(flush_due_ms(worker), heartbeat_due_ms(host)), host->shrink_due_ms);
	poll(worker->polled.at, worker->polled.count, kes_timeout_until(KES_MIN(timer_ms, own_ms)));
	if (worker->polled.at[0].revents)
		kes_link_exchange(host->session);
	return 0;
}

static int do_work(struct worker *worker)
{
	struct kes_worker_host *host = &worker->host;
	host->is_ring = atomic_load(&host->job->spool->is_ring);
	for (size_t i = 1; i < worker->polled.count; i++) {
		for (size_t j = 0; worker->polled.at[i].revents && j < host->watches.count; j++) {
			if (host->watches.at[j].fd == worker->polled.at[i].fd) {
				KES_TRY(call(worker, host->watches.at[j].callback));
				break;
			}
		}
	}
	const size_t timer = earliest_timer(host);
	if (host->timers.count && host->timers.at[timer].due_ms <= kes_now_ms()) {
		const kes_callback callback = host->timers.at[timer].callback;
		host->timers.at[timer] = host->timers.at[--host->timers.count];
		KES_TRY(call(worker, callback));
	}
	return kes_now_ms() >= flush_due_ms(worker) ? flush(worker) : 0;
}

static int run(struct worker *worker, struct kes_link *session)
{
	report(&worker->host, KESTRACE__WORKER_STATUS__STAGE__PREPARED, NULL);
	Kestrace__WorkerStatus__Stage order;
	while (!(order = next_order(worker))) {
		struct pollfd wanted = kes_link_pollfd(session);
		poll(&wanted, 1, -1);
		kes_link_exchange(session);
	}
	if (order != KESTRACE__WORKER_STATUS__STAGE__ENABLED)
		return 0;
	KES_TRY(call(worker, worker->source.enable));
	report(&worker->host, KESTRACE__WORKER_STATUS__STAGE__ENABLED, NULL);

	// The source's buffers are allocated next, and should take no memory where they are never written.
	kes_resident_trim_heap(session);
	worker->renewed_ms = kes_now_ms();
	worker->host.shrink_due_ms = kes_now_ms() + KES_SETTLED_AFTER_MS;
	const bool flushes = worker->host.job->rotates_files || worker->source.flush ||
			     (worker->source.flags & KES_SOURCE_HAS_DATA);
	worker->flushed_ms = flushes ? kes_now_ms() : KES_NEVER;
	while (!next_order(worker)) {
		KES_TRY(replace_cached_state(worker));
		KES_TRY(wait_for_work(worker));
		if (next_order(worker))
			break;
		if (kes_now_ms() >= heartbeat_due_ms(&worker->host))
			report(&worker->host, KESTRACE__WORKER_STATUS__STAGE__ENABLED, NULL);
		KES_TRY(do_work(worker));
		kes_worker_host_shrink(&worker->host);
	}
	worker->host.on_wait = NULL;
	KES_TRY(replace_cached_state(worker));
	return call(worker, worker->source.stop);
}

void kes_worker_main(struct kes_link *session, const void *job)
{
	kes_resident_refuse_huge_pages();
	struct worker worker = { 0 };
	kes_worker_host_init(&worker.host, job, session);
	const bool failed = prepare(&worker, job) < 0 || run(&worker, session) < 0;

	worker.host.on_wait = NULL;
	kes_worker_host_seal(&worker.host);
	if (worker.host.context && worker.source.release)
		worker.source.release(worker.host.context);
	kes_worker_host_finish(&worker.host);
	KES_VEC_FREE(&worker.polled);
	report(&worker.host,
	       failed ? KESTRACE__WORKER_STATUS__STAGE__FAILED : KESTRACE__WORKER_STATUS__STAGE__FINISHED,
	       failed ? worker.err.text : NULL);
}
