#include "daemon/session/sources.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/protobuf.h"
#include "config/config.h"
#include "daemon/catalog.h"
#include "daemon/child.h"
#include "daemon/device.h"
#include "daemon/journal.h"
#include "daemon/resident.h"
#include "daemon/session/notices.h"
#include "daemon/session/rule_requests.h"
#include "daemon/worker/worker.h"

enum {
	// If this process wakes this long after a deadline, it was held up itself.
	LATE_MS = 1000
};

struct source {
	const char *name;
	uint16_t number;  // in its frames
	bool has_data;
	bool is_deferred;         // it has yet to be told the stage that was ordered
	struct kes_child worker;  // its link is null once it has ended
	Kestrace__WorkerStatus__Stage stage;
	size_t burst_bytes;         // of STATE, since memory was last given back
	uint64_t timeout_start_ms;  // its silence before this does not count
};

struct kes_sources {
	const struct kes_session_info *info;
	struct kes_backlog *backlog;
	struct kes_host_link *host;
	struct kes_sources_callbacks callbacks;
	Kestrace__WorkerStatus__Stage ordered;  // the stage that they are to reach
	int triggers;                           // the pipe from which they are read
	struct kes_spool_state *spool;          // shared with the workers; null until they are started
	struct kes_rule_requests rule_requests;
	pid_t command_pid;  // or 0
	bool has_stuck_worker;
	bool uses_cache, cache_is_gone;
	uint64_t shrink_due_ms;  // when the session gives back the memory of their start, or of a burst
	size_t count;
	struct source at[KES_SESSION_SOURCES_MAX];
};

struct kes_sources *kes_sources_new(const struct kes_session_info *info, struct kes_backlog *backlog,
				    struct kes_host_link *host, struct kes_sources_callbacks callbacks)
{
	struct kes_sources *sources = malloc(sizeof(*sources));
	if (sources)
		*sources = (struct kes_sources){ .info = info,
						 .backlog = backlog,
						 .host = host,
						 .callbacks = callbacks,
						 .triggers = -1,
						 .shrink_due_ms = KES_NEVER,
						 .ordered = KESTRACE__WORKER_STATUS__STAGE__PREPARED };
	return sources;
}

void kes_sources_free(struct kes_sources *sources)
{
	kes_close(&sources->triggers);
	if (sources->spool)
		munmap(sources->spool, sizeof(*sources->spool));
	kes_rule_requests_free(&sources->rule_requests);
	free(sources);
}

static int start_source(struct kes_sources *sources, const struct kes_catalog *catalog,
			struct kes_worker_job job, struct kes_error *err)
{
	if (sources->count == KES_SESSION_SOURCES_MAX)
		return kes_fail(err, -E2BIG, "a session takes at most %u sources", KES_SESSION_SOURCES_MAX);
	for (size_t i = 0; i < sources->count; i++)
		if (strcmp(sources->at[i].name, job.source_name) == 0)
			return kes_fail(err, -EINVAL, "the config names the source \"%s\" twice; keep one",
					job.source_name);
	const Kestrace__Response__Capabilities__Source *offered;
	KES_TRY(kes_catalog_find(catalog, job.source_name, &offered, err));

	job.rotates_files = sources->info->rotates_files;
	job.idleness = &sources->spool->idleness[sources->count];
	job.plugin_path = offered->plugin;
	struct source *source = &sources->at[sources->count];
	*source = (struct source){ .name = job.source_name,
				   .number = (uint16_t)(sources->count + 1),
				   .has_data = offered->has_data,
				   .timeout_start_ms = kes_now_ms() };
	KES_TRY(kes_child_start(&source->worker, kes_worker_main, &job,
				(const int[]){ job.trigger_fd, job.guard_fd }, err));
	kes_backlog_source_started(sources->backlog, source->number, source->has_data);
	sources->count++;
	return 0;
}

int kes_sources_start(struct kes_sources *sources, pid_t command_pid, int guard_fd, struct kes_error *err)
{
	const struct kes_session_info *info = sources->info;
	const Kestrace__SessionConfig *config = info->config;
	KES_AUTO(catalog) struct kes_catalog catalog = { 0 };
	KES_TRY(kes_catalog_scan(info->daemon, KES_QUESTION_SOURCES, &catalog, err));

	KES_AUTO(fd) int trigger_fd = -1;
	KES_TRY(kes_pipe_open(&sources->triggers, &trigger_fd, err));
	fcntl(sources->triggers, F_SETFL, O_NONBLOCK);
	fcntl(trigger_fd, F_SETFL, O_NONBLOCK);
	void *shared = mmap(NULL, sizeof(*sources->spool), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
			    -1, 0);
	if (shared == MAP_FAILED)
		return kes_fail_memory(err);
	sources->spool = shared;
	sources->command_pid = command_pid;
	struct kes_worker_job job = { .daemon = info->daemon,
				      .trigger_fd = trigger_fd,
				      .guard_fd = guard_fd,
				      .spool = sources->spool,
				      .session_config = config,
				      .session_id = info->id,
				      .clock = info->clock,
				      .cached = info->cached,
				      .command_pid = command_pid,
				      .renews_state = kes_backlog_needs_store(sources->backlog) };
	for (uint32_t i = 0; i < config->base.descriptor->n_fields; i++) {
		const ProtobufCFieldDescriptor *field = &config->base.descriptor->fields[i];
		if (field->id < KES_FIRST_SOURCE_FIELD)
			continue;
		job.source_name = field->name;
		memcpy(&job.config, (const char *)config + field->offset, sizeof(job.config));
		if (job.config)
			KES_TRY(start_source(sources, &catalog, job, err));
	}
	job.config = NULL;
	for (size_t i = 0; i < config->n_plugin; i++) {
		job.source_name = config->plugin[i]->name;
		job.block = config->plugin[i];
		KES_TRY(start_source(sources, &catalog, job, err));
	}
	if (!sources->count)
		return kes_fail(err, -EINVAL,
				"the config names no source; add one, such as ftrace { events: \"sched\" }");
	return 0;
}

size_t kes_sources_count(const struct kes_sources *sources)
{
	return sources->count;
}

const char *kes_sources_name(const struct kes_sources *sources, size_t index)
{
	return sources->at[index].name;
}

void kes_sources_write_begin(struct kes_sources *sources)
{
	Kestrace__SessionBegin__Source rows[KES_SESSION_SOURCES_MAX], *pointers[KES_SESSION_SOURCES_MAX];
	for (size_t i = 0; i < sources->count; i++) {
		pointers[i] = &rows[i];
		kestrace__session_begin__source__init(pointers[i]);
		KES_SET(&rows[i], id, sources->at[i].number);
		KES_SET(&rows[i], has_data, sources->at[i].has_data);
		rows[i].name = kes_message_text(sources->at[i].name);
	}
	struct kes_device device;
	kes_device_describe(&device);
	Kestrace__SessionBegin__Clocks clocks = KESTRACE__SESSION_BEGIN__CLOCKS__INIT;
	KES_SET(&clocks, session_ns, kes_clock_ns(sources->info->clock));
	KES_SET(&clocks, tai_ns, kes_clock_ns(CLOCK_TAI));
	KES_SET(&clocks, boot_ns, kes_clock_ns(CLOCK_BOOTTIME));
	KES_SET(&clocks, monotonic_ns, kes_clock_ns(CLOCK_MONOTONIC));
	KES_SET(&clocks, monotonic_raw_ns, kes_clock_ns(CLOCK_MONOTONIC_RAW));
	KES_SET(&clocks, realtime_ns, kes_clock_ns(CLOCK_REALTIME));

	Kestrace__SessionBegin begin = KESTRACE__SESSION_BEGIN__INIT;
	begin.id = kes_message_text(sources->info->id);
	begin.device = &device.message;
	begin.config = sources->info->config;
	begin.n_sources = sources->count;
	begin.sources = pointers;
	begin.clocks = &clocks;
	if (sources->command_pid)
		KES_SET(&begin, command_pid, (uint32_t)sources->command_pid);
	// It is written twice, in case one frame is damaged.
	for (uint32_t copy = 0; copy < 2; copy++)
		kes_backlog_add_state(sources->backlog, KES_SESSION_KEY_BEGIN,
				      KES_PACKET(SESSION_BEGIN, session_begin, &begin));
}

void kes_sources_excuse(struct kes_sources *sources)
{
	for (size_t i = 0; i < sources->count; i++)
		sources->at[i].timeout_start_ms = kes_now_ms();
}

static void send_order(const struct source *source, Kestrace__WorkerStatus__Stage stage)
{
	Kestrace__WorkerStatus order = KESTRACE__WORKER_STATUS__INIT;
	KES_SET(&order, stage, stage);
	if (source->worker.link)
		kes_link_send_control(source->worker.link, &order.base);
}

/* Reading the boot's events removes them, so that begins only once no other source can fail the start. */
static bool is_enabled_last(const struct kes_sources *sources, const struct source *source)
{
	const Kestrace__FtraceConfig *ftrace = sources->info->config->ftrace;
	return ftrace && ftrace->since_boot && strcmp(source->name, "ftrace") == 0;
}

/* What such a source has left to do must neither show in the events nor hold up their last frames. */
static bool finishes_last(const struct source *source)
{
	return !source->has_data && source->stage >= KESTRACE__WORKER_STATUS__STAGE__ENABLED;
}

static void order_deferred(struct kes_sources *sources)
{
	for (struct source *source = sources->at; source < sources->at + sources->count; source++) {
		if (!source->is_deferred)
			continue;
		source->is_deferred = false;
		source->timeout_start_ms = kes_now_ms();
		send_order(source, sources->ordered);
	}
}

static void enable_deferred(struct kes_sources *sources)
{
	for (size_t i = 0; i < sources->count; i++)
		if (!sources->at[i].is_deferred &&
		    sources->at[i].stage < KESTRACE__WORKER_STATUS__STAGE__ENABLED)
			return;
	if (sources->ordered == KESTRACE__WORKER_STATUS__STAGE__ENABLED)
		order_deferred(sources);
}

void kes_sources_finish_last(struct kes_sources *sources)
{
	for (size_t i = 0; i < sources->count; i++)
		if (!sources->at[i].is_deferred && sources->at[i].worker.link)
			return;
	if (sources->ordered == KESTRACE__WORKER_STATUS__STAGE__FINISHED)
		order_deferred(sources);
}

bool kes_sources_use_cache(const struct kes_sources *sources)
{
	return sources->uses_cache && !sources->cache_is_gone;
}

void kes_sources_forget_cache(struct kes_sources *sources)
{
	if (sources->cache_is_gone || !sources->info->cached.count)
		return;
	sources->cache_is_gone = true;
	Kestrace__WorkerStatus status = KESTRACE__WORKER_STATUS__INIT;
	KES_SET(&status, cache_is_gone, true);
	for (size_t i = 0; i < sources->count; i++)
		if (sources->at[i].worker.link)
			kes_link_send_control(sources->at[i].worker.link, &status.base);
}

void kes_sources_order(struct kes_sources *sources, Kestrace__WorkerStatus__Stage stage)
{
	sources->ordered = stage;
	sources->shrink_due_ms = stage == KESTRACE__WORKER_STATUS__STAGE__ENABLED
					 ? kes_now_ms() + KES_SETTLED_AFTER_MS
					 : KES_NEVER;
	kes_sources_excuse(sources);
	for (struct source *source = sources->at; source < sources->at + sources->count; source++) {
		source->is_deferred = stage == KESTRACE__WORKER_STATUS__STAGE__ENABLED
					      ? is_enabled_last(sources, source)
					      : finishes_last(source);
		if (!source->is_deferred)
			send_order(source, stage);
	}
	enable_deferred(sources);
}

void kes_sources_ask_for_rules(struct kes_sources *sources)
{
	if (sources->ordered == KESTRACE__WORKER_STATUS__STAGE__ENABLED)
		kes_rule_requests_deliver(&sources->rule_requests, sources->host);
}

void kes_sources_give_rules(struct kes_sources *sources, const Kestrace__Request__Rules *answer)
{
	const uint16_t number = kes_rule_requests_remove(&sources->rule_requests, answer->number);
	struct kes_link *worker = number ? sources->at[number - 1].worker.link : NULL;
	if (!worker || sources->ordered != KESTRACE__WORKER_STATUS__STAGE__ENABLED)
		return;
	Kestrace__WorkerStatus status = KESTRACE__WORKER_STATUS__INIT;
	KES_SET(&status, frame_rules, answer->rules);
	kes_link_send_control(worker, &status.base);
}

void kes_sources_ask_for_flushes(struct kes_sources *sources)
{
	if (sources->ordered != KESTRACE__WORKER_STATUS__STAGE__ENABLED)
		return;
	const bool is_ring = kes_backlog_is_ring(sources->backlog);
	atomic_store(&sources->spool->is_ring, is_ring);
	for (size_t i = 0; i < sources->count; i++) {
		const struct source *source = &sources->at[i];
		const int idleness = atomic_load(&sources->spool->idleness[i]);
		const bool is_wanted =
			idleness == KES_IDLE ? kes_backlog_awaits_watermark(sources->backlog, source->number)
					     : idleness == KES_IDLE_IN_RING && !is_ring;
		if (!is_wanted || !source->worker.link)
			continue;
		atomic_store(&sources->spool->idleness[i], KES_NOT_IDLE);
		Kestrace__WorkerStatus order = KESTRACE__WORKER_STATUS__INIT;
		KES_SET(&order, wants_flush, true);
		kes_link_send_control(source->worker.link, &order.base);
	}
}

bool kes_sources_all_idle(const struct kes_sources *sources)
{
	for (size_t i = 0; i < sources->count; i++)
		if (sources->at[i].has_data && sources->at[i].worker.link &&
		    atomic_load(&sources->spool->idleness[i]) == KES_NOT_IDLE)
			return false;
	return sources->ordered == KESTRACE__WORKER_STATUS__STAGE__ENABLED;
}

bool kes_sources_all_at(const struct kes_sources *sources, Kestrace__WorkerStatus__Stage stage)
{
	for (size_t i = 0; i < sources->count; i++)
		if (sources->at[i].stage < stage)
			return false;
	return true;
}

bool kes_sources_have_stuck_worker(const struct kes_sources *sources)
{
	return sources->has_stuck_worker;
}

bool kes_sources_all_ended(const struct kes_sources *sources)
{
	for (size_t i = 0; i < sources->count; i++)
		if (sources->at[i].worker.link)
			return false;
	return true;
}

/*
 * A full spool makes a running source wait, but not one that is starting or stopping. What that adds is
 * bounded by its STATE, or by the kernel's buffers.
 */
static bool is_held_back(const struct kes_sources *sources, const struct source *source)
{
	return sources->ordered != KESTRACE__WORKER_STATUS__STAGE__FINISHED &&
	       source->stage >= KESTRACE__WORKER_STATUS__STAGE__ENABLED &&
	       kes_backlog_is_full(sources->backlog);
}

/* When a worker will have been silent for too long. */
static uint64_t overdue_ms(const struct kes_sources *sources, const struct source *source)
{
	const bool awaits_others = sources->ordered == KESTRACE__WORKER_STATUS__STAGE__PREPARED &&
				   source->stage >= KESTRACE__WORKER_STATUS__STAGE__PREPARED;
	if (!source->worker.link || awaits_others || source->is_deferred || is_held_back(sources, source))
		return KES_NEVER;
	const uint64_t received_ms = kes_link_last_received_ms(source->worker.link);
	return KES_MAX(received_ms, source->timeout_start_ms) + sources->info->config->source_timeout_ms;
}

static bool hangs(const struct kes_sources *sources, struct source *source)
{
	const uint64_t now_ms = kes_now_ms(), due_ms = overdue_ms(sources, source);
	// Whatever kept this process from running on time may have kept the worker too.
	if (due_ms == KES_NEVER || now_ms >= due_ms + LATE_MS)
		source->timeout_start_ms = now_ms;
	return now_ms >= overdue_ms(sources, source);
}

uint64_t kes_sources_poll(const struct kes_sources *sources, struct pollfd *fds)
{
	if (sources->spool) {
		atomic_store_explicit(&sources->spool->has_spare_room,
				      kes_backlog_has_spare_room(sources->backlog), memory_order_relaxed);
		atomic_store_explicit(&sources->spool->is_full,
				      sources->ordered != KESTRACE__WORKER_STATUS__STAGE__FINISHED &&
					      kes_backlog_is_full(sources->backlog),
				      memory_order_relaxed);
	}
	uint64_t deadline_ms = sources->shrink_due_ms;
	for (size_t i = 0; i < sources->count; i++) {
		const struct source *source = &sources->at[i];
		fds[i] = source->worker.link ? kes_link_pollfd(source->worker.link)
					     : (struct pollfd){ .fd = -1 };
		if (is_held_back(sources, source))
			fds[i].events &= ~POLLIN;  // a hang-up still shows
		const uint64_t due_ms = overdue_ms(sources, source);
		deadline_ms = KES_MIN(deadline_ms, due_ms);
	}
	fds[sources->count] = (struct pollfd){ .fd = sources->triggers, .events = POLLIN };
	return deadline_ms;
}

static void take_triggers(struct kes_sources *sources)
{
	struct kes_worker_trigger trigger;
	ssize_t size;
	while ((size = read(sources->triggers, &trigger, sizeof(trigger))) == sizeof(trigger)) {
		trigger.cause[sizeof(trigger.cause) - 1] = '\0';
		sources->callbacks.on_trigger(sources->callbacks.context, trigger.time_ns, trigger.cause);
	}
	if (size == 0)
		kes_close(&sources->triggers);
}

static int take_status(struct kes_sources *sources, struct source *source, const struct kes_frame *frame,
		       struct kes_error *err)
{
	KES_AUTO(message)
	Kestrace__WorkerStatus *status =
		(Kestrace__WorkerStatus *)kes_frame_control(frame, &kestrace__worker_status__descriptor);
	if (!status)
		return kes_fail_memory(err);
	if (status->stage == KESTRACE__WORKER_STATUS__STAGE__FAILED)
		return kes_fail(err, -EIO, "%s", kes_str_of(status->failure).at);
	if (status->command_variable)
		sources->callbacks.on_variable(sources->callbacks.context, status->command_variable);
	else if (status->uses_cache)
		sources->uses_cache = true;
	else if (status->has_state_watermark_ns)
		kes_backlog_note_state_watermark(sources->backlog, source->number,
						 status->state_watermark_ns);
	else if (!status->has_frame_rules)
		source->stage = status->stage;
	else if (!sources->info->writes_files)
		kes_rule_requests_add(&sources->rule_requests, source->number,
				      kes_message_str(status->frame_rules));
	enable_deferred(sources);
	return 0;
}

static int take_frames(struct kes_sources *sources, struct source *source, struct kes_error *err)
{
	struct kes_frame frame;
	int result;
	while ((result = kes_link_next(source->worker.link, &frame, err)) > 0) {
		if (frame.frame_class == KES_FRAME_CONTROL) {
			KES_TRY(take_status(sources, source, &frame, err));
			continue;
		}
		frame.source = source->number;
		if (frame.frame_class == KES_FRAME_STATE) {
			source->burst_bytes += frame.body_size;
			if (frame.key == KES_STATE_KEY_WARNINGS)
				kes_notice_warnings(sources->info, sources->host, &frame);
		}
		KES_TRY(kes_backlog_add(sources->backlog, &frame, err));
	}
	return result;
}

/* @failure is null if it finished as it should. */
static void end_source(struct kes_sources *sources, struct source *source, struct kes_error *failure)
{
	struct kes_error death;
	const pid_t pid = source->worker.pid;
	const bool died = kes_child_end(&source->worker, &death) < 0;
	sources->has_stuck_worker |= kill(pid, 0) == 0;
	kes_backlog_source_ended(sources->backlog, source->number);
	Kestrace__SourceEnd end = KESTRACE__SOURCE_END__INIT;
	KES_SET(&end, source, source->number);
	if (failure) {
		if (failure->code == -ECONNRESET)
			kes_error_set(failure, -ECONNRESET, "%s", died ? death.text : "its process exited");
		kes_journal_recover(sources->info->daemon->state_dir);
		sources->callbacks.on_failure(sources->callbacks.context, source->name,
					      source->stage >= KESTRACE__WORKER_STATUS__STAGE__ENABLED,
					      failure);
		end.failure = failure->text;
	}
	kes_backlog_add_state(sources->backlog, KES_SESSION_KEY_SOURCE_END + end.source,
			      KES_PACKET(SOURCE_END, source_end, &end));
}

void kes_sources_serve(struct kes_sources *sources, const struct pollfd *fds)
{
	if (fds[sources->count].revents)
		take_triggers(sources);
	if (kes_now_ms() >= sources->shrink_due_ms) {
		sources->shrink_due_ms = KES_NEVER;
		kes_resident_shrink();
	}
	for (size_t i = 0; i < sources->count; i++) {
		struct source *source = &sources->at[i];
		if (!source->worker.link)
			continue;
		if (fds[i].revents == POLLOUT) {
			kes_link_flush(source->worker.link);
		} else if (fds[i].revents) {
			kes_link_exchange(source->worker.link);
			// A ring must hear of a trigger before it takes the frames that followed that.
			take_triggers(sources);
		} else if (source->burst_bytes >= KES_STATE_BURST_BYTES) {
			source->burst_bytes = 0;
			kes_resident_trim_heap(source->worker.link);
			if (!source->has_data)
				sources->shrink_due_ms = kes_now_ms() + KES_SETTLED_AFTER_MS;
		}
		struct kes_error failure;
		int result = take_frames(sources, source, &failure);
		if (result == 0 && hangs(sources, source))
			result = kes_fail(&failure, -ETIMEDOUT,
					  "it was killed after %u ms of silence (source_timeout_ms)",
					  sources->info->config->source_timeout_ms);
		const bool finished = source->stage == KESTRACE__WORKER_STATUS__STAGE__FINISHED;
		if (finished || result < 0)
			end_source(sources, source, finished ? NULL : &failure);
	}
}
