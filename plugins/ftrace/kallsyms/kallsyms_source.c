#include "ftrace/kallsyms/kallsyms_source.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/scope.h"
#include "common/emit.h"
#include "common/uevent.h"
#include "ftrace/kallsyms/module_tracker.h"
#include "ftrace/kernel_image.h"
#include "kernel/symbol_batch.h"

#define KALLSYMS "/proc/kallsyms"
#define KPTR_RESTRICT "/proc/sys/kernel/kptr_restrict"
#define KPTR_CLAIM "kptr_restrict"

enum {
	READ_TRIES = 3,
	// If this many text symbols are at address zero and none is elsewhere, all are hidden.
	ENOUGH_ZEROS = 64,
	CLAIM_WAIT_MS = 20000,
	POLL_SOON_MS = 10,
	POLL_WITHOUT_UEVENTS_MS = 100,
	POLL_WITH_UEVENTS_MS = 2000,
	POLL_IN_RING_MS = 30000,
};

struct kallsyms_source {
	const struct kes_host *host;
	bool may_lift;
	bool gave_up;
	bool whole_table_due;
	uint32_t next_table;
	int uevents;
	struct kes_module_tracker *modules;
};

static bool restricted_for_root(void)
{
	int64_t level;
	return kes_file_read_int(KPTR_RESTRICT, &level) && level >= 2;
}

static const char *cure_for_hidden(void)
{
	return restricted_for_root()
		       ? "kernel.kptr_restrict is 2: record with --lift-kptr-restrict (kallsyms { "
			 "lift_kptr_restrict: true }), or run `sysctl kernel.kptr_restrict=1` on the device"
		       : "kernel.kptr_restrict shows them only with CAP_SYSLOG: run kestraced as root";
}

/* For `check`, @source is null, and it stops at the first visible symbol. */
static int read_once(struct kallsyms_source *source, struct kes_kallsyms *table, struct kes_error *err)
{
	KES_AUTO(fd) int fd = open(KALLSYMS, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return kes_fail_errno(err, "open " KALLSYMS);
	while (table->zero_addresses < ENOUGH_ZEROS || table->symbols.count) {
		char chunk[16 << 10];
		const ssize_t size = read(fd, chunk, sizeof(chunk));
		if (size < 0)
			return kes_fail_errno(err, "read " KALLSYMS);
		if (size == 0 || (!source && table->symbols.count))
			break;
		KES_TRY(kes_kallsyms_feed(table, (struct kes_str){ chunk, (size_t)size }, err));
		// The read can take seconds. Poll meanwhile, so that the time of an unload stays precise.
		if (source && source->uevents >= 0 && (kes_uevent_drain(source->uevents) & KES_UEVENT_MODULE))
			KES_TRY(kes_module_tracker_poll(source->modules, err));
	}
	return kes_kallsyms_finish(table, err);
}

/* A module that comes or goes during the read makes the kernel repeat or skip lines. */
static int read_consistent(struct kallsyms_source *source, struct kes_kallsyms *table, struct kes_error *err)
{
	for (uint32_t tries = 0; tries < READ_TRIES; tries++) {
		kes_kallsyms_free(table);
		KES_TRY(kes_module_tracker_poll(source->modules, err));
		const uint64_t changes = kes_module_tracker_changes(source->modules);
		KES_TRY(read_once(source, table, err));
		KES_TRY(kes_module_tracker_poll(source->modules, err));
		if (changes == kes_module_tracker_changes(source->modules))
			return 0;
	}
	kes_emit_warning(source->host, "modules kept changing while " KALLSYMS
				       " was read, so some of their symbols may be missing");
	return 0;
}

static int read_unrestricted(struct kallsyms_source *source, struct kes_kallsyms *table,
			     struct kes_error *err)
{
	const struct kes_host *host = source->host;
	if (host->claim(host, KPTR_CLAIM, CLAIM_WAIT_MS) < 0)
		return kes_fail(err, -EBUSY, "another session has not restored kernel.kptr_restrict");
	int step = -1, result = 0;
	if (restricted_for_root()) {
		result = step = kes_emit_undo(host, KES_UNDO_WRITE, KPTR_RESTRICT, "2", err);
		if (result >= 0)
			result = kes_file_write_at(AT_FDCWD, KPTR_RESTRICT, O_TRUNC, "1", err);
	}
	if (result >= 0)
		result = read_consistent(source, table, err);
	if (step >= 0 && host->undo_now(host, step) < 0)
		kes_emit_warning(host, "kernel.kptr_restrict could not be set back to 2");
	host->unclaim(host, KPTR_CLAIM);
	return result;
}

static int send_table(struct kallsyms_source *source, struct kes_kallsyms *table, struct kes_error *err)
{
	KES_TRY(kes_module_tracker_select_symbols(source->modules, table, source->next_table,
						  source->whole_table_due, err));
	const struct kes_state_label label = { .size = sizeof(label), .key = source->next_table++ };
	source->whole_table_due = false;
	KES_AUTO(buf) struct kes_buf packet = { 0 };
	for (size_t next = 0; next < table->symbols.count;) {
		KES_TRY(kes_symbol_batch_pack(table, label.key, &next, &packet, err));
		KES_TRY(kes_emit_result(
			source->host->write_state(source->host, &label, packet.data, packet.size), err));
	}
	return 0;
}

static int read_visible(struct kallsyms_source *source, struct kes_kallsyms *table, struct kes_error *err)
{
	int result = source->may_lift ? read_unrestricted(source, table, err)
				      : read_consistent(source, table, err);
	if (result == -ENOENT)
		kes_error_append(err, "; the kernel needs CONFIG_KALLSYMS");
	if (result == 0 && kes_kallsyms_hidden(table))
		result = kes_fail(err, -EPERM, KALLSYMS " hides its addresses. %s", cure_for_hidden());
	return result;
}

int kes_kallsyms_source_read(const struct kes_host *host, bool may_lift, struct kes_kallsyms *table,
			     struct kes_error *err)
{
	KES_AUTO(module_tracker) struct kes_module_tracker *modules = kes_module_tracker_new(host);
	struct kallsyms_source source = {
		.host = host, .may_lift = may_lift, .uevents = -1, .modules = modules
	};
	return modules ? read_visible(&source, table, err) : kes_fail_memory(err);
}

/* Events are worth having without names, so a table that cannot be read is only a warning. */
static int refresh(struct kallsyms_source *source, struct kes_error *err)
{
	if (source->gave_up)
		return 0;
	KES_TRY(kes_module_tracker_poll(source->modules, err));
	if (!source->whole_table_due && !kes_module_tracker_has_unsent_symbols(source->modules))
		return 0;

	KES_AUTO(kallsyms) struct kes_kallsyms table = { 0 };
	if (read_visible(source, &table, err) == 0)
		return send_table(source, &table, err);
	kes_emit_warning(source->host, "kernel addresses will have no names: %s", err->text);
	source->gave_up = true;
	return 0;
}

static int on_timer(void *context, struct kes_error *err)
{
	struct kallsyms_source *source = context;
	KES_TRY(refresh(source, err));
	if (source->gave_up)
		return 0;
	const uint32_t delay_ms =
		kes_module_tracker_is_in_transition(source->modules) ? POLL_SOON_MS
		: source->uevents >= 0
			? (source->host->is_ring(source->host) ? POLL_IN_RING_MS : POLL_WITH_UEVENTS_MS)
			: POLL_WITHOUT_UEVENTS_MS;
	return source->host->set_timer(source->host, delay_ms, on_timer);
}

static int on_uevent(void *context, struct kes_error *err)
{
	const struct kallsyms_source *source = context;
	return (kes_uevent_drain(source->uevents) & KES_UEVENT_MODULE) ? on_timer(context, err) : 0;
}

static int prepare(const struct kes_setup *setup, void **context, struct kes_error *err)
{
	struct kallsyms_source *source = malloc(sizeof(*source));
	if (!source)
		return kes_fail_memory(err);
	*source = (struct kallsyms_source){
		.host = setup->host,
		.may_lift = ((const Kestrace__KallsymsConfig *)setup->config)->lift_kptr_restrict,
		.uevents = kes_uevent_open(),
		.modules = kes_module_tracker_new(setup->host)
	};
	*context = source;
	if (!source->modules)
		return kes_fail_memory(err);
	KES_TRY(kes_module_tracker_poll(source->modules, err));
	return source->uevents >= 0 ? setup->host->watch(setup->host, source->uevents, on_uevent) : 0;
}

/* The read is slow, so it is left to a timer, which fires only once the other sources are recording. */
static int send_state(void *context, struct kes_error *err)
{
	struct kallsyms_source *source = context;
	source->whole_table_due = true;
	kes_module_tracker_resend_loads(source->modules);
	KES_TRY(kes_kernel_image_send(source->host, err));
	return source->host->set_timer(source->host, 0, on_timer);
}

static int stop(void *context, struct kes_error *err)
{
	return refresh(context, err);
}

static void release(void *context)
{
	struct kallsyms_source *source = context;
	kes_close(&source->uevents);
	kes_auto_module_tracker(&source->modules);
	free(source);
}

static int check(const struct kes_findings *findings, struct kes_error *err)
{
	KES_AUTO(kallsyms) struct kes_kallsyms table = { 0 };
	if (read_once(NULL, &table, err) < 0)
		findings->add(findings, "limited", err->text,
			      "build the kernel with CONFIG_KALLSYMS, and mount /proc");
	else if (kes_kallsyms_hidden(&table))
		findings->add(findings, "limited", KALLSYMS " hides its addresses", cure_for_hidden());
	else
		findings->add(findings, "ok", "kernel symbols are readable", NULL);
	return 0;
}

const struct kes_source kes_kallsyms_source = {
	.size = sizeof(struct kes_source),
	.name = "kallsyms",
	.description = "the names of kernel and module functions",
	.config_type = &kestrace__kallsyms_config__descriptor,
	.prepare = prepare,
	.send_state = send_state,
	.stop = stop,
	.release = release,
	.check = check,
};
