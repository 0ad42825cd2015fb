#include "ftrace/resets/recover_source.h"

#include <inttypes.h>
#include <sys/utsname.h>

#include "base/build_id.h"
#include "base/clock.h"
#include "ftrace/kallsyms/kallsyms_source.h"
#include "ftrace/resets/last_log.h"
#include "ftrace/resets/old_formats.h"
#include "ftrace/resets/saved_boot.h"

enum {
	KEY_BOOT = 1 << 29,
	DUMP_PIECE_BYTES = 1 << 20,
};

struct source {
	const struct kes_setup *setup;
	const struct kes_host *host;
	const Kestrace__RecoverConfig *config;
	struct kes_last_boot boot;
	bool has_begun;

	const struct kes_saved_cpu *cpu;  // whose pages are being sent
	bool is_first_page;
	struct kes_format *console;  // null if the ring has no such events
	struct kes_last_log log;
};

static int open_buffers(struct kes_persistent_buffers *out, struct kes_error *err)
{
	struct kes_tracefs top;
	KES_TRY(kes_tracefs_open(&top, err));
	KES_AUTO(fd) int fd = top.fd;
	return kes_persistent_buffers_open(&top, out, err);
}

/* It takes only what the folder has: the device may have been reset again since the capture was made. */
static int discard(const struct source *source, const struct kes_persistent_buffers *buffers,
		   const struct kes_pstore_records *records, struct kes_error *err)
{
	KES_TRY(kes_saved_boot_clear_buffers(source->setup, source->boot.folder, buffers, err));
	kes_saved_boot_remove_dumps(source->boot.folder, records);
	kes_saved_boot_discard(source->boot.folder);
	return 0;
}

static int explain_nothing(const struct kes_persistent_buffers *buffers, struct kes_error *err)
{
	if (buffers->ring.fd >= 0)
		return kes_advise(err, ": no session with --persist ran at its end, the power was off, or "
				       "the boot loader or another kernel has cleared the buffer");
	if (kes_pstore_record_capacity())
		return kes_advise(err, " in pstore: no session with --persist ran at its end, it ended "
				       "without a panic, or the power was off");
	return kes_advise(err, ": this boot has no persistent trace buffer, and no ramoops. If ramoops is a "
			       "module, load it as before; else see `kestrace boot-args --persist`");
}

static int prepare(const struct kes_setup *setup, void **context, struct kes_error *err)
{
	struct source *source = *context = calloc(1, sizeof(*source));
	if (!source)
		return kes_fail_memory(err);
	source->setup = setup;
	source->host = setup->host;
	source->config = (const Kestrace__RecoverConfig *)setup->config;
	// The events' times are not this boot's, so no promise can be made of them.
	setup->host->watermark(setup->host, 0);
	KES_TRY(source->boot.folder = kes_saved_boot_open(setup, err));
	KES_AUTO(persistent_buffers) struct kes_persistent_buffers buffers = KES_PERSISTENT_BUFFERS_INIT;
	KES_AUTO(pstore_records) struct kes_pstore_records records = { .folder = -1 };
	KES_TRY(open_buffers(&buffers, err));
	KES_TRY(kes_pstore_records_read(setup->state_dir, &records, err));
	if (source->config->discard)
		return discard(source, &buffers, &records, err);
	// An armed session has saved the last boot already, and the buffers are now its own.
	KES_TRY(kes_saved_boot_fill(source->boot.folder, &buffers, &records, err));
	const int result = kes_last_boot_read(&source->boot, err);
	return result == -ENODATA ? explain_nothing(&buffers, err) : result;
}

static int send_data(const struct source *source, uint64_t first_ns, uint64_t last_ns,
		     const Kestrace__Packet *packet, struct kes_error *err)
{
	KES_AUTO(buf) struct kes_buf bytes = { 0 };
	kes_message_pack(&packet->base, &bytes);
	KES_TRY(kes_buf_check(&bytes, err));
	return kes_emit_result(
		source->host->write_data(source->host, first_ns, last_ns, bytes.data, bytes.size), err);
}

static int send_boot(const struct source *source, Kestrace__LastBoot *boot, struct kes_error *err)
{
	return kes_emit_state(source->host, (struct kes_state_label){ .key = KEY_BOOT },
			      KES_PACKET(LAST_BOOT, last_boot, boot), err);
}

static int send_line(const struct source *source, const struct kes_panic_line *line, struct kes_error *err)
{
	Kestrace__LogLines__Line one = KESTRACE__LOG_LINES__LINE__INIT, *all[] = { &one };
	KES_SET(&one, time_ns, line->time_ns);
	KES_SET(&one, origin, kes_message_bytes(kes_str_of("kernel")));
	KES_SET(&one, message, kes_message_bytes(line->text));
	if (line->level != KES_LEVEL_UNKNOWN)
		KES_SET(&one, level, line->level);
	if (line->is_time_approximate)
		KES_SET(&one, is_time_approximate, true);
	Kestrace__LogLines lines = KESTRACE__LOG_LINES__INIT;
	lines.lines = all;
	lines.n_lines = 1;
	return send_data(source, one.time_ns, one.time_ns, KES_PACKET(LOG_LINES, log_lines, &lines), err);
}

static bool ring_has_every_line(const struct source *source)
{
	const Kestrace__LastBoot *noted = source->boot.noted;
	const Kestrace__SessionConfig *config = noted ? noted->session->config : NULL;
	const Kestrace__FtraceConfig *ftrace = config ? config->ftrace : NULL;
	return source->console && ftrace && !ftrace->n_pids && !ftrace->n_comms && !ftrace->cpus;
}

static int send_log(struct source *source, struct kes_error *err)
{
	const struct kes_last_boot *boot = &source->boot;
	struct kes_last_log *log = &source->log;
	KES_TRY(kes_last_log_merge(log, &boot->log,
				   (struct kes_ring_outline){ !boot->cpus.count, ring_has_every_line(source),
							      boot->whole_since_ns, boot->last_event_ns },
				   err));
	if (log->verdict == KES_PSTORE_UNPROVEN)
		kes_emit_warning(source->host,
				 "the kernel's lines are from pstore, and nothing proves that they "
				 "are of the same boot as the events");
	if (log->verdict == KES_PSTORE_LEFT_OUT && !log->panic.size)
		kes_emit_warning(source->host,
				 "pstore has the end of a log that does not match the events, so it "
				 "is left out. It may be of a later boot; see /sys/fs/pstore");
	for (size_t i = 0; i < log->lines.count; i++)
		KES_TRY(send_line(source, &log->lines.at[i], err));
	return 0;
}

static int send_page(void *context, uint8_t *bytes, struct kes_page page, struct kes_error *err)
{
	struct source *source = context;
	const struct kes_page_layout *layout = &source->boot.layout;
	if (source->is_first_page && source->cpu->has_wrapped && page.time && !page.follows_loss)
		kes_store(bytes + layout->commit_offset, layout->abi.long_size, layout->abi.big_endian,
			  kes_page_commit(page.records.left, true, 0));
	source->is_first_page = false;
	const uint64_t first_ns = page.time;
	const struct kes_field *message_field =
		source->console ? kes_format_field(source->console, kes_str_of("msg")) : NULL;
	for (struct kes_ring_record record;
	     page.records.left && kes_page_next(&page, &record) == KES_PAGE_RECORD;) {
		if (message_field && kes_ring_record_id(&record) == source->console->id)
			KES_TRY(kes_last_log_add_event(&source->log, page.time,
						       kes_field_text(message_field, &record), err));
	}
	Kestrace__FtracePages message = KESTRACE__FTRACE_PAGES__INIT;
	KES_SET(&message, buffer, 0);
	KES_SET(&message, cpu, source->cpu->cpu);
	message.pages = &(ProtobufCBinaryData){ page.used_bytes, bytes };
	message.n_pages = 1;
	return send_data(source, first_ns, page.time, KES_PACKET(FTRACE_PAGES, ftrace_pages, &message), err);
}

static int send_layout(const struct source *source, struct kes_error *err)
{
	const struct kes_last_boot *boot = &source->boot;
	const Kestrace__Packet *note =
		kes_boot_notes_find(&boot->notes, KESTRACE__PACKET__KIND_FTRACE_BUFFER);
	Kestrace__FtraceBuffer buffer = KESTRACE__FTRACE_BUFFER__INIT;
	if (note)
		KES_SET(&buffer, header_event, note->ftrace_buffer->header_event);
	KES_SET(&buffer, buffer, 0);
	KES_SET(&buffer, header_page, kes_message_bytes(kes_buf_str(&boot->header_page)));
	KES_SET(&buffer, big_endian, KES_HOST_BIG_ENDIAN);
	KES_SET(&buffer, size_kb, boot->size_kb);
	buffer.clock = kes_message_text("local");
	buffer.name = kes_message_text("last-boot");
	return kes_emit_state(source->host,
			      (struct kes_state_label){ .flags = KES_STATE_ESSENTIAL, .key = KES_KEY_LAYOUT },
			      KES_PACKET(FTRACE_BUFFER, ftrace_buffer, &buffer), err);
}

static bool is_same_build(const struct source *source)
{
	const Kestrace__LastBoot *noted = source->boot.noted;
	if (!noted) {
		if (!source->config->same_build)
			kes_emit_warning(source->host,
					 "the last boot left no notes, so nothing proves that it ran this "
					 "kernel, and its events and addresses have no names. If it did, "
					 "recover again with --same-build");
		return source->config->same_build;
	}
	const Kestrace__Device *then = noted->session->device;
	const struct kes_build_id id = kes_build_id_of_running(NULL);
	struct utsname now;
	uname(&now);
	// A kernel without a build-id still has the time of its build in its version.
	if (kes_str_equal(kes_build_id_bytes(&id), kes_message_str(then->kernel_build_id)) &&
	    kes_str_is(kes_str_of(then->kernel_release), now.release) &&
	    kes_str_is(kes_str_of(then->kernel_version), now.version))
		return true;
	kes_emit_warning(source->host,
			 "the last boot ran another build of the kernel, %s, so its addresses have no names "
			 "unless the capture is read with that build's --vmlinux",
			 kes_str_of(then->kernel_release).at);
	return false;
}

static int send_dump(const struct source *source, struct kes_error *err)
{
	const struct kes_last_boot *boot = &source->boot;
	const uint64_t now_s = kes_clock_ns(CLOCK_REALTIME) / KES_NS_PER_S;
	// A device without a battery sets its clock back at each boot.
	if (boot->record_time_s <= now_s)
		kes_emit_warning(source->host,
				 "this is the dump that pstore kept %" PRIu64 " s ago, by the device's clock",
				 now_s - boot->record_time_s);
	if (boot->log.lacks_start)
		kes_emit_warning(source->host, "the dump did not fit into pstore, so its start is missing, "
					       "and the log before it");
	if (!boot->log.is_aligned)
		kes_emit_warning(source->host, "no line of the log is among the events, so their times are "
					       "only about right against it");
	for (struct kes_str rest = kes_buf_str(&boot->log.dump); rest.size;) {
		const struct kes_str piece = { rest.at, KES_MIN(rest.size, (size_t)DUMP_PIECE_BYTES) };
		Kestrace__LastBoot message = KESTRACE__LAST_BOOT__INIT;
		KES_SET(&message, dump, kes_message_bytes(piece));
		KES_TRY(send_boot(source, &message, err));
		rest = kes_str_skip(rest, piece.size);
	}
	return 0;
}

/* Without notes, the kernel's release is not known, but the device is still this one. */
static int send_session(const struct source *source, struct kes_error *err)
{
	struct utsname names;
	uname(&names);
	Kestrace__Device device = KESTRACE__DEVICE__INIT;
	device.hostname = names.nodename;
	device.machine = names.machine;
	device.kernel_release = source->config->same_build ? names.release : NULL;
	Kestrace__SessionBegin session = KESTRACE__SESSION_BEGIN__INIT;
	session.device = &device;
	Kestrace__LastBoot message = KESTRACE__LAST_BOOT__INIT;
	message.session = source->boot.noted ? source->boot.noted->session : &session;
	return send_boot(source, &message, err);
}

static int send_log_and_end(struct source *source, struct kes_error *err)
{
	const struct kes_last_boot *boot = &source->boot;
	KES_TRY(send_log(source, err));
	Kestrace__LastBoot message = KESTRACE__LAST_BOOT__INIT;
	KES_SET(&message, whole_since_ns, boot->whole_since_ns);
	KES_SET(&message, end_ns, boot->last_event_ns);
	if (source->log.panic.size)
		KES_SET(&message, panic, kes_message_bytes(source->log.panic));
	return send_boot(source, &message, err);
}

static void read_symbols(const struct source *source, struct kes_kallsyms *out, struct kes_error *err)
{
	if (kes_kallsyms_source_read(source->host, source->config->lift_kptr_restrict, out, err) >= 0)
		return;
	kes_emit_warning(source->host, "kernel addresses have no names: %s", err->text);
	kes_kallsyms_free(out);
}

/*
 * Where the kernel makes no copy of the ring, another reset loses the pages that have not been sent. So they
 * go before the symbols, which take seconds to read. Only without notes do the formats need those.
 */
static int send_ring(struct source *source, struct kes_error *err)
{
	const struct kes_last_boot *boot = &source->boot;
	const struct kes_old_kernel old = { &boot->notes, kes_buf_str(&boot->info), is_same_build(source),
					    source->config->same_build };
	KES_AUTO(kallsyms) struct kes_kallsyms today = { 0 }, none = { 0 };
	if (!boot->noted && old.is_same_build)
		read_symbols(source, &today, err);
	KES_TRY(send_layout(source, err));
	KES_TRY(kes_old_formats_send(source->host, boot, &old, &today, &source->console, err));
	KES_TRY(kes_old_image_send(source->host, &old, &today, err));
	for (size_t i = 0; i < boot->cpus.count; i++) {
		source->cpu = &boot->cpus.at[i];
		source->is_first_page = true;
		KES_TRY(kes_last_boot_walk(boot, source->cpu->cpu, send_page, source, err));
	}
	KES_TRY(send_log_and_end(source, err));
	if (boot->noted && source->config->symbols)
		read_symbols(source, &today, err);
	return kes_old_symbols_send(source->host, &old, source->config->symbols ? &today : &none, err);
}

static int send_all(struct source *source, struct kes_error *err)
{
	KES_TRY(send_session(source, err));
	if (source->boot.cpus.count)
		return send_ring(source, err);
	KES_TRY(send_dump(source, err));
	return send_log_and_end(source, err);
}

/* A timer calls this, so that writes wait for the link; or else the stop, if that comes first. */
static int run(void *context, struct kes_error *err)
{
	struct source *source = context;
	if (source->has_begun)
		return 0;
	source->has_begun = true;
	if (!source->config->discard)
		KES_TRY(send_all(source, err));
	kes_saved_boot_unclaim(source->setup);
	source->host->trigger(source->host, 0, "the end of the last boot");
	return 0;
}

static int enable(void *context, struct kes_error *err __attribute__((unused)))
{
	const struct source *source = context;
	return source->host->set_timer(source->host, 0, run);
}

static void release(void *context)
{
	struct source *source = context;
	kes_close(&source->boot.folder);
	kes_last_boot_free(&source->boot);
	kes_auto_format(&source->console);
	kes_auto_last_log(&source->log);
	free(source);
}

const struct kes_source kes_recover_source = {
	.size = sizeof(struct kes_source),
	.flags = KES_SOURCE_HAS_DATA,
	.name = "recover",
	.description = "the end of the last boot, where it has survived the reset",
	.config_type = &kestrace__recover_config__descriptor,
	.prepare = prepare,
	.enable = enable,
	.stop = run,
	.release = release,
};
