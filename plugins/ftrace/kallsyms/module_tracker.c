#include "ftrace/kallsyms/module_tracker.h"

#include "base/build_id.h"
#include "base/file.h"
#include "common/emit.h"
#include "ftrace/kallsyms/part_ids.h"
#include "ftrace/kernel_image.h"

// Keys of STATE. A symbol table's key is its number, and its spans have that plus KEY_SPANS.
#define KEY_SPANS (1u << 30)
#define KEY_LOADS (KES_KEY_KERNEL_IMAGE + 1)

#define NO_TABLE UINT32_MAX

struct module {
	char name[64];
	uint64_t address;
	uint64_t size;
	uint32_t load;   // its number among the loads of all modules
	bool is_live;    // its init has returned, so its symbols are final
	bool is_listed;  // by the last poll
	// Both are 0 for a module that was loaded before the first poll.
	uint64_t absent_until_ns;
	uint64_t present_from_ns;
	bool init_is_over;
	uint64_t init_over_ns;

	uint64_t part_id;
	uint64_t build_hash;  // of the build-id that this was found from
	struct kes_address_range init;
	// The tables that have its symbols. After a takeover there may be one of each.
	uint32_t sent_table, cached_table;
	bool symbols_are_due;
	bool load_is_sent;
	bool load_is_stale;  // its init has ended since it was sent
};

struct kes_module_tracker {
	const struct kes_host *host;
	KES_VEC(struct module) list;
	uint64_t last_poll_ns;
	uint64_t changes;
	uint32_t loads;
	bool sends_loads;
	bool in_transition;
	bool lost_cached;  // a module is gone whose symbols were left to the host's cache
};

struct kes_module_tracker *kes_module_tracker_new(const struct kes_host *host)
{
	struct kes_module_tracker *tracker = malloc(sizeof(*tracker));
	if (tracker)
		*tracker = (struct kes_module_tracker){ .host = host };
	return tracker;
}

void kes_module_tracker_free(struct kes_module_tracker *tracker)
{
	KES_VEC_FREE(&tracker->list);
	free(tracker);
}

/* @absent_from_ns is 0 while the module is loaded. */
static int write_span(const struct kes_module_tracker *tracker, const struct module *module, uint32_t table,
		      uint64_t absent_from_ns, struct kes_error *err)
{
	if (table == NO_TABLE || (!module->present_from_ns && !absent_from_ns))
		return 0;
	Kestrace__ModuleSpan span = KESTRACE__MODULE_SPAN__INIT;
	KES_SET(&span, table, table);
	KES_SET(&span, module, kes_message_bytes(kes_str_of(module->name)));
	KES_SET(&span, absent_until_ns, module->absent_until_ns);
	KES_SET(&span, present_from_ns, module->present_from_ns);
	if (absent_from_ns) {
		KES_SET(&span, present_until_ns, tracker->last_poll_ns);
		KES_SET(&span, absent_from_ns, absent_from_ns);
	}
	const struct kes_state_label label = { .flags = KES_STATE_ESSENTIAL, .key = KEY_SPANS + table };
	return kes_emit_state(tracker->host, label, KES_PACKET(MODULE_SPAN, module_span, &span), err);
}

/*
 * Sends nothing until the module's sections can be read, and sends those only once.
 * @gone_ns is 0 while the module is loaded.
 */
static int write_load(const struct kes_module_tracker *tracker, struct module *module, uint64_t gone_ns,
		      struct kes_error *err)
{
	KES_AUTO(module_sections) struct kes_module_sections sections = { 0 };
	struct kes_build_id id = { 0 };
	if (!module->load_is_sent) {
		// After an unload, the folder of that name may belong to a later load.
		if (!gone_ns && module->address && !kes_module_sections_read(module->name, &sections))
			return kes_fail_memory(err);
		if (!sections.all.count)
			return 0;
		id = kes_build_id_of_running(module->name);
		module->part_id = kes_module_part_id(module->name, &id, module->address, &sections);
		module->init = kes_module_sections_init_range(&sections);
		module->build_hash = kes_hash(kes_build_id_bytes(&id));
	}
	module->load_is_sent = true;
	module->load_is_stale = false;

	Kestrace__ModuleLoad load = KESTRACE__MODULE_LOAD__INIT;
	KES_SET(&load, load, module->load);
	KES_SET(&load, module, kes_message_bytes(kes_str_of(module->name)));
	KES_SET(&load, build_id, kes_message_bytes(kes_build_id_bytes(&id)));
	KES_SET(&load, size, module->size);
	KES_SET(&load, absent_until_ns, module->absent_until_ns);
	KES_SET(&load, present_from_ns, module->present_from_ns);
	load.sections = sections.pointers.at;
	load.n_sections = sections.pointers.count;
	if (module->init_is_over || gone_ns)
		KES_SET(&load, init_over_ns, module->init_is_over ? module->init_over_ns : gone_ns);
	if (gone_ns) {
		KES_SET(&load, present_until_ns, tracker->last_poll_ns);
		KES_SET(&load, absent_from_ns, gone_ns);
	}
	// The modules that were there from the start share a key, and so a frame.
	const struct kes_state_label label = { .key = KEY_LOADS +
						      (module->present_from_ns ? module->load : 0) };
	return kes_emit_state(tracker->host, label, KES_PACKET(MODULE_LOAD, module_load, &load), err);
}

/* "loop 36864 0 - Live 0xffff800000f00000" */
static int note_line(struct kes_module_tracker *tracker, struct kes_str line, uint64_t now_ns,
		     struct kes_error *err)
{
	struct module seen = { .is_listed = true,
			       .symbols_are_due = true,
			       .sent_table = NO_TABLE,
			       .cached_table = NO_TABLE,
			       .absent_until_ns = tracker->last_poll_ns,
			       .present_from_ns = tracker->last_poll_ns ? now_ns : 0 };
	kes_str_copy(seen.name, sizeof(seen.name), kes_str_word(&line));
	kes_str_to_u64(kes_str_word(&line), 10, &seen.size);
	kes_str_word(&line);
	kes_str_word(&line);
	const struct kes_str state = kes_str_word(&line);
	seen.is_live = kes_str_is(state, "Live");
	seen.init_is_over = !kes_str_is(state, "Loading");
	seen.init_over_ns = seen.present_from_ns;
	kes_str_to_u64(kes_str_word(&line), 0, &seen.address);
	tracker->in_transition |= !seen.is_live;

	for (size_t i = 0; i < tracker->list.count; i++) {
		struct module *known = &tracker->list.at[i];
		// Addresses read as zero whenever kptr_restrict hides them.
		const bool moved = known->address && seen.address && known->address != seen.address;
		if (strcmp(known->name, seen.name) != 0 || moved)
			continue;
		tracker->changes += known->is_live != seen.is_live;
		known->is_live = seen.is_live;
		known->is_listed = true;
		if (seen.init_is_over && !known->init_is_over) {
			known->init_is_over = known->load_is_stale = true;
			known->init_over_ns = now_ns;
		}
		known->address = KES_MAX(known->address, seen.address);
		return 0;
	}
	tracker->changes++;
	seen.load = ++tracker->loads;
	return KES_VEC_PUSH(&tracker->list, seen) ? 0 : kes_fail_memory(err);
}

int kes_module_tracker_update(struct kes_module_tracker *tracker, struct kes_str text, uint64_t before_ns,
			      uint64_t after_ns, struct kes_error *err)
{
	tracker->in_transition = false;
	for (size_t i = 0; i < tracker->list.count; i++)
		tracker->list.at[i].is_listed = false;
	while (text.size)
		KES_TRY(note_line(tracker, kes_str_cut(&text, '\n'), after_ns, err));

	for (size_t i = tracker->list.count; i-- > 0;) {
		struct module *module = &tracker->list.at[i];
		if (tracker->sends_loads &&
		    (!module->is_listed || !module->load_is_sent || module->load_is_stale))
			KES_TRY(write_load(tracker, module, module->is_listed ? 0 : after_ns, err));
		if (module->is_listed)
			continue;
		KES_TRY(write_span(tracker, module, module->sent_table, after_ns, err));
		KES_TRY(write_span(tracker, module, module->cached_table, after_ns, err));
		tracker->lost_cached |= module->cached_table != NO_TABLE && !module->symbols_are_due;
		if (module->symbols_are_due)
			kes_emit_warning(tracker->host,
					 "the module %s was unloaded before its symbols could be read, so "
					 "its functions have no names%s",
					 module->name,
					 module->load_is_sent ? " without its .ko (--debug-dir)" : "");
		*module = tracker->list.at[--tracker->list.count];
		tracker->changes++;
	}
	tracker->last_poll_ns = before_ns;
	return 0;
}

bool kes_module_tracker_has_unsent_symbols(const struct kes_module_tracker *tracker)
{
	for (size_t i = 0; i < tracker->list.count; i++)
		if (tracker->list.at[i].is_live && tracker->list.at[i].symbols_are_due)
			return true;
	return false;
}

int kes_module_tracker_poll(struct kes_module_tracker *tracker, struct kes_error *err)
{
	const struct kes_host *host = tracker->host;
	const uint64_t before_ns = host->now_ns(host);
	KES_AUTO(buf) struct kes_buf text = { 0 };
	const int result = kes_file_read("/proc/modules", 16 << 20, &text, err);
	if (result < 0)
		return result == -ENOENT ? 0 : result;  // a kernel without modules
	return kes_module_tracker_update(tracker, kes_buf_str(&text), before_ns, host->now_ns(host), err);
}

void kes_module_tracker_resend_loads(struct kes_module_tracker *tracker)
{
	tracker->sends_loads = true;
	for (size_t i = 0; i < tracker->list.count; i++)
		tracker->list.at[i].load_is_sent = false;
}

uint64_t kes_module_tracker_changes(const struct kes_module_tracker *tracker)
{
	return tracker->changes;
}

static bool knows(const struct kes_module_tracker *tracker, const char *name)
{
	for (size_t i = 0; i < tracker->list.count; i++)
		if (strcmp(tracker->list.at[i].name, name) == 0)
			return true;
	return false;
}

bool kes_module_tracker_missed_load(const struct kes_module_tracker *tracker,
				    const struct kes_kallsyms *table)
{
	for (size_t i = 0; i < table->modules.count; i++)
		if (!knows(tracker, table->modules.at[i]) &&
		    !kes_kallsyms_is_generated(kes_str_of(table->modules.at[i])))
			return true;
	for (size_t i = 1; i < table->symbols.count; i++) {
		const struct kes_ksym *symbol = &table->symbols.at[i], *before = symbol - 1;
		if (symbol->owner && symbol->address == before->address &&
		    strcmp(kes_ksym_name(table, symbol), kes_ksym_name(table, before)) == 0)
			return true;
	}
	return false;
}

bool kes_module_tracker_is_in_transition(const struct kes_module_tracker *tracker)
{
	return tracker->in_transition;
}

int kes_module_tracker_select_cached(struct kes_module_tracker *tracker, uint32_t number,
				     struct kes_symbol_parts *parts, struct kes_error *err)
{
	for (size_t i = 0; i < tracker->list.count; i++) {
		struct module *module = &tracker->list.at[i];
		if (!module->is_live || !module->symbols_are_due ||
		    !kes_part_is_cached(tracker->host, module->part_id))
			continue;
		if (!kes_symbol_parts_add(parts, module->part_id, kes_str_of(module->name), module->address))
			return kes_fail_memory(err);
		module->symbols_are_due = false;
		module->cached_table = number;
		KES_TRY(write_span(tracker, module, number, 0, err));
	}
	return 0;
}

void kes_module_tracker_forget_cached(struct kes_module_tracker *tracker)
{
	for (size_t i = 0; i < tracker->list.count; i++)
		tracker->list.at[i].symbols_are_due |= tracker->list.at[i].sent_table == NO_TABLE;
	if (tracker->lost_cached)
		kes_emit_warning(
			tracker->host,
			"modules were unloaded whose symbols were left to the cache of the host that "
			"started the session, so on another host their functions need the .ko (--debug-dir)");
	tracker->lost_cached = false;
}

/*
 * Another build may have taken the module's name and address between two polls. And after a load under a
 * function tracer, kallsyms goes on listing the init functions, which do not move with the rest.
 */
static uint64_t checked_part_id(const struct module *module, const struct kes_kallsyms *table, uint32_t owner)
{
	for (size_t i = 0; owner && i < table->symbols.count; i++) {
		const struct kes_ksym *symbol = &table->symbols.at[i];
		if (symbol->owner == owner && symbol->address >= module->init.from &&
		    symbol->address < module->init.until)
			return 0;
	}
	const struct kes_build_id id = kes_build_id_of_running(module->name);
	return kes_hash(kes_build_id_bytes(&id)) == module->build_hash ? module->part_id : 0;
}

int kes_module_tracker_select_symbols(struct kes_module_tracker *tracker, struct kes_kallsyms *table,
				      uint32_t number, struct kes_symbols_due due,
				      struct kes_symbol_parts *parts, struct kes_error *err)
{
	KES_AUTO(buf) struct kes_buf is_kept = { 0 };  // a flag for each owner
	kes_buf_add_char(&is_kept, due.core ? 1 : 0);
	kes_buf_fill(&is_kept, due.generated ? 1 : 0, table->modules.count);
	KES_TRY(kes_buf_check(&is_kept, err));
	for (size_t i = 0; i < tracker->list.count; i++) {
		struct module *module = &tracker->list.at[i];
		const bool is_due = module->is_live && module->symbols_are_due;
		const uint32_t owner = kes_kallsyms_owner(table, kes_str_of(module->name));
		if (owner)
			is_kept.data[owner] = is_due;
		if (!is_due)
			continue;
		if (module->part_id && !kes_symbol_parts_add(parts, checked_part_id(module, table, owner),
							     kes_str_of(module->name), module->address))
			return kes_fail_memory(err);
		module->symbols_are_due = false;
		module->sent_table = number;
		KES_TRY(write_span(tracker, module, number, 0, err));
	}
	size_t kept = 0;
	for (size_t i = 0; i < table->symbols.count; i++)
		if (is_kept.data[table->symbols.at[i].owner])
			table->symbols.at[kept++] = table->symbols.at[i];
	table->symbols.count = kept;
	return 0;
}
