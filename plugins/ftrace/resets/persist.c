#include "ftrace/resets/persist.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/klog.h>
#include <sys/utsname.h>

#include "base/build_id.h"
#include "base/clock.h"
#include "base/map.h"
#include "common/sysctls.h"
#include "ftrace/buffers.h"
#include "ftrace/events/filter_files.h"
#include "ftrace/kallsyms/module_tracker.h"
#include "ftrace/kernel_image.h"
#include "ftrace/metadata.h"
#include "ftrace/other_users.h"
#include "ftrace/perf_probes.h"
#include "ftrace/resets/dump_size.h"
#include "ftrace/resets/notes.h"
#include "ftrace/resets/saved_boot.h"
#include "kernel/event_names.h"

#define DUMP_ON_OOPS "/proc/sys/kernel/ftrace_dump_on_oops"
#define NOTHING_SURVIVES "the kernel has no persistent trace buffer, and pstore does not write to ramoops"
#define CURE "add what `kestrace boot-args --persist` prints to the kernel's command line, and boot again"

enum {
	SYSLOG_ACTION_SIZE_BUFFER = 10,
	PROC_TEXT_MAX = 64 << 10,
	USUAL_BAUD = 115200,
	BITS_PER_SERIAL_BYTE = 10,
};

struct kes_persist {
	struct kes_ftrace *ftrace;
	struct kes_persistent_buffers buffers;  // the context takes the ring's folder
	int saved_boot;                         // its folder
	struct kes_pstore_records records;      // until the session starts
	KES_VEC(uint64_t) earlier_records;      // their hashes

	// Both are null without an instance for notes.
	struct kes_notes_writer *notes;
	struct kes_module_tracker *modules;
	struct kes_ftrace noted;  // the context, but with the host that writes notes
	struct kes_sent_strings strings;
	bool has_warned_of_notes;
};

static int check_config(const struct kes_ftrace *ftrace, struct kes_error *err)
{
	const Kestrace__FtraceConfig *config = ftrace->config;
	for (size_t i = 0; i < config->n_trigger; i++)
		if (config->trigger[i]->marker || config->trigger[i]->slow)
			return kes_fail(err, -EINVAL,
					"a trigger on a marker or on slow: reads the buffer, and --persist "
					"leaves it unread; use one on an event, late: or overrun:");
	if (config->since_boot)
		return kes_fail(err, -EINVAL,
				"--since-boot reads the buffer, and --persist leaves it unread; choose one");
	if (kes_ftrace_chooses_pids(ftrace) && config->n_comms)
		return kes_fail(
			err, -EINVAL,
			"only one buffer survives a reset, so --persist takes pids or names, not both");
	return 0;
}

static void warn_of_move(const struct kes_setup *setup)
{
	kes_emit_warning(
		setup->host,
		"the end of the last boot has been moved to %s/last-boot. `kestrace recover` gets it "
		"from there, but only until the next reset",
		setup->state_dir);
}

static int save_last_boot(struct kes_persist *persist, struct kes_error *err)
{
	const struct kes_setup *setup = persist->ftrace->setup;
	const struct kes_pstore_records *records = &persist->records;
	KES_TRY(persist->saved_boot = kes_saved_boot_open(setup, err));
	KES_TRY(kes_pstore_records_read(setup->state_dir, &persist->records, err));
	const int has_pages = kes_saved_boot_fill(persist->saved_boot, &persist->buffers, records, err);
	KES_TRY(has_pages);
	if (has_pages)
		warn_of_move(setup);
	kes_saved_boot_unclaim(setup);
	for (size_t i = 0; i < records->all.count; i++)
		if (!KES_VEC_PUSH(&persist->earlier_records, kes_hash(kes_buf_str(&records->all.at[i].text))))
			return kes_fail_memory(err);
	return 0;
}

static int take_top(struct kes_ftrace *ftrace, struct kes_error *err)
{
	if (kes_ftrace_claim_top(ftrace, err) < 0)
		return kes_wrap(err, "pstore can keep only the top-level buffer, which is in use");
	ftrace->buffers[KES_BUFFER_TOP].is_ours = false;
	ftrace->instance_is_top = true;
	return kes_tracefs_open(&ftrace->buffers[KES_BUFFER_INSTANCE].folder, err);
}

int kes_persist_open(struct kes_ftrace *ftrace, struct kes_persist **out, struct kes_error *err)
{
	KES_TRY(check_config(ftrace, err));
	KES_AUTO(persist) struct kes_persist *persist = malloc(sizeof(*persist));
	if (!persist)
		return kes_fail_memory(err);
	*persist = (struct kes_persist){ .ftrace = ftrace,
					 .buffers = KES_PERSISTENT_BUFFERS_INIT,
					 .saved_boot = -1,
					 .records.folder = -1 };
	struct kes_tracefs *ring = &persist->buffers.ring;
	KES_TRY(kes_persistent_buffers_open(kes_ftrace_top(ftrace), &persist->buffers, err));
	if (ring->fd < 0 && !kes_pstore_record_capacity())
		return kes_fail(err, -ENOTSUP, "nothing can survive a reset: " NOTHING_SURVIVES "; " CURE);
	if (ftrace->host->claim(ftrace->host, KES_PERSIST_CLAIM, 0) < 0)
		return kes_fail(
			err, -EBUSY,
			"only one session can use --persist, and another does; see `kestrace sessions`");
	if (ring->fd >= 0 && kes_buffer_is_in_use(ring))
		return kes_fail(err, -EBUSY, "someone else has enabled events or a tracer in %s", ring->path);
	// Linux 7.3 oopses if that is changed.
	if (ring->fd >= 0 && kes_tracefs_offers(ring, "options/overwrite", "0"))
		return kes_fail(err, -ENOTSUP,
				"%s keeps its oldest events; boot without the trace option nooverwrite",
				ring->path);
	if (ring->fd < 0)
		KES_TRY(take_top(ftrace, err));
	KES_TRY(save_last_boot(persist, err));
	if (ring->fd >= 0) {
		ftrace->buffers[KES_BUFFER_INSTANCE].folder = *ring;
		ring->fd = -1;
	}
	*out = KES_TAKE(persist);
	return 0;
}

void kes_persist_free(struct kes_persist *persist)
{
	kes_auto_module_tracker(&persist->modules);
	kes_auto_notes_writer(&persist->notes);
	kes_auto_persistent_buffers(&persist->buffers);
	kes_close(&persist->saved_boot);
	kes_auto_pstore_records(&persist->records);
	KES_VEC_FREE(&persist->earlier_records);
	kes_buf_free(&persist->strings.text);
	free(persist);
}

static bool is_excluded(const Kestrace__FtraceConfig *config, const char *event)
{
	for (size_t i = 0; i < config->n_events; i++)
		if (config->events[i][0] == '!' && kes_event_matches(config->events[i] + 1, event))
			return true;
	return false;
}

/* After a reset, only these tell the tasks' names and the panic's message. */
static int add_events(const struct kes_ftrace *ftrace, struct kes_ftrace_events *events,
		      struct kes_error *err)
{
	static const char *const added[] = { "sched/sched_switch", "task/task_rename", "printk/console" };
	for (size_t i = 0; i < KES_COUNT(added); i++)
		if (!kes_strings_has(&events->enabled, added[i]) && !is_excluded(ftrace->config, added[i]) &&
		    kes_tracefs_has(kes_ftrace_top(ftrace), kes_event_path(added[i], "id").text))
			KES_TRY(kes_events_enable_one(
				ftrace, events, &(struct kes_event_request){ .pattern = added[i] }, err));
	return 0;
}

static int find_dump_percent(const struct kes_ftrace *ftrace, const struct kes_strings *events,
			     uint32_t *percent, struct kes_error *err)
{
	const struct kes_ftrace_buffer *buffer = &ftrace->buffers[KES_BUFFER_INSTANCE];
	*percent = kes_dump_percent_least(ftrace->config->function || ftrace->config->function_graph,
					  kes_ftrace_wants_kernel_stacks(ftrace->config),
					  buffer->layout.abi.long_size);
	for (size_t i = 0; i < events->count; i++) {
		KES_AUTO(format) struct kes_format *format = NULL;
		KES_TRY(kes_events_read_format(buffer, events->at[i], &format, err));
		// Its text is as long as its record, once there is a message in it.
		if (!kes_format_is(format, "printk", "console"))
			*percent = KES_MAX(*percent, kes_dump_percent_of(format));
	}
	return 0;
}

static void add_delay(uint64_t text_bytes, struct kes_buf *out)
{
	KES_AUTO(buf) struct kes_buf consoles = { 0 }, arguments = { 0 };
	struct kes_error ignored;
	kes_file_read("/proc/consoles", PROC_TEXT_MAX, &consoles, &ignored);
	kes_kernel_command_line(&arguments, &ignored);
	const struct kes_serial_console console =
		kes_serial_console_find(kes_buf_str(&consoles), kes_buf_str(&arguments));
	const uint32_t baud = console.baud ? console.baud : USUAL_BAUD;
	if (console.name[0])
		kes_buf_printf(out,
			       "The dump goes to %s too, which delays the reset by up to %" PRIu64
			       " s %s %u baud",
			       console.name, (text_bytes * BITS_PER_SERIAL_BYTE + baud - 1) / baud,
			       console.baud ? "at" : "if that runs at", baud);
	else
		kes_buf_add_text(out, "No serial console delays the reset");
}

static int arm_dump(struct kes_ftrace *ftrace, const struct kes_strings *events, struct kes_error *err)
{
	struct kes_ftrace_buffer *buffer = &ftrace->buffers[KES_BUFFER_INSTANCE];
	const int log_bytes = klogctl(SYSLOG_ACTION_SIZE_BUFFER, NULL, 0);
	const uint64_t record_bytes = kes_pstore_record_capacity();
	const uint64_t room = log_bytes > 0 ? KES_MIN(record_bytes, (uint64_t)log_bytes) : record_bytes;
	uint32_t percent;
	KES_TRY(find_dump_percent(ftrace, events, &percent, err));
	const struct kes_dump_size size = kes_dump_size_for(room, percent, ftrace->cpus.count,
							    ftrace->config->buffer_size_kb, &buffer->layout);
	if (!size.fits) {
		const bool is_logs = room < record_bytes;
		kes_error_set(err, -ENOSPC,
			      "a dump of the smallest buffer, with the panic's message, may take %" PRIu64
			      " KiB, and %s holds %" PRIu64 " KiB; boot with a larger %s",
			      (size.text_bytes + KES_PANIC_MESSAGE_BYTES) / 1024 + 1,
			      is_logs ? "the kernel's log" : "a record of ramoops", room / 1024,
			      is_logs ? "log_buf_len" : "ramoops.record_size");
		// That is for a ring full of the wordiest events. One of usual events may still fit.
		const uint32_t usual = kes_dump_percent_least(false, false, buffer->layout.abi.long_size);
		if (!kes_dump_size_for(room, usual, ftrace->cpus.count, 1, &buffer->layout).fits)
			return kes_error_code(err);
		kes_emit_warning(ftrace->host, "%s", err->text);
	}
	KES_TRY(kes_ftrace_resize(ftrace, buffer, size.buffer_kb, err));
	// A tracer's lines have no times without this, and the other options make lines that cannot be read.
	static const char *const options[][2] = { { "options/context-info", "1" },
						  { "options/raw", "0" },
						  { "options/hex", "0" },
						  { "options/bin", "0" },
						  { "options/verbose", "0" },
						  { "options/fields", "0" },
						  { "options/funcgraph-abstime", "1" },
						  { "options/funcgraph-proc", "1" } };
	for (size_t i = 0; i < KES_COUNT(options); i++)
		if (kes_tracefs_has(&buffer->folder, options[i][0]))
			KES_TRY(kes_ftrace_set(ftrace, buffer, options[i][0], options[i][1], err));

	char old[256] = "0";
	kes_file_read_line(AT_FDCWD, DUMP_ON_OOPS, old, sizeof(old));
	KES_TRY(kes_emit_undo(ftrace->host, KES_UNDO_WRITE, DUMP_ON_OOPS, old, err));
	KES_TRY(kes_file_write_at(AT_FDCWD, DUMP_ON_OOPS, O_TRUNC, "1", err));
	KES_AUTO(buf) struct kes_buf delay = { 0 };
	add_delay(size.text_bytes, &delay);
	kes_emit_warning(ftrace->host,
			 "this kernel has no persistent buffer, so the ring is dumped into pstore at a "
			 "panic. It does not survive a reset without one, such as a watchdog's. It holds %u "
			 "KiB for each CPU, so that the dump fits with the panic's message. %s",
			 buffer->size_kb, kes_buf_text(&delay));
	return 0;
}

static int take_markers(const struct kes_ftrace *ftrace, struct kes_error *err)
{
	const struct kes_ftrace_buffer *ring = &ftrace->buffers[KES_BUFFER_INSTANCE];
	if (kes_tracefs_has(&ring->folder, "options/trace_printk_dest"))
		KES_TRY(kes_ftrace_set(ftrace, ring, "options/trace_printk_dest", "1", err));
	if (kes_tracefs_has(&ring->folder, "options/copy_trace_marker"))
		return kes_ftrace_set(ftrace, ring, "options/copy_trace_marker", "1", err);
	kes_emit_warning(ftrace->host,
			 "on this kernel, only the markers that are written to %s/trace_marker are recorded",
			 ring->folder.path);
	return 0;
}

static int open_notes(struct kes_persist *persist, struct kes_error *err)
{
	const struct kes_ftrace *ftrace = persist->ftrace;
	const struct kes_ftrace_buffer notes = { .folder = persist->buffers.notes, .existed = true };
	if (notes.folder.fd < 0) {
		kes_emit_warning(ftrace->host,
				 "there is no second persistent buffer for noting which kernel this is, so "
				 "`recover` will need --same-build; to have one, " CURE);
		return 0;
	}
	// Choosing a tracer makes the kernel forget the last boot, and setting the clock clears the buffer.
	static const char *const settings[][2] = { { "current_tracer", "nop" },
						   { "trace_clock", "local" },
						   { "options/markers", "1" },
						   { "tracing_on", "1" } };
	for (size_t i = 0; i < KES_COUNT(settings); i++)
		KES_TRY(kes_ftrace_set(ftrace, &notes, settings[i][0], settings[i][1], err));
	KES_TRY(kes_notes_writer_new(ftrace, &notes.folder, &persist->notes, err));
	persist->modules = kes_module_tracker_new(kes_notes_writer_host(persist->notes));
	return persist->modules ? 0 : kes_fail_memory(err);
}

int kes_persist_arm(struct kes_persist *persist, struct kes_ftrace_events *events, struct kes_error *err)
{
	struct kes_ftrace *ftrace = persist->ftrace;
	if (kes_perf_probes_has_any(ftrace->perf_probes) || ftrace->buffers[KES_BUFFER_STACKS].is_ours)
		return kes_fail(err, -ENOTSUP,
				"on this kernel, %s need a second buffer, which would not survive a reset",
				ftrace->buffers[KES_BUFFER_STACKS].is_ours ? "stacks" : "probes");
	KES_TRY(add_events(ftrace, events, err));
	if (!kes_kernel_sysctl("panic"))
		kes_emit_warning(ftrace->host,
				 "kernel.panic is 0, so after a panic the device waits for a watchdog or its "
				 "reset button. Switching its power off loses the ring");
	if (ftrace->instance_is_top)
		return arm_dump(ftrace, &events->enabled, err);
	if (ftrace->config->has_buffer_size_kb)
		kes_emit_warning(ftrace->host,
				 "the persistent buffer keeps its %u KiB for each CPU; `kestrace boot-args "
				 "--persist --ring SIZE` gives it another size",
				 ftrace->buffers[KES_BUFFER_INSTANCE].size_kb);
	if (events->wants_markers)
		KES_TRY(take_markers(ftrace, err));
	return open_notes(persist, err);
}

void kes_persist_commit(struct kes_persist *persist)
{
	// After a reset with no panic, a dump that stayed in pstore would pass for this session's.
	if (kes_saved_boot_remove_dumps(persist->saved_boot, &persist->records))
		warn_of_move(persist->ftrace->setup);
	kes_auto_pstore_records(&persist->records);
}

static int write_session(const struct kes_persist *persist, struct kes_error *err)
{
	const struct kes_ftrace *ftrace = persist->ftrace;
	const struct kes_host *host = persist->noted.host;
	struct utsname names;
	char boot_id[64] = "";
	uname(&names);
	kes_file_read_line(AT_FDCWD, "/proc/sys/kernel/random/boot_id", boot_id, sizeof(boot_id));
	const struct kes_build_id id = kes_build_id_of_running(NULL);
	Kestrace__Device device = KESTRACE__DEVICE__INIT;
	device.hostname = names.nodename;
	device.kernel_release = names.release;
	device.kernel_version = names.version;
	device.machine = names.machine;
	device.boot_id = boot_id;
	KES_SET(&device, cpus, (uint32_t)ftrace->cpus.count);
	KES_SET(&device, kernel_build_id, kes_message_bytes(kes_build_id_bytes(&id)));

	Kestrace__SessionBegin__Clocks clocks = KESTRACE__SESSION_BEGIN__CLOCKS__INIT;
	KES_SET(&clocks, session_ns, host->now_ns(host));
	KES_SET(&clocks, boot_ns, kes_clock_ns(CLOCK_BOOTTIME));
	KES_SET(&clocks, monotonic_ns, kes_clock_ns(CLOCK_MONOTONIC));
	KES_SET(&clocks, monotonic_raw_ns, kes_clock_ns(CLOCK_MONOTONIC_RAW));
	KES_SET(&clocks, realtime_ns, kes_clock_ns(CLOCK_REALTIME));

	// No command's end will tell its pid.
	Kestrace__FtraceConfig events = *ftrace->config;
	KES_AUTO(free) uint32_t *pids = calloc(events.n_pids + 1, sizeof(*pids));
	if (!pids)
		return kes_fail_memory(err);
	for (size_t i = 0; i < events.n_pids; i++)
		pids[i] = events.pids[i];
	if (ftrace->setup->command_pid)
		pids[events.n_pids++] = (uint32_t)ftrace->setup->command_pid;
	events.pids = pids;
	Kestrace__SessionConfig config = KESTRACE__SESSION_CONFIG__INIT;
	config.clock = kes_message_text(ftrace->clock.name);
	config.ftrace = &events;

	Kestrace__SessionBegin session = KESTRACE__SESSION_BEGIN__INIT;
	session.device = &device;
	session.config = &config;
	session.clocks = &clocks;
	Kestrace__LastBoot boot = KESTRACE__LAST_BOOT__INIT;
	boot.session = &session;
	boot.earlier_records = persist->earlier_records.at;
	boot.n_earlier_records = persist->earlier_records.count;
	return kes_emit_state(host, (struct kes_state_label){ 0 }, KES_PACKET(LAST_BOOT, last_boot, &boot),
			      err);
}

int kes_persist_write_notes(struct kes_persist *persist, const struct kes_strings *events,
			    const struct kes_placed_probes *probes, const struct kes_page_array *pages,
			    struct kes_error *err)
{
	if (!persist->notes)
		return 0;
	persist->noted = *persist->ftrace;
	persist->noted.host = kes_notes_writer_host(persist->notes);
	KES_TRY(write_session(persist, err));
	KES_TRY(kes_kernel_image_send(persist->noted.host, err));
	KES_TRY(kes_metadata_send_layout(&persist->noted, events, probes, pages, err));
	if (kes_notes_writer_is_full(persist->notes))
		return kes_fail(err, -ENOSPC,
				"the formats of %zu events do not fit into %s; choose fewer, or boot with "
				"more memory reserved for it",
				events->count, persist->buffers.notes.path);
	kes_module_tracker_resend_loads(persist->modules);
	KES_TRY(kes_persist_follow_modules(persist, err));
	return kes_metadata_send_strings(&persist->noted, &persist->strings, err);
}

int kes_persist_follow_modules(struct kes_persist *persist, struct kes_error *err)
{
	if (!persist || !persist->notes)
		return 0;
	const uint64_t changes = kes_module_tracker_changes(persist->modules);
	KES_TRY(kes_module_tracker_poll(persist->modules, err));
	if (persist->strings.generation && changes != kes_module_tracker_changes(persist->modules))
		KES_TRY(kes_metadata_send_strings(&persist->noted, &persist->strings, err));
	if (kes_notes_writer_is_full(persist->notes) && !persist->has_warned_of_notes) {
		persist->has_warned_of_notes = true;
		kes_emit_warning(
			persist->ftrace->host,
			"%s is full, so after a reset the modules that load from now on will have no names",
			persist->buffers.notes.path);
	}
	return 0;
}

void kes_persist_check(const struct kes_tracefs *top, const struct kes_findings *findings)
{
	KES_AUTO(persistent_buffers) struct kes_persistent_buffers buffers = KES_PERSISTENT_BUFFERS_INIT;
	kes_persistent_buffers_open(top, &buffers, &(struct kes_error){ 0 });
	if (buffers.ring.fd >= 0)
		findings->add(findings, "ok", "a ring can survive a reset, with --persist", NULL);
	else if (kes_pstore_record_capacity())
		findings->add(findings, "ok", "a ring can survive a panic through pstore, with --persist",
			      NULL);
}
