/* The source `ftrace`: its life from prepare to release. */
#include "base/clock.h"
#include "common/uevent.h"
#include "ftrace/images.h"
#include "ftrace/probes.h"
#include "ftrace/sources.h"
#include "ftrace/stream.h"
#include "ftrace/task_names.h"
#include "ftrace/triggers.h"

enum {
	// An event is stamped a moment before it can be read.
	COMMIT_MARGIN_MS = 50,
};

static int collect(struct kes_ftrace *ftrace, struct kes_drain_result *result, struct kes_error *err);

static int on_pressure(void *context, struct kes_error *err)
{
	struct kes_drain_result result;
	return collect(context, &result, err);
}

static int collect(struct kes_ftrace *ftrace, struct kes_drain_result *result, struct kes_error *err)
{
	kes_triggers_check_events(ftrace);
	KES_TRY(kes_ftrace_drain(ftrace, result, err));
	KES_TRY(kes_task_names_send_changes(ftrace->tasks, err));
	const int64_t complete_ns = (int64_t)(result->complete_until_ns - COMMIT_MARGIN_MS * KES_NS_PER_MS) -
				    ftrace->clock_offset_ns;
	ftrace->host->watermark(ftrace->host, (uint64_t)KES_MAX(complete_ns, 0));
	return result->more ? ftrace->host->set_timer(ftrace->host, 0, on_pressure) : 0;
}

static int watch_streams(struct kes_ftrace *ftrace, kes_callback callback)
{
	for (size_t i = 0; i < ftrace->streams.count; i++) {
		// A CPU that has never been online has no buffer, and would always poll as failed.
		struct pollfd probe = { .fd = ftrace->streams.at[i].fd, .events = POLLIN };
		const bool usable = callback && !ftrace->streams.at[i].thread && poll(&probe, 1, 0) >= 0 &&
				    !(probe.revents & POLLERR);
		KES_TRY(ftrace->host->watch(ftrace->host, probe.fd, usable ? callback : NULL));
	}
	ftrace->watching = callback != NULL;
	return 0;
}

static bool any_stream_is_readable(const struct kes_ftrace *ftrace)
{
	for (size_t i = 0; i < ftrace->streams.count; i++) {
		struct pollfd probe = { .fd = ftrace->streams.at[i].fd, .events = POLLIN };
		if (!ftrace->streams.at[i].thread && poll(&probe, 1, 0) > 0)
			return true;
	}
	return false;
}

/* Older kernels poll as readable for a single event. Then the timer alone serves, until the next flush. */
static int on_readable(void *context, struct kes_error *err)
{
	struct kes_ftrace *ftrace = context;
	// Streams that woke us together were all drained by the first call.
	if (!any_stream_is_readable(ftrace))
		return 0;
	struct kes_drain_result result;
	KES_TRY(collect(ftrace, &result, err));
	if (!kes_stream_repays_waking(&ftrace->buffers[KES_BUFFER_INSTANCE], result.bytes))
		return watch_streams(ftrace, NULL);
	return 0;
}

static int flush(void *context, struct kes_error *err)
{
	struct kes_ftrace *ftrace = context;
	KES_TRY(on_pressure(ftrace, err));
	return ftrace->watching ? 0 : watch_streams(ftrace, on_readable);
}

static int on_uevent(void *context, struct kes_error *err)
{
	struct kes_ftrace *ftrace = context;
	const uint32_t about = kes_uevent_drain(ftrace->uevents);
	if (about & KES_UEVENT_CPU) {
		ftrace->watching = false;
		KES_TRY(kes_task_names_cpus_changed(ftrace->tasks, err));
	}
	if (!(about & KES_UEVENT_MODULE))
		return 0;
	kes_probes_follow_modules(ftrace);
	return kes_ftrace_send_strings(ftrace, err);
}

static int take_markers(struct kes_ftrace *ftrace, struct kes_error *err)
{
	const int result = kes_ftrace_take_top(ftrace, err);
	if (result != -EBUSY)
		return result;
	kes_emit_warning(ftrace->host,
			 "markers and trace_printk go to the top-level buffer, which is in use: %s. Only "
			 "what is written to %s/trace_marker is recorded",
			 err->text, ftrace->buffers[KES_BUFFER_INSTANCE].folder.path);
	return 0;
}

static int prepare(const struct kes_setup *setup, void **context, struct kes_error *err)
{
	struct kes_ftrace *ftrace = malloc(sizeof(*ftrace));
	if (!ftrace)
		return kes_fail_memory(err);
	*ftrace = (struct kes_ftrace){ .host = setup->host,
				       .setup = setup,
				       .config = (const Kestrace__FtraceConfig *)setup->config,
				       .buffers = { { .folder.fd = -1 }, { .folder.fd = -1 } },
				       .uevents = kes_uevent_open() };
	*context = ftrace;
	kes_error_set(&ftrace->nothing_because, -EINVAL, "it names no event and no tracer");

	KES_TRY(kes_ftrace_check_task_filter(ftrace, err));
	KES_TRY(kes_tracefs_open(&ftrace->buffers[KES_BUFFER_TOP].folder, err));
	KES_TRY(kes_probes_define(ftrace, err));
	KES_TRY(kes_ftrace_make_instance(ftrace, err));
	KES_TRY(kes_probes_enable(ftrace, err));
	KES_TRY(kes_ftrace_enable_events(ftrace, err));
	KES_TRY(kes_ftrace_prepare_tracer(ftrace, err));
	KES_TRY(kes_triggers_prepare(ftrace, err));
	if (ftrace->wants_markers)
		KES_TRY(take_markers(ftrace, err));
	else if (!ftrace->events.count && !ftrace->tracer_buffer)
		return kes_fail(err, -EINVAL, "there is nothing to record: %s", ftrace->nothing_because.text);
	if (ftrace->uevents >= 0)
		KES_TRY(setup->host->watch(setup->host, ftrace->uevents, on_uevent));
	return kes_task_names_open(ftrace, on_pressure, err);
}

static int send_state(void *context, struct kes_error *err)
{
	struct kes_ftrace *ftrace = context;
	// Once it runs, only the names grow.
	if (ftrace->streams.count)
		return kes_task_names_send_all(ftrace->tasks, err);
	KES_TRY(kes_ftrace_send_layout(ftrace, err));
	KES_TRY(kes_image_send_kernel(ftrace->host, err));
	KES_TRY(kes_ftrace_send_strings(ftrace, err));
	return kes_task_names_send_all(ftrace->tasks, err);
}

static int switch_tracing(const struct kes_ftrace *ftrace, const char *on, struct kes_error *err)
{
	for (uint32_t i = 0; i < KES_BUFFER_COUNT; i++)
		if (ftrace->buffers[i].is_ours)
			KES_TRY(kes_tracefs_write(&ftrace->buffers[i].folder, "tracing_on", on, err));
	return 0;
}

static int enable(void *context, struct kes_error *err)
{
	struct kes_ftrace *ftrace = context;
	// Only now do all of the session's own processes exist, to be left out.
	KES_TRY(kes_ftrace_filter_tasks(ftrace, err));
	// A tracer cannot start once its buffer has a reader.
	KES_TRY(kes_ftrace_start_tracer(ftrace, err));
	KES_TRY(switch_tracing(ftrace, "1", err));
	KES_TRY(kes_ftrace_open_streams(ftrace, err));
	KES_TRY(kes_triggers_enable(ftrace, on_pressure, err));
	return watch_streams(ftrace, on_readable);
}

/* A kernel warning with traceoff_on_warning, or another tracer's reset, can do either. */
static void warn_if_disturbed(const struct kes_ftrace *ftrace)
{
	for (uint32_t i = 0; i < KES_BUFFER_COUNT; i++) {
		const struct kes_tracefs *folder = &ftrace->buffers[i].folder;
		if (!ftrace->buffers[i].is_ours)
			continue;
		KES_AUTO(buf) struct kes_buf clock = { 0 };
		struct kes_error ignored;
		if (kes_tracefs_offers(folder, "tracing_on", "0"))
			kes_emit_warning(
				ftrace->host,
				"something else switched %s/tracing_on off, so events after that are missing",
				folder->path);
		if (kes_tracefs_setting(folder, "trace_clock", &clock, &ignored) == 0 &&
		    !kes_str_is(kes_buf_str(&clock), ftrace->clock))
			kes_emit_warning(
				ftrace->host,
				"something else changed %s/trace_clock, so times after that are wrong",
				folder->path);
	}
}

static int stop(void *context, struct kes_error *err)
{
	struct kes_ftrace *ftrace = context;
	warn_if_disturbed(ftrace);
	kes_triggers_check_events(ftrace);
	KES_TRY(switch_tracing(ftrace, "0", err));
	kes_probes_warn_of_misses(ftrace);
	KES_TRY(kes_task_names_send_changes(ftrace->tasks, err));
	KES_TRY(kes_ftrace_send_strings(ftrace, err));
	return kes_ftrace_drain_last(ftrace, err);
}

static void release(void *context)
{
	struct kes_ftrace *ftrace = context;
	kes_ftrace_close_streams(ftrace);
	kes_triggers_free(ftrace);
	if (ftrace->tasks)
		kes_task_names_free(ftrace->tasks);
	for (uint32_t i = 0; i < KES_BUFFER_COUNT; i++)
		kes_close(&ftrace->buffers[i].folder.fd);
	kes_close(&ftrace->uevents);
	KES_VEC_FREE(&ftrace->cpus);
	KES_VEC_FREE(&ftrace->probes);
	kes_strings_free(&ftrace->events);
	free(ftrace);
}

const struct kes_source kes_ftrace_source = {
	.size = sizeof(struct kes_source),
	.flags = KES_SOURCE_HAS_DATA,
	.name = "ftrace",
	.description = "kernel events, function calls and markers",
	.config_type = &kestrace__ftrace_config__descriptor,
	.prepare = prepare,
	.send_state = send_state,
	.enable = enable,
	.flush = flush,
	.stop = stop,
	.release = release,
	.list = kes_ftrace_list,
	.check = kes_ftrace_check,
};
