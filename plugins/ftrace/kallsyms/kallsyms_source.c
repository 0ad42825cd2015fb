#include "ftrace/kallsyms/kallsyms_source.h"

#include <fcntl.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/scope.h"
#include "common/emit.h"
#include "common/uevent.h"
#include "ftrace/kallsyms/idle_read.h"
#include "ftrace/kallsyms/kptr_restrict.h"
#include "ftrace/kallsyms/module_tracker.h"
#include "ftrace/kallsyms/part_ids.h"
#include "ftrace/kallsyms/table_sender.h"
#include "ftrace/kernel_image.h"

#define BPF_OWNER "bpf"

enum {
	READ_TRIES = 3,
	POLL_SOON_MS = 10,
	POLL_WITHOUT_UEVENTS_MS = 100,
	POLL_WITH_UEVENTS_MS = 2000,
	POLL_IN_RING_MS = 30000,
	// A read that has not ended by then is on a board with no idle time.
	IDLE_READ_MS = 3000,
	BATCH_PAUSE_MS = 20,
};

struct kallsyms_source {
	const struct kes_host *host;
	bool may_lift, reads_at_once;
	bool has_begun, gave_up;
	int uevents;
	struct kes_module_tracker *modules;
	struct kes_table_sender sender;

	struct kes_symbols_due due;
	bool core_is_sent, generated_is_sent;  // by us, and not by the host from its cache
	uint64_t core_id, core_base, bpf_id;

	struct kes_idle_read *idle_read;  // null unless one is under way
	uint64_t idle_read_ms;            // when it began
	struct kes_kallsyms table;        // of the last read
	uint64_t changes;                 // of the modules, when that began
	bool was_disturbed;               // modules changed during each try of it
};

/* Takes @step while the kernel shows addresses, if the config allows that to be arranged. */
static int with_addresses(struct kallsyms_source *source, kes_callback step, struct kes_error *err)
{
	return source->may_lift ? kes_kptr_restrict_lift_for(source->host, step, source, err)
				: step(source, err);
}

/* For `check`, @source is null, and it stops at the first visible symbol. */
static int read_once(struct kallsyms_source *source, struct kes_kallsyms *table, struct kes_error *err)
{
	KES_AUTO(fd) int fd = open(KES_KALLSYMS_PATH, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return kes_fail_errno(err, "open " KES_KALLSYMS_PATH);
	for (int more = 1; more && (source || !table->symbols.count);) {
		KES_TRY(more = kes_kallsyms_read_more(fd, table, err));
		// The read can take seconds. Poll meanwhile, so that the time of an unload stays precise.
		if (source && source->uevents >= 0 && (kes_uevent_drain(source->uevents) & KES_UEVENT_MODULE))
			KES_TRY(kes_module_tracker_poll(source->modules, err));
	}
	return kes_kallsyms_finish(table, err);
}

/* A module that comes or goes during a read makes the kernel repeat or skip lines. */
static bool modules_have_changed(const struct kallsyms_source *source)
{
	return source->changes != kes_module_tracker_changes(source->modules);
}

static int read_consistent(void *context, struct kes_error *err)
{
	struct kallsyms_source *source = context;
	for (uint32_t tries = 0; tries < READ_TRIES; tries++) {
		const size_t lines_before = source->table.lines;
		kes_kallsyms_free(&source->table);
		KES_TRY(kes_module_tracker_poll(source->modules, err));
		source->changes = kes_module_tracker_changes(source->modules);
		KES_TRY(read_once(source, &source->table, err));
		KES_TRY(kes_module_tracker_poll(source->modules, err));
		// What two reads agree on is the kernel's true table, however it looks.
		if (!modules_have_changed(source) &&
		    (!kes_module_tracker_missed_load(source->modules, &source->table) ||
		     source->table.lines == lines_before))
			return 0;
	}
	source->was_disturbed = true;
	kes_emit_warning(source->host, "modules kept changing while " KES_KALLSYMS_PATH
				       " was read, so some of their symbols may be missing");
	return 0;
}

static int read_visible(struct kallsyms_source *source, struct kes_error *err)
{
	int result = with_addresses(source, read_consistent, err);
	if (result == -ENOENT)
		kes_error_append(err, "; the kernel needs CONFIG_KALLSYMS");
	if (result == 0 && kes_kallsyms_hidden(&source->table))
		result = kes_fail(err, -EPERM, KES_KALLSYMS_PATH " hides its addresses. %s",
				  kes_kptr_restrict_cure());
	return result;
}

int kes_kallsyms_source_read(const struct kes_host *host, bool may_lift, struct kes_kallsyms *table,
			     struct kes_error *err)
{
	KES_AUTO(module_tracker) struct kes_module_tracker *modules = kes_module_tracker_new(host);
	struct kallsyms_source source = {
		.host = host, .may_lift = may_lift, .uevents = -1, .modules = modules
	};
	const int result = modules ? read_visible(&source, err) : kes_fail_memory(err);
	*table = source.table;
	return result;
}

static bool has_unsent_symbols(const struct kallsyms_source *source)
{
	return source->due.core || source->due.generated ||
	       kes_module_tracker_has_unsent_symbols(source->modules);
}

/* Of the symbols that are due, leaves to the host those that it has. */
static int refer_to_cache(struct kallsyms_source *source, struct kes_error *err)
{
	KES_AUTO(symbol_parts) struct kes_symbol_parts parts = { 0 };
	if (source->due.core && kes_part_is_cached(source->host, source->core_id)) {
		source->due.core = false;
		if (!kes_symbol_parts_add(&parts, source->core_id, kes_str_of(""), source->core_base))
			return kes_fail_memory(err);
	}
	if (source->due.generated && kes_part_is_cached(source->host, source->bpf_id)) {
		source->due.generated = false;
		if (!kes_symbol_parts_add(&parts, source->bpf_id, kes_str_of(BPF_OWNER), 0))
			return kes_fail_memory(err);
	}
	KES_TRY(kes_module_tracker_select_cached(source->modules, source->sender.next_number, &parts, err));
	return parts.count ? kes_table_sender_refer(&source->sender, &parts, has_unsent_symbols(source), err)
			   : 0;
}

/* The id of the BPF code that the table has; 0 if that may have changed since the id was found, or still can.
 */
static uint64_t checked_bpf_id(const struct kallsyms_source *source)
{
	const struct kes_kallsyms *table = &source->table;
	const uint32_t owner = kes_kallsyms_owner(table, kes_str_of(BPF_OWNER));
	// A trampoline moves whenever a program is attached or detached.
	for (size_t i = 0; owner && i < table->symbols.count; i++)
		if (table->symbols.at[i].owner == owner &&
		    !kes_str_starts(kes_str_of(kes_ksym_name(table, &table->symbols.at[i])), "bpf_prog_"))
			return 0;
	uint64_t id;
	return kes_bpf_part_id(&id) && id == source->bpf_id ? id : 0;
}

static int on_batch_due(void *context, struct kes_error *err);

static int send_table(struct kallsyms_source *source, struct kes_error *err)
{
	const struct kes_symbols_due due = { source->due.core, source->due.core || source->due.generated };
	KES_AUTO(symbol_parts) struct kes_symbol_parts parts = { 0 };
	if ((due.core && !kes_symbol_parts_add(&parts, source->core_id, kes_str_of(""), source->core_base)) ||
	    (due.generated &&
	     !kes_symbol_parts_add(&parts, checked_bpf_id(source), kes_str_of(BPF_OWNER), 0)))
		return kes_fail_memory(err);
	KES_TRY(kes_module_tracker_select_symbols(source->modules, &source->table, source->sender.next_number,
						  due, &parts, err));
	// Such a read may lack lines, which a cache would then lack for good.
	if (source->was_disturbed)
		parts.count = 0;
	source->was_disturbed = false;
	source->core_is_sent |= due.core;
	source->generated_is_sent |= due.generated;
	source->due = (struct kes_symbols_due){ 0 };
	KES_TRY(kes_table_sender_begin(&source->sender, &source->table, &parts, err));
	kes_kallsyms_free(&source->table);
	return on_batch_due(source, err);
}

/* Files that rotate wait for the symbols of their time. */
static void tell_progress(const struct kallsyms_source *source)
{
	const bool is_busy = source->idle_read || (!source->gave_up && has_unsent_symbols(source)) ||
			     kes_table_sender_is_busy(&source->sender);
	source->host->watermark(source->host, is_busy ? 0 : UINT64_MAX);
}

static int on_batch_due(void *context, struct kes_error *err)
{
	struct kallsyms_source *source = context;
	KES_TRY(kes_table_sender_send_batch(&source->sender, err));
	tell_progress(source);
	return kes_table_sender_is_busy(&source->sender)
		       ? source->host->set_timer(source->host, BATCH_PAUSE_MS, on_batch_due)
		       : 0;
}

/* Ends the idle read, if there is one. False unless that has given a sound table. */
static bool finish_idle_read(struct kallsyms_source *source)
{
	KES_AUTO(idle_read) struct kes_idle_read *reading = KES_TAKE(source->idle_read);
	if (!reading)
		return false;
	source->host->watch(source->host, kes_idle_read_fd(reading), NULL);
	struct kes_error ignored;
	// Before Linux 4.15, addresses are hidden again as soon as kptr_restrict is restored.
	return !modules_have_changed(source) &&
	       kes_idle_read_finish(reading, &source->table, &ignored) == 0 &&
	       !source->table.zero_addresses && kes_module_tracker_poll(source->modules, &ignored) == 0 &&
	       !modules_have_changed(source) &&
	       !kes_module_tracker_missed_load(source->modules, &source->table);
}

/* Events are worth having without names, so a table that cannot be read is only a warning. */
static int give_up(struct kallsyms_source *source, const struct kes_error *reason)
{
	const bool has_tables = source->sender.next_number != 0;
	kes_emit_warning(source->host, "%skernel addresses will have no names: %s", has_tables ? "some " : "",
			 reason->text);
	kes_kallsyms_free(&source->table);
	source->gave_up = true;
	tell_progress(source);
	return 0;
}

/* Reads and sends what is due, at the worker's own priority. */
static int read_now(struct kallsyms_source *source, struct kes_error *err)
{
	if (finish_idle_read(source))
		return send_table(source, err);
	kes_kallsyms_free(&source->table);
	KES_TRY(refer_to_cache(source, err));
	tell_progress(source);
	if (!has_unsent_symbols(source))
		return 0;
	return read_visible(source, err) == 0 ? send_table(source, err) : give_up(source, err);
}

static int on_timer(void *context, struct kes_error *err)
{
	struct kallsyms_source *source = context;
	if (source->gave_up)
		return 0;
	// This comes first, for the thread may hold a lock that the poll needs.
	if (source->idle_read && kes_now_ms() >= source->idle_read_ms + IDLE_READ_MS)
		kes_idle_read_raise_priority(source->idle_read);
	KES_TRY(kes_module_tracker_poll(source->modules, err));
	// A module that has just come may soon be gone, so its symbols do not wait for idle time.
	if (!source->idle_read || modules_have_changed(source))
		KES_TRY(read_now(source, err));
	const bool may_sleep = !source->idle_read && source->host->is_ring(source->host);
	const uint32_t delay_ms = kes_module_tracker_is_in_transition(source->modules) ? POLL_SOON_MS
				  : source->uevents < 0 ? POLL_WITHOUT_UEVENTS_MS
				  : may_sleep           ? POLL_IN_RING_MS
							: POLL_WITH_UEVENTS_MS;
	return source->host->set_timer(source->host, delay_ms, on_timer);
}

static int on_idle_read_ended(void *context, struct kes_error *err)
{
	KES_TRY(read_now(context, err));
	return on_timer(context, err);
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
		.reads_at_once =
			setup->size > offsetof(struct kes_setup, rotates_files) && setup->rotates_files,
		.uevents = kes_uevent_open(),
		.sender.host = setup->host,
		.modules = kes_module_tracker_new(setup->host)
	};
	*context = source;
	if (!source->modules)
		return kes_fail_memory(err);
	KES_TRY(kes_module_tracker_poll(source->modules, err));
	return source->uevents >= 0 ? setup->host->watch(setup->host, source->uevents, on_uevent) : 0;
}

/* Finds what the host has cached, and starts to read the rest. */
static int begin_tables(void *context, struct kes_error *err)
{
	struct kallsyms_source *source = context;
	KES_TRY(kes_module_tracker_poll(source->modules, err));
	source->core_id = kes_core_part_id(&source->core_base);
	source->due.core = !source->core_is_sent;
	source->due.generated = !source->generated_is_sent && kes_bpf_part_id(&source->bpf_id);
	// With its addresses hidden, a kernel gets the same warning whatever the host has.
	if (source->core_base)
		KES_TRY(refer_to_cache(source, err));
	if (source->idle_read || source->reads_at_once || !has_unsent_symbols(source))
		return 0;
	source->changes = kes_module_tracker_changes(source->modules);
	source->idle_read_ms = kes_now_ms();
	source->idle_read = kes_idle_read_start();
	return source->idle_read ? source->host->watch(source->host, kes_idle_read_fd(source->idle_read),
						       on_idle_read_ended)
				 : 0;
}

/* A later call means that the host's cache no longer counts. */
static int send_state(void *context, struct kes_error *err)
{
	struct kallsyms_source *source = context;
	if (source->has_begun) {
		kes_module_tracker_forget_cached(source->modules);
	} else {
		kes_module_tracker_resend_loads(source->modules);
		KES_TRY(kes_kernel_image_send(source->host, err));
	}
	source->has_begun = true;
	if (source->gave_up)
		return 0;
	if (with_addresses(source, begin_tables, err) < 0)
		return give_up(source, err);
	tell_progress(source);
	return source->host->set_timer(source->host, 0, on_timer);
}

static int stop(void *context, struct kes_error *err)
{
	struct kallsyms_source *source = context;
	if (!source->gave_up) {
		KES_TRY(kes_module_tracker_poll(source->modules, err));
		KES_TRY(read_now(source, err));
	}
	return kes_table_sender_send_rest(&source->sender, err);
}

static void release(void *context)
{
	struct kallsyms_source *source = context;
	kes_auto_idle_read(&source->idle_read);
	kes_kallsyms_free(&source->table);
	kes_kallsyms_free(&source->sender.table);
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
		findings->add(findings, "limited", KES_KALLSYMS_PATH " hides its addresses",
			      kes_kptr_restrict_cure());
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
