#include "ftrace/boot/takeover.h"

#include <fcntl.h>
#include <inttypes.h>

#include "base/clock.h"
#include "common/sysctls.h"
#include "ftrace/boot/boot_arguments.h"
#include "ftrace/buffers.h"
#include "ftrace/other_users.h"
#include "kernel/event_names.h"

#define BOOT_AGAIN "Boot again, or record without --since-boot"

enum {
	BOOTCONFIG_MAX = 64 << 10,
	KERNELS_DEFAULT_KB = 1408,
	// The first initcalls run before the kernel has counted a tick.
	FIRST_INITCALL_MAX_MS = 1000,
};

/* The counters of all CPUs together. */
static int sum_stats(const struct kes_tracefs *top, struct kes_cpu_stats *sum, struct kes_error *err)
{
	struct kes_cpu_numbers cpus = { 0 };
	*sum = (struct kes_cpu_stats){ .oldest_ns = UINT64_MAX };
	int result = kes_tracefs_cpus(top, &cpus, err);
	for (size_t i = 0; i < cpus.count && result == 0; i++) {
		struct kes_cpu_stats stats = { 0 };
		result = kes_tracefs_stats(top, cpus.at[i], &stats, err);
		sum->entries += stats.entries;
		sum->read += stats.read;
		sum->overrun += stats.overrun;
		sum->dropped += stats.dropped;
		if (stats.entries)
			sum->oldest_ns = KES_MIN(sum->oldest_ns, stats.oldest_ns);
	}
	KES_VEC_FREE(&cpus);
	return result;
}

/* A bootconfig can set up anything, and is not on the command line. */
static bool has_bootconfig_tracing(void)
{
	KES_AUTO(buf) struct kes_buf text = { 0 };
	return kes_file_read("/proc/bootconfig", BOOTCONFIG_MAX, &text, &(struct kes_error){ 0 }) == 0 &&
	       (kes_str_starts(kes_buf_str(&text), "ftrace.") ||
		kes_str_find(kes_buf_str(&text), "\nftrace.", NULL));
}

static int check_filters(const struct kes_ftrace *ftrace, struct kes_error *err)
{
	const struct kes_tracefs *top = kes_ftrace_top(ftrace);
	for (size_t i = 0; i < ftrace->boot.events.count; i++) {
		const struct kes_event_path path = kes_event_path(ftrace->boot.events.at[i], "filter");
		char filter[16] = "";
		kes_file_read_line(top->fd, path.text, filter, sizeof(filter));
		if (filter[0] && strcmp(filter, "none") != 0)
			return kes_fail(err, -EBUSY,
					"someone else is using the boot's buffer: %s/%s is set. " BOOT_AGAIN,
					top->path, path.text);
	}
	return 0;
}

static int check_against_arguments(const struct kes_ftrace *ftrace, struct kes_error *err)
{
	const struct kes_boot_tracing *boot = &ftrace->boot;
	const struct kes_tracefs *top = kes_ftrace_top(ftrace);
	KES_AUTO(buf) struct kes_buf text = { 0 };
	KES_TRY(kes_kernel_command_line(&text, err));
	const struct kes_str line = kes_buf_str(&text);
	const bool has_bootconfig = has_bootconfig_tracing();
	if (!has_bootconfig && !kes_boot_arguments_trace(line))
		return kes_fail(
			err, -ENOENT,
			"this boot was not traced; add what `kestrace boot-args` prints to the kernel's "
			"command line, and boot again");
	if (!boot->events.count && !boot->tracer[0])
		return kes_fail(
			err, -ENOENT,
			"the kernel traces nothing: an earlier session has taken this boot's events, "
			"something switched them off, or it knows none of them (see dmesg). " BOOT_AGAIN);
	const char *other =
		boot->tracer[0] && !kes_boot_arguments_start_tracer(line, boot->tracer) ? boot->tracer : NULL;
	for (size_t i = 0; i < boot->events.count && !other; i++)
		if (!kes_boot_arguments_enable(line, boot->events.at[i]))
			other = boot->events.at[i];
	if (other && !has_bootconfig)
		return kes_fail(
			err, -EBUSY,
			"someone else is using the boot's buffer: %s is enabled in %s, but not by the "
			"kernel's arguments. " BOOT_AGAIN,
			other, top->path);
	if (kes_tracefs_lists_any(top, "set_event_pid"))
		return kes_fail(
			err, -EBUSY,
			"someone else is using the boot's buffer: %s/set_event_pid is set. " BOOT_AGAIN,
			top->path);
	return has_bootconfig ? 0 : check_filters(ftrace, err);
}

/* Changing a buffer's clock clears it, so the session takes the one that it has. */
static int read_clock(struct kes_ftrace *ftrace, struct kes_error *err)
{
	KES_AUTO(buf) struct kes_buf text = { 0 };
	KES_TRY(kes_tracefs_setting(kes_ftrace_top(ftrace), "trace_clock", &text, err));
	char *clock = ftrace->boot.clock;
	kes_str_copy(clock, sizeof(ftrace->boot.clock), kes_buf_str(&text));
	if (!kes_tracefs_text_has_word(kes_str_of("local global perf mono mono_raw boot"), clock))
		return kes_fail(err, -ENOTSUP,
				"the boot was traced on the clock \"%s\", which is not a steady count of "
				"nanoseconds; boot with trace_clock=local",
				clock);
	const char *asked = ftrace->setup->clock_name;
	if (strcmp(asked, "local") != 0 && strcmp(asked, clock) != 0)
		return kes_fail(
			err, -EINVAL,
			"the boot was traced on the clock \"%s\", and a change to \"%s\" would clear its "
			"events; leave --clock out",
			clock, asked);
	return 0;
}

static int read_settings(struct kes_ftrace *ftrace, struct kes_error *err)
{
	struct kes_boot_tracing *boot = &ftrace->boot;
	const struct kes_tracefs *top = kes_ftrace_top(ftrace);
	KES_AUTO(buf) struct kes_buf text = { 0 };
	KES_TRY(kes_tracefs_read(top, "set_event", &text, err));
	KES_TRY(kes_event_names_parse(kes_buf_str(&text), &boot->events, err));
	kes_file_read_line(top->fd, "current_tracer", boot->tracer, sizeof(boot->tracer));
	if (strcmp(boot->tracer, "nop") == 0)
		boot->tracer[0] = 0;
	return 0;
}

int kes_takeover_claim(struct kes_ftrace *ftrace, struct kes_error *err)
{
	const struct kes_tracefs *top = kes_ftrace_top(ftrace);
	if (kes_ftrace_chooses_pids(ftrace) || ftrace->config->n_comms || ftrace->config->cpus)
		return kes_fail(
			err, -EINVAL,
			"--since-boot records every task and CPU, as the kernel has since it started; "
			"choose among them when you read the capture");
	KES_TRY(read_settings(ftrace, err));
	KES_TRY(check_against_arguments(ftrace, err));
	if (kes_ftrace_claim_top_as_it_is(ftrace, err) < 0)
		return kes_wrap(err, "the boot's buffer is in use");
	struct kes_cpu_stats stats;
	KES_TRY(sum_stats(top, &stats, err));
	if (stats.read)
		return kes_fail(err, -EBUSY,
				"someone else has read %" PRIu64
				" of the boot's events, which takes them out of "
				"the buffer. " BOOT_AGAIN,
				stats.read);
	return read_clock(ftrace, err);
}

int kes_takeover_check(const struct kes_ftrace *ftrace, struct kes_ftrace_events *events,
		       struct kes_error *err)
{
	const struct kes_boot_tracing *boot = &ftrace->boot;
	struct kes_cpu_stats stats;
	KES_TRY(sum_stats(kes_ftrace_top(ftrace), &stats, err));
	// The clock may have begun before the kernel, or have drifted since.
	const uint64_t first_ns =
		KES_MIN(stats.oldest_ns, kes_trace_clock_to_session(&ftrace->clock, stats.oldest_ns));
	if (kes_strings_has(&boot->events, "initcall/initcall_start") && !stats.overrun &&
	    (!stats.entries || first_ns > FIRST_INITCALL_MAX_MS * KES_NS_PER_MS))
		return kes_fail(
			err, -ENODATA,
			"the boot's events are gone: something has cleared the buffer, or changed its "
			"clock. " BOOT_AGAIN);
	if (stats.overrun || stats.dropped)
		kes_emit_warning(ftrace->host,
				 "the boot's buffer was full, and has lost its %s %" PRIu64
				 " events; start the session sooner, or give `kestrace boot-args` a larger "
				 "--buffer-size than %uK",
				 stats.overrun ? "first" : "last", stats.overrun + stats.dropped,
				 ftrace->buffers[KES_BUFFER_TOP].size_kb);
	for (size_t i = 0; i < boot->events.count; i++)
		if (!kes_strings_has(&events->enabled, boot->events.at[i]) &&
		    !kes_strings_add(&events->enabled, boot->events.at[i]))
			return kes_fail_memory(err);
	return 0;
}

bool kes_takeover_keeps_tracer(const struct kes_ftrace *ftrace)
{
	const Kestrace__FtraceConfig *config = ftrace->config;
	if (!config->function == !config->function_graph ||
	    strcmp(ftrace->boot.tracer, config->function ? "function" : "function_graph") != 0)
		return false;
	kes_emit_warning(ftrace->host,
			 "%s runs since the boot, and keeps the functions of the kernel's arguments",
			 ftrace->boot.tracer);
	return true;
}

static int note_step(const struct kes_ftrace *ftrace, const char *file, const char *value,
		     struct kes_error *err)
{
	return kes_ftrace_note_undo(ftrace, &ftrace->buffers[KES_BUFFER_TOP], KES_UNDO_WRITE, file, value,
				    err);
}

/* The steps are carried out last first. */
int kes_takeover_commit(const struct kes_ftrace *ftrace, struct kes_error *err)
{
	static const char *const tracer_lists[] = { "set_ftrace_filter", "set_ftrace_notrace",
						    "set_graph_function", "set_graph_notrace" };
	KES_TRY(note_step(ftrace, "tracing_on", "1", err));
	KES_TRY(note_step(ftrace, "options/overwrite", "1", err));
	if (ftrace->buffers[KES_BUFFER_TOP].size_kb > KERNELS_DEFAULT_KB)
		KES_TRY(note_step(ftrace, "buffer_size_kb", "1408", err));
	KES_TRY(note_step(ftrace, "trace", "", err));
	if (ftrace->boot.tracer[0]) {
		for (size_t i = 0; i < KES_COUNT(tracer_lists); i++)
			KES_TRY(note_step(ftrace, tracer_lists[i], "", err));
		KES_TRY(note_step(ftrace, "max_graph_depth", "0", err));
		KES_TRY(note_step(ftrace, "current_tracer", "nop", err));
	}
	return note_step(ftrace, "set_event", "", err);
}
