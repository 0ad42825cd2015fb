#include "ftrace/resets/old_symbols.h"

#include "base/build_id.h"
#include "ftrace/kallsyms/module_sections.h"
#include "ftrace/kernel_image.h"
#include "kernel/last_boot_info.h"
#include "kernel/symbol_batch.h"

enum {
	KEY_MODULES = 1 << 30
};

/* One load of a module. Its first note has its build-id and sections, and its last one the times. */
struct load {
	const Kestrace__ModuleLoad *first, *last;
	char name[64];
	uint64_t lowest, highest;  // where its sections start, but for those of its init
};

struct loads {
	struct load *at;
	size_t count;
	size_t capacity;
};

static void kes_auto_loads(struct loads *loads)
{
	KES_VEC_FREE(loads);
}

static bool is_init(const Kestrace__ModuleLoad__Section *section)
{
	return kes_str_starts(kes_message_str(section->name), ".init");
}

static void find_range(Kestrace__ModuleLoad__Section *const *sections, size_t count, uint64_t *lowest,
		       uint64_t *highest)
{
	*lowest = UINT64_MAX;
	*highest = 0;
	for (size_t i = 0; i < count; i++) {
		if (is_init(sections[i]))
			continue;
		*lowest = KES_MIN(*lowest, sections[i]->address);
		*highest = KES_MAX(*highest, sections[i]->address);
	}
}

static int list_loads(const struct kes_boot_notes *notes, struct loads *out, struct kes_error *err)
{
	for (size_t i = 0; i < notes->packets.count; i++) {
		if (notes->packets.at[i]->kind_case != KESTRACE__PACKET__KIND_MODULE_LOAD)
			continue;
		const Kestrace__ModuleLoad *note = notes->packets.at[i]->module_load;
		struct load load = { .first = note, .last = note };
		kes_str_copy(load.name, sizeof(load.name), kes_message_str(note->module));
		find_range(note->sections, note->n_sections, &load.lowest, &load.highest);
		if (load.highest && !KES_VEC_PUSH(out, load))
			return kes_fail_memory(err);
		for (size_t j = 0; !note->n_sections && j < out->count; j++)
			if (out->at[j].first->load == note->load)
				out->at[j].last = note;
	}
	return 0;
}

/*
 * The kernel lists every load as it begins, and a note comes a moment later. If it lists more within a
 * module's code than were noted, that module may have been replaced just before the reset.
 */
static bool may_be_replaced(const struct kes_old_kernel *old, const struct loads *loads,
			    const struct load *load)
{
	if (load->last->has_absent_from_ns)
		return false;
	const uint64_t from = load->lowest - load->lowest % KES_SMALLEST_PAGE;
	size_t listed = 0, noted = 0;
	struct kes_str rest = old->info, name;
	for (uint64_t address; kes_last_boot_next_module(&rest, &name, &address);)
		listed += address >= from && address <= load->highest;
	for (size_t i = 0; i < loads->count; i++)
		noted += loads->at[i].lowest >= from && loads->at[i].lowest <= load->highest;
	return listed > noted;
}

static int send_table(const struct kes_host *host, struct kes_kallsyms *table, uint32_t number,
		      struct kes_error *err)
{
	const struct kes_state_label label = { .size = sizeof(label), .key = number };
	KES_AUTO(buf) struct kes_buf packet = { 0 };
	kes_kallsyms_sort(table);
	for (size_t next = 0; next < table->symbols.count;) {
		KES_TRY(kes_symbol_batch_pack(table, number, &next, &packet, err));
		KES_TRY(kes_emit_result(host->write_state(host, &label, packet.data, packet.size), err));
	}
	return 0;
}

/* A module's code is one allocation, which the same build lays out the same way. Returns 1 if it is loaded.
 */
static int send_module_symbols(const struct kes_host *host, const struct kes_kallsyms *today,
			       const char *name, uint64_t old_lowest, uint32_t number, struct kes_error *err)
{
	KES_AUTO(module_sections) struct kes_module_sections sections = { 0 };
	if (!kes_module_sections_read(name, &sections))
		return kes_fail_memory(err);
	uint64_t lowest, highest;
	find_range(sections.pointers.at, sections.pointers.count, &lowest, &highest);
	const uint32_t owner = kes_kallsyms_owner(today, kes_str_of(name));
	if (!owner || !highest)
		return 0;
	KES_AUTO(kallsyms) struct kes_kallsyms moved = { .address_bytes = today->address_bytes };
	for (size_t i = 0; i < today->symbols.count; i++) {
		struct kes_ksym symbol = today->symbols.at[i];
		if (symbol.owner != owner)
			continue;
		const struct kes_str symbol_name = kes_str_of(kes_ksym_name(today, &symbol));
		symbol.address += old_lowest - lowest;
		KES_TRY(kes_kallsyms_add(&moved, symbol, symbol_name, kes_str_of(name), err));
	}
	KES_TRY(send_table(host, &moved, number, err));
	return 1;
}

static int send_load(const struct kes_host *host, const struct load *load, uint32_t table,
		     struct kes_error *err)
{
	const struct kes_state_label label = { .key = KEY_MODULES };
	const Kestrace__ModuleLoad *last = load->last;
	Kestrace__ModuleLoad whole = *last;
	whole.build_id = load->first->build_id;
	whole.sections = load->first->sections;
	whole.n_sections = load->first->n_sections;
	KES_TRY(kes_emit_state(host, label, KES_PACKET(MODULE_LOAD, module_load, &whole), err));
	Kestrace__ModuleSpan span = KESTRACE__MODULE_SPAN__INIT;
	KES_SET(&span, table, table);
	KES_SET(&span, module, last->module);
	KES_SET(&span, absent_until_ns, last->absent_until_ns);
	KES_SET(&span, present_from_ns, last->present_from_ns);
	if (last->has_absent_from_ns) {
		KES_SET(&span, present_until_ns, last->present_until_ns);
		KES_SET(&span, absent_from_ns, last->absent_from_ns);
	}
	return kes_emit_state(host, label, KES_PACKET(MODULE_SPAN, module_span, &span), err);
}

static void warn_of(const struct kes_host *host, const struct kes_strings *modules, const char *why)
{
	enum {
		NAMES_MAX = 8
	};
	KES_AUTO(buf) struct kes_buf names = { 0 };
	for (size_t i = 0; i < KES_MIN(modules->count, (size_t)NAMES_MAX); i++)
		kes_buf_printf(&names, "%s%s", i ? ", " : "", modules->at[i]);
	if (modules->count > NAMES_MAX)
		kes_buf_printf(&names, " and %zu more", modules->count - NAMES_MAX);
	if (modules->count)
		kes_emit_warning(host, "the functions of %s have no names: %s", kes_buf_text(&names), why);
}

static int add_once(struct kes_strings *names, const char *name, struct kes_error *err)
{
	return kes_strings_has(names, name) || kes_strings_add(names, name) ? 0 : kes_fail_memory(err);
}

static int send_noted_modules(const struct kes_host *host, const struct kes_old_kernel *old,
			      const struct kes_kallsyms *today, struct kes_error *err)
{
	KES_AUTO(loads) struct loads loads = { 0 };
	KES_AUTO(strings) struct kes_strings absent = { 0 }, unproven = { 0 };
	KES_TRY(list_loads(old->notes, &loads, err));
	for (size_t i = 0; i < loads.count; i++) {
		const struct load *load = &loads.at[i];
		if (may_be_replaced(old, &loads, load)) {
			KES_TRY(add_once(&unproven, load->name, err));
			continue;
		}
		const struct kes_build_id now = kes_build_id_of_running(load->name);
		const bool is_same = now.size ? kes_str_equal(kes_build_id_bytes(&now),
							      kes_message_str(load->first->build_id))
					      : old->trusts_modules;
		KES_TRY(send_load(host, load, (uint32_t)i + 1, err));
		const int is_sent = is_same ? send_module_symbols(host, today, load->name, load->lowest,
								  (uint32_t)i + 1, err)
					    : 0;
		KES_TRY(is_sent);
		if (!is_sent && today->symbols.count)
			KES_TRY(add_once(&absent, load->name, err));
	}
	struct kes_str rest = old->info, listed;
	for (uint64_t address; kes_last_boot_next_module(&rest, &listed, &address);) {
		char name[64];
		kes_str_copy(name, sizeof(name), listed);
		bool is_noted = false;
		for (size_t i = 0; i < loads.count; i++)
			is_noted |= strcmp(loads.at[i].name, name) == 0;
		if (!is_noted)
			KES_TRY(add_once(&unproven, name, err));
	}
	warn_of(host, &absent,
		"no module of the same build is loaded now. Load it and recover again, or read the capture "
		"with its .ko (--debug-dir)");
	warn_of(host, &unproven, "the reset came before it could be noted which build lay there");
	return 0;
}

/* Without notes, no load has times. So a module whose start another has had too gets no names. */
static int send_listed_modules(const struct kes_host *host, const struct kes_old_kernel *old,
			       const struct kes_kallsyms *today, struct kes_error *err)
{
	KES_AUTO(strings) struct kes_strings unnamed = { 0 };
	struct kes_str rest = old->info, listed, other;
	uint32_t number = 0;
	for (uint64_t address; kes_last_boot_next_module(&rest, &listed, &address);) {
		char name[64];
		kes_str_copy(name, sizeof(name), listed);
		bool is_shared = false;
		struct kes_str all = old->info;
		for (uint64_t start; kes_last_boot_next_module(&all, &other, &start);)
			is_shared |= start == address && !kes_str_equal(other, listed);
		const int is_sent =
			is_shared ? 0 : send_module_symbols(host, today, name, address, ++number, err);
		KES_TRY(is_sent);
		if (!is_sent && today->symbols.count)
			KES_TRY(add_once(&unnamed, name, err));
	}
	warn_of(host, &unnamed, "such a module is not loaded now, or another has lain at its address");
	return 0;
}

bool kes_old_kernel_slide(const struct kes_old_kernel *old, const struct kes_kallsyms *today, uint64_t *slide)
{
	if (!old->is_same_build)
		return false;
	// The notes come first: up to Linux 6.14, last_boot_info is about the boot before this one, even if
	// an earlier one wrote the events.
	const Kestrace__Packet *note = kes_boot_notes_find(old->notes, KESTRACE__PACKET__KIND_KERNEL_IMAGE);
	const struct kes_ksym *stext = kes_kallsyms_core_symbol(today, "_stext");
	if (!note || !note->kernel_image->stext || !stext)
		return kes_last_boot_slide(old->info, today, slide);
	*slide = note->kernel_image->stext - stext->address;
	return true;
}

int kes_old_image_send(const struct kes_host *host, const struct kes_old_kernel *old,
		       const struct kes_kallsyms *today, struct kes_error *err)
{
	const Kestrace__Packet *note = kes_boot_notes_find(old->notes, KESTRACE__PACKET__KIND_KERNEL_IMAGE);
	Kestrace__KernelImage image = KESTRACE__KERNEL_IMAGE__INIT;
	const struct kes_build_id id = kes_build_id_of_running(NULL);
	if (note)
		image = *note->kernel_image;
	else if (old->is_same_build)
		KES_SET(&image, build_id, kes_message_bytes(kes_build_id_bytes(&id)));
	uint64_t slide;
	const struct kes_ksym *stext = kes_kallsyms_core_symbol(today, "_stext");
	if (stext && kes_old_kernel_slide(old, today, &slide))
		KES_SET(&image, stext, stext->address + slide);
	return kes_emit_state(host, (struct kes_state_label){ .key = KES_KEY_KERNEL_IMAGE },
			      KES_PACKET(KERNEL_IMAGE, kernel_image, &image), err);
}

int kes_old_symbols_send(const struct kes_host *host, const struct kes_old_kernel *old,
			 const struct kes_kallsyms *today, struct kes_error *err)
{
	uint64_t slide;
	if (kes_old_kernel_slide(old, today, &slide)) {
		KES_AUTO(kallsyms) struct kes_kallsyms moved = { .address_bytes = today->address_bytes };
		KES_TRY(kes_kallsyms_append(&moved, today, KES_OWNERS_CORE, slide, err));
		KES_TRY(send_table(host, &moved, 0, err));
	} else if (old->is_same_build && today->symbols.count) {
		kes_emit_warning(
			host,
			"kernel addresses have no names: last_boot_info does not say where the kernel lay");
	}
	if (kes_boot_notes_find(old->notes, KESTRACE__PACKET__KIND_KERNEL_IMAGE))
		return send_noted_modules(host, old, today, err);
	return old->trusts_modules ? send_listed_modules(host, old, today, err) : 0;
}
