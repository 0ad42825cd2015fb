#include "ftrace/modules.h"

#include "base/file.h"
#include "base/scope.h"
#include "common/emit.h"
#include "ftrace/images.h"

static int write_span(const struct kes_modules *modules, const struct kes_module *module,
		      uint64_t absent_from_ns, struct kes_error *err)
{
	Kestrace__ModuleSpan span = KESTRACE__MODULE_SPAN__INIT;
	KES_SET(&span, table, module->table);
	KES_SET(&span, module, kes_message_bytes(kes_str_of(module->name)));
	KES_SET(&span, absent_until_ns, module->absent_until_ns);
	KES_SET(&span, present_from_ns, module->present_from_ns);
	if (absent_from_ns) {
		KES_SET(&span, present_until_ns, modules->last_look_ns);
		KES_SET(&span, absent_from_ns, absent_from_ns);
	}
	const struct kes_state_label label = { .flags = KES_STATE_ESSENTIAL,
					       .key = KES_KEY_MODULE_SPANS + module->table };
	return kes_emit_state(modules->host, label, KES_PACKET(MODULE_SPAN, module_span, &span), err);
}

int kes_modules_mark_sent(struct kes_modules *modules, struct kes_module *module, uint32_t table,
			  struct kes_error *err)
{
	module->is_sent = true;
	module->table = table;
	return module->present_from_ns ? write_span(modules, module, 0, err) : 0;
}

/* "loop 36864 0 - Live 0xffff800000f00000" */
static int note_line(struct kes_modules *modules, struct kes_str line, uint64_t now_ns, struct kes_error *err)
{
	struct kes_module seen = { .is_listed = true,
				   .absent_until_ns = modules->last_look_ns,
				   .present_from_ns = modules->last_look_ns ? now_ns : 0 };
	kes_str_copy(seen.name, sizeof(seen.name), kes_str_word(&line));
	kes_str_to_u64(kes_str_word(&line), 10, &seen.size);
	kes_str_word(&line);
	kes_str_word(&line);
	const struct kes_str state = kes_str_word(&line);
	seen.is_live = kes_str_is(state, "Live");
	seen.init_is_over = !kes_str_is(state, "Loading");
	seen.init_over_ns = seen.present_from_ns;
	kes_str_to_u64(kes_str_word(&line), 0, &seen.address);
	modules->in_transition |= !seen.is_live;

	for (size_t i = 0; i < modules->list.count; i++) {
		struct kes_module *known = &modules->list.at[i];
		// Addresses read as zero whenever kptr_restrict hides them.
		const bool moved = known->address && seen.address && known->address != seen.address;
		if (strcmp(known->name, seen.name) != 0 || moved)
			continue;
		modules->changes += known->is_live != seen.is_live;
		known->is_live = seen.is_live;
		known->is_listed = true;
		if (seen.init_is_over && !known->init_is_over) {
			known->init_is_over = known->image_is_stale = true;
			known->init_over_ns = now_ns;
		}
		known->address = KES_MAX(known->address, seen.address);
		return 0;
	}
	modules->changes++;
	seen.load = ++modules->loads;
	return KES_VEC_PUSH(&modules->list, seen) ? 0 : kes_fail_memory(err);
}

int kes_modules_look(struct kes_modules *modules, struct kes_error *err)
{
	const struct kes_host *host = modules->host;
	const uint64_t before_ns = host->now_ns(host);
	KES_AUTO(buf) struct kes_buf text = { 0 };
	const int result = kes_file_read("/proc/modules", 16 << 20, &text, err);
	if (result < 0)
		return result == -ENOENT ? 0 : result;  // a kernel without modules
	const uint64_t after_ns = host->now_ns(host);

	modules->in_transition = false;
	for (size_t i = 0; i < modules->list.count; i++)
		modules->list.at[i].is_listed = false;
	for (struct kes_str rest = kes_buf_str(&text); rest.size;)
		KES_TRY(note_line(modules, kes_str_cut(&rest, '\n'), after_ns, err));

	for (size_t i = modules->list.count; i-- > 0;) {
		struct kes_module *module = &modules->list.at[i];
		if (modules->sends_images &&
		    (!module->is_listed || !module->image_is_sent || module->image_is_stale))
			KES_TRY(kes_image_send_module(modules, module, module->is_listed ? 0 : after_ns,
						      err));
		if (module->is_listed)
			continue;
		if (module->is_sent)
			KES_TRY(write_span(modules, module, after_ns, err));
		else
			kes_emit_warning(host,
					 "the module %s was unloaded before its symbols could be read, so "
					 "its functions have no names%s",
					 module->name,
					 module->image_is_sent ? " without its .ko (--debug-dir)" : "");
		*module = modules->list.at[--modules->list.count];
		modules->changes++;
	}
	modules->last_look_ns = before_ns;
	return 0;
}

bool kes_modules_pending(const struct kes_modules *modules)
{
	for (size_t i = 0; i < modules->list.count; i++)
		if (modules->list.at[i].is_live && !modules->list.at[i].is_sent)
			return true;
	return false;
}
