/* Getting and setting up the kernel buffers that a session records in. */
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/cpu_list.h"
#include "ftrace/ftrace.h"

#define TOP_CLAIM "ftrace-top-level"

enum {
	OFFSET_READINGS = 5,
	STATS_RESOLUTION_NS = 1000,
};

int kes_ftrace_set(struct kes_ftrace *ftrace, const struct kes_ftrace_buffer *buffer, const char *file,
		   const char *value, struct kes_error *err)
{
	if (buffer == &ftrace->buffers[KES_BUFFER_TOP]) {
		KES_AUTO(buf) struct kes_buf old = { 0 }, path = { 0 };
		KES_TRY(kes_tracefs_setting(&buffer->folder, file, &old, err));
		kes_buf_printf(&path, "%s/%s", buffer->folder.path, file);
		KES_TRY(kes_emit_undo(ftrace->host, KES_UNDO_WRITE, kes_buf_text(&path), kes_buf_text(&old),
				      err));
	}
	return kes_tracefs_write(&buffer->folder, file, value, err);
}

uint64_t kes_ftrace_now(const struct kes_ftrace *ftrace)
{
	struct kes_cpu_stats stats;
	struct kes_error ignored;
	if (!ftrace->clock_is_sessions && kes_tracefs_stats(&ftrace->buffers[KES_BUFFER_INSTANCE].folder,
							    ftrace->cpus.at[0], &stats, &ignored) == 0)
		return stats.now_ns;
	return kes_clock_ns(ftrace->setup->clock_id) + (uint64_t)ftrace->clock_offset_ns;
}

static int choose_clock(struct kes_ftrace *ftrace, struct kes_error *err)
{
	const struct kes_tracefs *instance = &ftrace->buffers[KES_BUFFER_INSTANCE].folder;
	ftrace->clock = ftrace->setup->clock_name;
	if (kes_tracefs_offers(instance, "trace_clock", ftrace->clock))
		return 0;
	if (strcmp(ftrace->clock, "boot") != 0)
		return kes_fail(
			err, -ENOTSUP,
			"this kernel has no trace clock \"%s\"; `kestrace list` shows those that it has",
			ftrace->clock);
	ftrace->clock = kes_tracefs_offers(instance, "trace_clock", "mono") ? "mono" : "global";
	kes_emit_warning(ftrace->host, "this kernel has no trace clock \"boot\", so times are on \"%s\"",
			 ftrace->clock);
	return 0;
}

/* Even a clock of the session's own name is checked: a time namespace shifts ours, not the kernel's. */
static int measure_clock_offset(struct kes_ftrace *ftrace, struct kes_error *err)
{
	const struct kes_host *host = ftrace->host;
	const bool has_posix_twin =
		strcmp(ftrace->clock, ftrace->setup->clock_name) == 0 &&
		(ftrace->setup->clock_id != CLOCK_MONOTONIC_RAW || strcmp(ftrace->clock, "mono_raw") == 0);
	uint64_t narrowest_ns = UINT64_MAX;
	for (uint32_t i = 0; i < OFFSET_READINGS; i++) {
		struct kes_cpu_stats stats;
		const uint64_t before_ns = host->now_ns(host);
		KES_TRY(kes_tracefs_stats(&ftrace->buffers[KES_BUFFER_INSTANCE].folder, ftrace->cpus.at[0],
					  &stats, err));
		const uint64_t after_ns = host->now_ns(host);
		if (has_posix_twin && stats.now_ns + STATS_RESOLUTION_NS >= before_ns &&
		    stats.now_ns <= after_ns + STATS_RESOLUTION_NS) {
			ftrace->clock_is_sessions = true;
			ftrace->clock_offset_ns = 0;
			return 0;
		}
		if (after_ns - before_ns < narrowest_ns) {
			narrowest_ns = after_ns - before_ns;
			ftrace->clock_offset_ns = (int64_t)(stats.now_ns - (before_ns + narrowest_ns / 2));
		}
	}
	return 0;
}

static int check_memory(const struct kes_ftrace *ftrace, struct kes_error *err)
{
	KES_AUTO(buf) struct kes_buf meminfo = { 0 };
	struct kes_str rest;
	uint64_t available_kb;
	if (kes_file_read("/proc/meminfo", 1 << 20, &meminfo, err) < 0 ||
	    !kes_str_find(kes_buf_str(&meminfo), "MemAvailable:", &rest) ||
	    !kes_str_to_u64(kes_str_word(&rest), 10, &available_kb))
		return 0;
	// At stop, what the rings hold goes into the spool while they are still there.
	const uint64_t most_kb = available_kb / 2 / ftrace->cpus.count;
	if (ftrace->config->buffer_size_kb <= most_kb)
		return 0;
	return kes_fail(err, -ENOMEM,
			"%u KiB for each of %zu CPUs would exhaust the device's %" PRIu64
			" KiB of available memory; lower --buffer-size (buffer_size_kb) to %" PRIu64
			"K or less",
			ftrace->config->buffer_size_kb, ftrace->cpus.count, available_kb, most_kb);
}

static int set_size(struct kes_ftrace *ftrace, struct kes_ftrace_buffer *buffer, struct kes_error *err)
{
	if (!ftrace->config->buffer_size_kb)
		return kes_fail(err, -EINVAL, "buffer_size_kb must be at least 1");
	KES_TRY(check_memory(ftrace, err));
	KES_AUTO(buf) struct kes_buf text = { 0 };
	KES_TRY(kes_tracefs_setting(&buffer->folder, "buffer_size_kb", &text, err));
	// "X": the CPUs have sizes of their own, which one write could not restore.
	if (!kes_str_is(kes_buf_str(&text), "X")) {
		text.size = 0;
		kes_buf_add_decimal(&text, ftrace->config->buffer_size_kb, 0, ' ');
		KES_TRY(kes_ftrace_set(ftrace, buffer, "buffer_size_kb", kes_buf_text(&text), err));
		KES_TRY(kes_tracefs_setting(&buffer->folder, "buffer_size_kb", &text, err));
	}
	uint64_t size_kb = ftrace->config->buffer_size_kb;
	kes_str_to_u64(kes_buf_str(&text), 10, &size_kb);
	buffer->size_kb = (uint32_t)size_kb;
	return 0;
}

static int set_cpus(struct kes_ftrace *ftrace, const struct kes_ftrace_buffer *buffer, struct kes_error *err)
{
	struct kes_cpu_list wanted, possible = { { 0 } };
	for (size_t i = 0; i < ftrace->cpus.count && ftrace->cpus.at[i] < KES_CPUS_MAX; i++)
		possible.words[ftrace->cpus.at[i] / 32] |= 1U << (ftrace->cpus.at[i] % 32);
	wanted = possible;
	if (ftrace->config->cpus)
		KES_TRY(kes_cpu_list_parse(ftrace->config->cpus, &wanted, err));
	for (uint32_t cpu = 0; cpu < KES_CPUS_MAX; cpu++)
		if (kes_cpu_list_has(&wanted, cpu) && !kes_cpu_list_has(&possible, cpu))
			return kes_fail(err, -EINVAL, "this device has no CPU %u; its last is %u", cpu,
					ftrace->cpus.at[ftrace->cpus.count - 1]);
	if (!ftrace->config->cpus && !kes_tracefs_has(&buffer->folder, "tracing_cpumask"))
		return 0;
	KES_AUTO(buf) struct kes_buf mask = { 0 };
	kes_cpu_list_add_mask(&wanted, &mask);
	return kes_ftrace_set(ftrace, buffer, "tracing_cpumask", kes_buf_text(&mask), err);
}

/* An instance starts with a copy of the top level's options, whatever someone left them as. */
static int set_options(struct kes_ftrace *ftrace, const struct kes_ftrace_buffer *buffer,
		       struct kes_error *err)
{
	static const char *const options[][2] = {
		{ "options/overwrite", "1" },
		{ "options/markers", "1" },
		{ "options/stacktrace", "0" },
		{ "options/userstacktrace", "0" },
	};
	for (size_t i = 0; i < KES_COUNT(options); i++)
		if (kes_tracefs_has(&buffer->folder, options[i][0]) &&
		    !kes_tracefs_offers(&buffer->folder, options[i][0], options[i][1]))
			KES_TRY(kes_ftrace_set(ftrace, buffer, options[i][0], options[i][1], err));
	return 0;
}

static int set_up(struct kes_ftrace *ftrace, struct kes_ftrace_buffer *buffer, struct kes_error *err)
{
	KES_TRY(kes_ftrace_set(ftrace, buffer, "tracing_on", "0", err));
	// Setting the clock also clears the buffer and its counters, here and when it is set back.
	KES_TRY(kes_ftrace_set(ftrace, buffer, "trace_clock", ftrace->clock, err));
	KES_TRY(set_size(ftrace, buffer, err));
	KES_TRY(set_cpus(ftrace, buffer, err));
	KES_TRY(set_options(ftrace, buffer, err));

	KES_AUTO(buf) struct kes_buf header_page = { 0 };
	KES_TRY(kes_tracefs_read(&buffer->folder, "events/header_page", &header_page, err));
	KES_TRY(kes_page_layout_parse(kes_buf_str(&header_page), KES_HOST_BIG_ENDIAN, &buffer->layout, err));
	buffer->is_ours = true;
	return 0;
}

/* Anyone's open file keeps an instance from being removed. These steps follow the rmdir, and matter only
 * then. */
static int note_quieting(const struct kes_host *host, const char *instance, struct kes_error *err)
{
	static const char *const steps[][2] = {
		{ "buffer_size_kb", "1" },
		{ "current_tracer", "nop" },
		{ "events/enable", "0" },
		{ "tracing_on", "0" },
	};
	for (size_t i = 0; i < KES_COUNT(steps); i++) {
		KES_AUTO(buf) struct kes_buf path = { 0 };
		kes_buf_printf(&path, "%s/%s", instance, steps[i][0]);
		KES_TRY(kes_emit_undo(host, KES_UNDO_WRITE, kes_buf_text(&path), steps[i][1], err));
	}
	return 0;
}

static int make_folder(struct kes_ftrace *ftrace, const char *suffix, struct kes_tracefs *out,
		       struct kes_error *err)
{
	const struct kes_tracefs *top = &ftrace->buffers[KES_BUFFER_TOP].folder;
	if (!kes_tracefs_has(top, "instances"))
		return kes_fail(err, -ENOTSUP,
				"this kernel's ftrace has no instances; they came with Linux 3.10");

	KES_AUTO(buf) struct kes_buf path = { 0 };
	kes_buf_printf(&path, "%s/instances/kestrace-%s%s", top->path, ftrace->setup->session_id, suffix);
	KES_TRY(kes_buf_check(&path, err));
	KES_TRY(note_quieting(ftrace->host, kes_buf_text(&path), err));
	KES_TRY(kes_emit_undo(ftrace->host, KES_UNDO_RMDIR, kes_buf_text(&path), NULL, err));
	if (mkdir(kes_buf_text(&path), 0750) < 0) {
		kes_error_set_errno(err, "make %s", kes_buf_text(&path));
		return kes_tracefs_explain(err);
	}
	return kes_tracefs_open_at(top, kes_buf_text(&path) + strlen(top->path) + 1, out, err);
}

int kes_ftrace_make_watch_instance(struct kes_ftrace *ftrace, struct kes_ftrace_buffer *out,
				   struct kes_error *err)
{
	KES_TRY(make_folder(ftrace, "-trigger", &out->folder, err));
	KES_TRY(kes_ftrace_set(ftrace, out, "tracing_on", "0", err));
	KES_TRY(kes_ftrace_set(ftrace, out, "trace_clock", ftrace->clock, err));
	KES_TRY(kes_ftrace_set(ftrace, out, "buffer_size_kb", "1", err));
	KES_TRY(set_cpus(ftrace, out, err));
	KES_TRY(set_options(ftrace, out, err));
	KES_TRY(kes_ftrace_set(ftrace, out, "options/overwrite", "0", err));
	if (kes_tracefs_has(&out->folder, "buffer_percent"))
		KES_TRY(kes_ftrace_set(ftrace, out, "buffer_percent", "0", err));
	KES_AUTO(buf) struct kes_buf header_page = { 0 };
	KES_TRY(kes_tracefs_read(&out->folder, "events/header_page", &header_page, err));
	return kes_page_layout_parse(kes_buf_str(&header_page), KES_HOST_BIG_ENDIAN, &out->layout, err);
}

int kes_ftrace_make_instance(struct kes_ftrace *ftrace, struct kes_error *err)
{
	struct kes_ftrace_buffer *instance = &ftrace->buffers[KES_BUFFER_INSTANCE];
	KES_TRY(make_folder(ftrace, "", &instance->folder, err));
	KES_TRY(kes_tracefs_cpus(&instance->folder, &ftrace->cpus, err));
	// On 6.1, resizing any buffer cancels the growth that the top-level one is due at its first use,
	// and would leave later tracers with 7 KiB. This write lets that growth happen first.
	KES_TRY(kes_tracefs_write(&instance->folder, "events/enable", "0", err));
	KES_TRY(choose_clock(ftrace, err));
	KES_TRY(set_up(ftrace, instance, err));
	return measure_clock_offset(ftrace, err);
}

int kes_ftrace_take_top(struct kes_ftrace *ftrace, struct kes_error *err)
{
	struct kes_ftrace_buffer *top = &ftrace->buffers[KES_BUFFER_TOP];
	if (top->is_ours)
		return 0;
	const int claimed = ftrace->host->claim(ftrace->host, TOP_CLAIM, 0);
	if (claimed < 0)
		return kes_fail(err, claimed, "%s",
				claimed == -EBUSY ? KES_OTHER_SESSION : strerror(-claimed));
	const int leftovers = kes_ftrace_top_is_free(&top->folder, err);
	if (leftovers < 0) {
		ftrace->host->unclaim(ftrace->host, TOP_CLAIM);
		return leftovers;
	}
	if (leftovers)
		kes_emit_warning(ftrace->host, "cleared %d old markers from the top-level trace buffer",
				 leftovers);
	return set_up(ftrace, top, err);
}
