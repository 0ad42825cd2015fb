#include "ftrace/probes/sites.h"

#include <stdio.h>

#include "arch/arch.h"
#include "common/sysctls.h"
#include "ftrace/probes/checks.h"
#include "ftrace/probes/kernel_text.h"
#include "ftrace/probes/optimization.h"
#include "ftrace/probes/running_code.h"
#include "ftrace/probes/symstr_trial.h"
#include "kernel/probe_line.h"

enum {
	// For each probe. Further refusals are only counted.
	REFUSAL_WARNINGS_MAX = 3,
};

struct definer {
	const struct kes_ftrace *ftrace;
	const struct kes_arch *kernel;  // may be null
	struct kes_placed_probes *placed;
	size_t attempts;  // numbers the events
	bool table_is_read;
	struct kes_kallsyms table;
	bool entry_is_tried, refuses_entries;
	bool symstr_is_tried, symstr_shows_zero;

	// For the probe that is being defined.
	const Kestrace__Probe *probe;
	int program;
	size_t wanted, refused;
	struct kes_error refusal;  // the first
};

static void kes_auto_definer(struct definer *definer)
{
	kes_kallsyms_free(&definer->table);
}

static enum kes_ability ability_for(const Kestrace__Probe *probe)
{
	return probe->program ? KES_ABILITY_UPROBES : KES_ABILITY_KPROBES;
}

static int read_table(struct definer *definer, struct kes_error *err)
{
	if (definer->table_is_read)
		return 0;
	definer->table_is_read = true;
	KES_AUTO(buf) struct kes_buf text = { 0 };
	KES_TRY(kes_file_read("/proc/kallsyms", 64 << 20, &text, err));
	KES_TRY(kes_kallsyms_feed(&definer->table, kes_buf_str(&text), err));
	return kes_kallsyms_finish(&definer->table, err);
}

static void advise_on_arguments(const struct definer *definer, const struct kes_probe_definition *definition,
				struct kes_error *err)
{
	const struct kes_arch *kernel = definer->kernel;
	if (kes_abilities_have(definer->ftrace->abilities, KES_ABILITY_PROBE_ARGUMENTS) &&
	    !definition->convention)
		kes_error_append(err, ". $argN works only at a function's entry; name a register instead");
	else if (definition->convention)
		kes_error_append(err, ". Here only $arg1 to $arg%u can be read, which are in registers",
				 definition->convention->argument_register_count);
	else
		kes_error_append(err, ". %s",
				 kernel && kernel->probes.argument_advice
					 ? kernel->probes.argument_advice
					 : "This kernel has no $argN; name a register instead");
}

static int explain_refusal(const struct definer *definer, const struct kes_probe_definition *definition,
			   const char *event, struct kes_error *err)
{
	KES_AUTO(buf) struct kes_buf log = { 0 };
	struct kes_error ignored;
	const struct kes_tracefs *top = kes_ftrace_top(definer->ftrace);
	kes_error_set(err, err->code, "%s", strerror(-err->code));
	KES_AUTO(buf) struct kes_buf readme = { 0 };
	if (kes_tracefs_read(top, "error_log", &log, &ignored) == 0 ||
	    kes_tracefs_read(top, "README", &readme, &ignored) < 0 ||
	    !kes_probe_explain_syntax(kes_buf_str(&readme), definition, err))
		kes_probe_explain_refusal(kes_buf_str(&log), event, err);
	if (strstr(err->text, "$arg"))
		advise_on_arguments(definer, definition, err);
	return kes_error_code(err);
}

static enum kes_checks_by checks_by(const struct definer *definer, const Kestrace__Probe *probe)
{
	if (!probe->program)
		return definer->symstr_shows_zero ? KES_CHECKS_BY_SYMBOL : KES_CHECKS_BY_STRING;
	// In a program, an older kernel may record an empty string as it records a fault. And a string that
	// turns out to be about a page long makes any kernel log a WARNING.
	return kes_abilities_have(definer->ftrace->abilities, KES_ABILITY_PROBE_USER_STRINGS) &&
			       !kes_kernel_warning_harms()
		       ? KES_CHECKS_BY_STRING
		       : KES_CHECKS_NONE;
}

/* The host checks the stack at an entry against this register, on a kernel that may unwind wrongly there. */
static const char *link_register_for(const Kestrace__Probe *probe, const Kestrace__Probe__Site *site)
{
	const struct kes_arch *kernel = kes_arch_of_running_kernel();
	if (!kernel || !(kernel->probes.kprobes_spoil_stacks || kernel->probes.kprobes_are_nmis) ||
	    !probe->stack || probe->program || probe->on_return ||
	    !(probe->by_name || kes_str_ends(kes_str_of(site->label), "+0x0")))
		return NULL;
	return kernel->probes.register_names[kernel->frames.link_register];
}

/*
 * The kernel reads $argN only at a function's first byte, if at all. Where an argument can take two
 * registers, its number does not tell the register.
 */
static const struct kes_arch_probes *convention_for(const struct definer *definer,
						    const Kestrace__Probe *probe,
						    const Kestrace__Probe__Site *site, bool is_moved)
{
	const struct kes_arch *kernel = definer->kernel;
	const bool is_needed =
		is_moved || (!probe->on_return && kes_probe_is_at_entry(probe, site) &&
			     !kes_abilities_have(definer->ftrace->abilities, KES_ABILITY_PROBE_ARGUMENTS));
	return is_needed && kernel && kernel->word_size == 8 ? &kernel->probes : NULL;
}

/* @is_moved says that @site is an entry's, moved past the function's ftrace slot. */
static int write_site(struct definer *definer, const Kestrace__Probe *probe,
		      const Kestrace__Probe__Site *site, bool is_moved, struct kes_placed_probe *placed,
		      struct kes_error *err)
{
	const struct kes_ftrace *ftrace = definer->ftrace;
	// The descriptor stands for exactly the file that was checked, whatever characters its path has.
	char program_path[32];
	snprintf(program_path, sizeof(program_path), "/proc/self/fd/%d", definer->program);
	const bool sets_maxactive = kes_probe_is_kernels_return(probe, site) && !probe->program &&
				    kes_abilities_have(ftrace->abilities, KES_ABILITY_KRETPROBE_MAXACTIVE);
	const struct kes_probe_definition definition = {
		.probe = probe,
		.site = site,
		.program_path = program_path,
		.maxactive = sets_maxactive ? kes_probe_maxactive(definer->wanted) : 0,
		.checks_by = site->n_checks ? checks_by(definer, probe) : KES_CHECKS_NONE,
		.section_address = kes_probe_section_address,
		.link_register = link_register_for(definer->probe, site),
		.convention = convention_for(definer, probe, site, is_moved),
		.lacks_hex_types = !kes_abilities_have(ftrace->abilities, KES_ABILITY_PROBE_HEX_TYPES),
		.lacks_user_fetches = !kes_abilities_have(ftrace->abilities, KES_ABILITY_PROBE_USER_STRINGS),
		.program_counter = definer->kernel ? definer->kernel->probes.program_counter_name : NULL,
	};
	KES_AUTO(buf) struct kes_buf line = { 0 }, undo = { 0 }, path = { 0 };
	KES_TRY(kes_probe_add_definition(&definition, placed, &line, err));

	const struct kes_tracefs *top = kes_ftrace_top(ftrace);
	const char *file = kes_ability_file(ability_for(probe));
	kes_buf_printf(&path, "%s/%s", top->path, file);
	kes_buf_printf(&undo, "-:%s", placed->event);
	KES_TRY(kes_emit_undo(ftrace->host, KES_UNDO_APPEND, kes_buf_text(&path), kes_buf_text(&undo), err));
	if (kes_tracefs_append(top, file, kes_buf_text(&line), err) < 0)
		return explain_refusal(definer, &definition, placed->event, err);
	return 0;
}

/*
 * A RISC-V kernel may decode all the code from the site's symbol on, and lose its way in data. So a site that
 * it finds no instruction at is given again, from a nearer symbol than _stext.
 */
static int write_anchored(struct definer *definer, const Kestrace__Probe *probe, Kestrace__Probe__Site site,
			  bool is_moved, struct kes_placed_probe *placed, struct kes_error *err)
{
	site.offset += is_moved ? definer->kernel->probes.entry_slot_bytes : 0;
	const int result = write_site(definer, probe, &site, is_moved, placed, err);
	if (result != -EILSEQ || probe->program || strcmp(site.symbol, "_stext") != 0 ||
	    read_table(definer, &(struct kes_error){ 0 }) < 0)
		return result;
	const struct kes_ksym *stext = kes_kallsyms_core_symbol(&definer->table, "_stext");
	const struct kes_named_site near =
		stext && stext->address ? kes_probe_site_near(&definer->table, stext->address + site.offset)
					: (struct kes_named_site){ 0 };
	site.symbol = kes_message_text(near.symbol);
	site.offset = near.offset;
	return near.symbol ? write_site(definer, probe, &site, is_moved, placed, err) : result;
}

/*
 * Whether the kernel takes no probe at a function's first byte, because that is ftrace's. It is tried on a
 * function that every kernel has, with an event that is never enabled.
 */
static bool refuses_entries(struct definer *definer)
{
	if (definer->entry_is_tried || !definer->kernel || !definer->kernel->probes.entry_slot_bytes ||
	    !kes_abilities_have(definer->ftrace->abilities, KES_ABILITY_FUNCTION_FILTER))
		return definer->refuses_entries;
	const Kestrace__Probe probe = KESTRACE__PROBE__INIT;
	Kestrace__Probe__Site site = KESTRACE__PROBE__SITE__INIT;
	struct kes_placed_probe trial = { 0 };
	site.symbol = kes_message_text("vfs_read");
	snprintf(trial.event, sizeof(trial.event), KES_PROBE_GROUP "_%.32s/trial",
		 definer->ftrace->setup->session_id);
	definer->entry_is_tried = true;
	definer->refuses_entries =
		write_site(definer, &probe, &site, false, &trial, &(struct kes_error){ 0 }) == -EINVAL;
	return definer->refuses_entries;
}

/*
 * An entry that the kernel refuses is put just after the ftrace slot, which has changed no argument. In a
 * module that is not loaded, the kernel would accept the first byte, and later drop the probe silently.
 */
static int write_where_taken(struct definer *definer, const Kestrace__Probe *probe,
			     const Kestrace__Probe__Site *site, struct kes_placed_probe *placed,
			     struct kes_error *err)
{
	if (!kes_probe_is_at_entry(probe, site) || !refuses_entries(definer))
		return write_anchored(definer, probe, *site, false, placed, err);
	// A function that has no slot may still take a probe at its first byte.
	if ((!probe->module || kes_probe_module_is_loaded(probe->module)) &&
	    write_anchored(definer, probe, *site, false, placed, err) == 0)
		return 0;
	if (probe->on_return)
		return kes_fail(
			err, -ENOTSUP,
			"a return probe needs the function's first instruction, which this kernel keeps "
			"for ftrace. %s; or time the function with --graph",
			probe->build_id && !probe->from_btf
				? "Nor can its return instructions be probed: it ends in a tail call, "
				  "or the workstation's file lacks its code. Probe its caller"
			: probe->module ? "Give the module's file, and each return instruction is probed"
					: "Give --vmlinux, and each return instruction is probed");
	return write_anchored(definer, probe, *site, true, placed, err);
}

/* It is left out where a function's first instruction must be known before it is safe to probe. */
static void try_symstr(struct definer *definer)
{
	const struct kes_ftrace *ftrace = definer->ftrace;
	const struct kes_arch_probes *registers = definer->kernel ? &definer->kernel->probes : NULL;
	struct kes_error ignored;
	if (definer->symstr_is_tried ||
	    !kes_abilities_have(ftrace->abilities, KES_ABILITY_PROBE_SYMBOL_STRINGS) ||
	    kes_probe_check_running_entry(definer->kernel, 0, &ignored) < 0)
		return;
	definer->symstr_is_tried = true;
	char argument[48], *arguments[] = { argument };
	snprintf(argument, sizeof(argument), KES_SYMSTR_TRIAL_FIELD "=%s:symstr",
		 registers ? registers->register_names[registers->argument_registers[2]] : "$arg3");
	const Kestrace__Probe probe = KESTRACE__PROBE__INIT;
	Kestrace__Probe__Site site = KESTRACE__PROBE__SITE__INIT;
	site.symbol = kes_message_text(KES_SYMSTR_TRIAL_FUNCTION);
	site.arguments = arguments;
	site.n_arguments = 1;
	struct kes_placed_probe trial = { 0 };
	snprintf(trial.event, sizeof(trial.event), KES_PROBE_GROUP "_%.32s/symstr",
		 ftrace->setup->session_id);
	definer->symstr_shows_zero = write_where_taken(definer, &probe, &site, &trial, &ignored) == 0 &&
				     kes_symstr_shows_zero(kes_ftrace_top(ftrace), trial.event);
}

/* Before Linux 4.12, a return probe takes no offset from another symbol, but only the function's name. */
static int write_return_by_name(struct definer *definer, const Kestrace__Probe *probe,
				Kestrace__Probe__Site site, struct kes_placed_probe *placed,
				struct kes_error *err)
{
	char name[512];
	struct kes_str label = kes_str_of(site.label);
	kes_str_copy(name, sizeof(name), kes_str_cut(&label, '+'));
	KES_TRY(read_table(definer, err));
	if ((label.size && !kes_str_is(label, "0x0")) ||
	    kes_probe_count_named(&definer->table, probe->module, name) != 1)
		return kes_fail(
			err, -ENOTSUP,
			"this kernel finds a return probe's function only by a name that no other has; "
			"use Linux 4.12 or later");
	site.symbol = name;
	site.offset = 0;
	return write_site(definer, probe, &site, false, placed, err);
}

/* @probe is the definer's, or a copy of it that names a module. */
static int place(struct definer *definer, const Kestrace__Probe *probe, const Kestrace__Probe__Site *site,
		 struct kes_error *err)
{
	struct kes_placed_probes *all = definer->placed;
	struct kes_placed_probe placed = { .probe = definer->probe,
					   .site = definer->probe->by_name ? definer->probe->sites[0] : site,
					   .is_tied_to_load = probe->module && site->offset };
	placed.number = definer->attempts++;
	snprintf(placed.event, sizeof(placed.event), KES_PROBE_GROUP "_%.32s/%s_%zu",
		 definer->ftrace->setup->session_id, probe->name, placed.number);
	kes_str_copy(placed.module, sizeof(placed.module), kes_str_of(probe->module));
	placed.module_address =
		probe->module ? kes_probe_section_address(probe->module, kes_str_of(".text")) : 0;
	if (placed.is_tied_to_load && !kes_probe_module_is_loaded(probe->module))
		return kes_fail(err, -ENOENT,
				"the module %s is not loaded, and until its build can be checked only a "
				"function's entry is safe to probe",
				probe->module);
	if (all->count == KES_PROBE_SITES_MAX)
		return kes_fail(err, -E2BIG, "a session has at most %u sites", KES_PROBE_SITES_MAX);
	if (site->n_checks && !probe->program)
		try_symstr(definer);
	if (!KES_VEC_RESERVE(all, all->count + 1))
		return kes_fail_memory(err);
	if (probe->program)
		KES_TRY(kes_probe_check_instruction(definer->program, site, err));
	if (!probe->program && site->offset && kes_probe_is_kernels_return(probe, site) &&
	    !kes_abilities_have(definer->ftrace->abilities, KES_ABILITY_KRETPROBE_OFFSETS))
		KES_TRY(write_return_by_name(definer, probe, *site, &placed, err));
	else
		KES_TRY(write_where_taken(definer, probe, site, &placed, err));
	if (probe->program && probe->stack && !probe->kernel_stack_only) {
		struct kes_placed_probe copy = placed;
		snprintf(copy.event, sizeof(copy.event), "%.150s_stack", placed.event);
		if (write_site(definer, probe, site, false, &copy, err) == 0)
			memcpy(placed.stack_event, copy.event, sizeof(copy.event));
	}
	if (!(placed.label = strdup(kes_str_of(site->label ? site->label : site->symbol).at)))
		return kes_fail_memory(err);
	all->at[all->count++] = placed;
	return 0;
}

static void note_refusal(struct definer *definer, const Kestrace__Probe__Site *site, struct kes_error *err)
{
	kes_error_prepend(err, "the site %s%s%s is refused",
			  kes_str_of(site->label ? site->label : site->symbol).at, site->line ? " at " : "",
			  kes_str_of(site->line).at);
	if (!definer->refused++)
		definer->refusal = *err;
	if (definer->wanted > 1 && definer->refused <= REFUSAL_WARNINGS_MAX &&
	    !kes_probe_is_for_dropped_calls(definer->probe))
		kes_emit_warning(definer->ftrace->host, "probe %s: %s", definer->probe->name, err->text);
}

/* The return instructions from @first to @end stand in together for a return probe of the kernel's. */
static void place_return_instructions(struct definer *definer, size_t first, size_t end)
{
	struct kes_error err;
	definer->wanted += end - first - 1;
	for (size_t i = first; i < end; i++)
		if (place(definer, definer->probe, definer->probe->sites[i], &err) < 0)
			note_refusal(definer, definer->probe->sites[i], &err);
}

/*
 * Places each site that the host listed or, if the kernel refuses it, the first of
 * its fallbacks that works.
 */
static void place_listed(struct definer *definer)
{
	const Kestrace__Probe *probe = definer->probe;
	for (size_t i = 0; i < probe->n_sites; i++)
		definer->wanted += !i || !probe->sites[i]->is_fallback;
	for (size_t first = 0, end = 1; first < probe->n_sites; first = end++) {
		while (end < probe->n_sites && probe->sites[end]->is_fallback)
			end++;
		struct kes_error err, later;
		if (end > first + 1 &&
		    probe->sites[first + 1]->role == KESTRACE__PROBE__ROLE__RETURN_INSTRUCTION) {
			if (place(definer, probe, probe->sites[first], &err) < 0)
				place_return_instructions(definer, first + 1, end);
			continue;
		}
		size_t tried = first;
		while (tried < end &&
		       place(definer, probe, probe->sites[tried], tried == first ? &err : &later) < 0)
			tried++;
		if (tried == end)
			note_refusal(definer, probe->sites[first], &err);
		else if (tried > first && probe->sites[first]->label)
			kes_emit_warning(
				definer->ftrace->host,
				"probe %s: the kernel refuses %s, so it is at %s, further into the same line",
				probe->name, kes_str_of(probe->sites[first]->label).at,
				kes_str_of(probe->sites[tried]->label).at);
	}
}

/* The BTF has a function's prototype as its source does, and may have only one for several of a name. */
static int check_described(const struct definer *definer, const struct kes_named_sites *found,
			   struct kes_error *err)
{
	const Kestrace__Probe *probe = definer->probe;
	const char *name = kes_ksym_name(&definer->table, found->at[0].function);
	if (strstr(name, ".isra") || strstr(name, ".constprop"))
		return kes_fail(
			err, -ENOTSUP,
			"there is only the clone %s, whose parameters need not be where the BTF says; "
			"--vmlinux finds them",
			name);
	if (found->count > 1 && !kes_probe_is_for_dropped_calls(probe) &&
	    !(probe->latency && probe->on_return))
		kes_emit_warning(definer->ftrace->host,
				 "probe %s: %zu functions have the name %s, and are taken to have the same "
				 "parameters; --vmlinux tells them apart",
				 probe->name, found->count, name);
	return 0;
}

/* Places a site at each function in kallsyms that the probe's name or glob matches. */
static int place_named(struct definer *definer, struct kes_error *err)
{
	Kestrace__Probe probe = *definer->probe;
	Kestrace__Probe__Site site = *probe.sites[0];
	KES_AUTO(named_sites) struct kes_named_sites found = { 0 };
	const bool awaits_module = probe.module && !kes_probe_module_is_loaded(probe.module);
	if (!awaits_module)
		KES_TRY(read_table(definer, err));
	// Even when its address is not known here, the kernel can look up a plain name itself.
	if (awaits_module || kes_kallsyms_hidden(&definer->table)) {
		if (strpbrk(site.symbol, "*?["))
			return kes_fail(err, -ENOENT, "a glob needs %s",
					awaits_module ? "the module to be loaded"
						      : "kernel.kptr_restrict below 2");
		KES_TRY(kes_probe_check_running_entry(definer->kernel, 0, err));
		place_listed(definer);
		return 0;
	}
	KES_TRY(kes_probe_find_named(&definer->table, probe.module, site.symbol, &found, err));
	if (probe.from_btf)
		KES_TRY(check_described(definer, &found, err));
	definer->wanted = found.count;
	for (size_t i = 0; i < found.count; i++) {
		probe.module = kes_message_text(found.at[i].module);
		site.symbol = kes_message_text(found.at[i].symbol);
		site.offset = found.at[i].offset;
		site.label = kes_message_text(kes_ksym_name(&definer->table, found.at[i].function));
		if (site.n_arguments > (probe.latency ? 1U : 0U) && !kes_probe_is_for_dropped_calls(&probe) &&
		    (strstr(site.label, ".isra") || strstr(site.label, ".constprop")))
			kes_emit_warning(definer->ftrace->host,
					 "probe %s: %s is a clone, whose arguments need not be where its "
					 "source has them; --vmlinux finds them",
					 probe.name, site.label);
		if (kes_probe_check_running_entry(definer->kernel, found.at[i].function->address, err) < 0 ||
		    place(definer, &probe, &site, err) < 0)
			note_refusal(definer, &site, err);
	}
	return 0;
}

static int define(struct definer *definer, const Kestrace__Probe *probe, struct kes_error *err)
{
	if (!kes_abilities_have(definer->ftrace->abilities, ability_for(probe)))
		return kes_fail(err, -ENOTSUP, "this kernel has no %s; build it with %s",
				probe->program ? "uprobes" : "kprobes",
				kes_ability_options(ability_for(probe)));
	KES_AUTO(fd) int program = probe->program ? kes_probe_open_program(probe, err) : -1;
	KES_TRY(probe->program ? program : kes_probe_check_build(probe, err));
	KES_TRY(probe->program ? kes_probe_check_running_program(definer->kernel, program, err) : 0);
	definer->probe = probe;
	definer->program = program;
	definer->wanted = definer->refused = 0;
	if (probe->by_name)
		KES_TRY(place_named(definer, err));
	else
		place_listed(definer);
	if (definer->refused == definer->wanted) {
		*err = definer->refusal;
		return definer->wanted > 1
			       ? kes_wrap(err, "all its %zu sites are refused. The first", definer->wanted)
			       : kes_error_code(err);
	}
	// The latency's own entry has had the same warnings.
	if (kes_probe_is_for_dropped_calls(probe))
		return 0;
	if (definer->refused)
		kes_emit_warning(definer->ftrace->host,
				 "probe %s: %zu of its %zu sites are refused, so their hits are missing",
				 probe->name, definer->refused, definer->wanted);
	kes_probe_warn_of_file_offsets(definer->ftrace->host, probe);
	kes_probe_warn_of_absent_module(definer->ftrace->host, probe);
	return 0;
}

/* The host needs a latency's entry described before its return. A probe's sites stay together. */
static int entries_first(const void *left, const void *right)
{
	const struct kes_placed_probe *a = left, *b = right;
	if (a->probe->on_return != b->probe->on_return)
		return KES_COMPARE(a->probe->on_return, b->probe->on_return);
	return KES_COMPARE(a->number, b->number);
}

static bool has_other_half(const struct kes_placed_probes *placed, const struct kes_placed_probe *half)
{
	for (size_t i = 0; i < placed->count; i++) {
		const struct kes_placed_probe *other = &placed->at[i];
		if (other->probe->latency && other->probe->on_return != half->probe->on_return &&
		    strcmp(other->probe->name, half->probe->name) == 0 &&
		    strcmp(other->label, half->label) == 0)
			return true;
	}
	return false;
}

/* A latency's entry shows nothing without its return, nor the return without its entry. */
static void drop_half_latencies(struct kes_placed_probes *placed)
{
	for (size_t i = 0; i < placed->count; i++)
		placed->at[i].is_ended =
			placed->at[i].probe->latency && !has_other_half(placed, &placed->at[i]);
	size_t kept = 0;
	for (size_t i = 0; i < placed->count; i++) {
		if (placed->at[i].is_ended)
			free(placed->at[i].label);
		else
			placed->at[kept++] = placed->at[i];
	}
	placed->count = kept;
}

int kes_probes_define(const struct kes_ftrace *ftrace, struct kes_placed_probes *placed,
		      struct kes_error *err)
{
	const Kestrace__FtraceConfig *config = ftrace->config;
	KES_AUTO(definer)
	struct definer definer = { .ftrace = ftrace,
				   .kernel = kes_arch_of_running_kernel(),
				   .placed = placed };
	KES_AUTO(strings) struct kes_strings failures = { 0 };
	for (size_t i = 0; i < config->n_probe; i++)
		if (kes_probe_check(config->probe[i], err) < 0)
			return kes_wrap(err, "probe %.100s",
					kes_str_of(config->probe[i]->name ? config->probe[i]->name
									  : config->probe[i]->spec)
						.at);
	for (size_t i = 0; i < config->n_probe; i++)
		if (!config->probe[i]->program)
			KES_TRY(kes_exclusion_take(&placed->exclusion, KES_USE_KPROBES, err));
	if (placed->exclusion.is_held) {
		KES_TRY(kes_probe_check_task_exits(err));
		kes_emit_warning(ftrace->host, "on this architecture, the kernel can oops if an interrupt "
					       "takes a page fault during a hit of "
					       "a probe in the kernel; prefer a trace event or --function");
	}
	int code = 0;
	// Of the probes at one address, the newest runs first, and a return probe replaces the return
	// address. So those are defined first where the kernel's unwinder could not find the true one.
	const bool returns_go_first = kes_optimization_cuts_stacks(config);
	for (size_t i = 0; i < 2 * config->n_probe; i++) {
		const Kestrace__Probe *probe = config->probe[i % config->n_probe];
		if ((returns_go_first && probe->on_return) != (i < config->n_probe) ||
		    define(&definer, probe, err) == 0)
			continue;
		code = kes_wrap(err, "probe %s", probe->name);
		if (!kes_strings_has(&failures, err->text))
			kes_strings_add(&failures, err->text);
	}
	drop_half_latencies(placed);
	if (returns_go_first)
		KES_VEC_SORT(placed, entries_first);
	const bool has_more = placed->count || config->n_events || config->n_event || config->io ||
			      config->locks || config->processes || config->function ||
			      config->function_graph;
	if (failures.count && !has_more) {
		kes_error_set(err, code, "%s", failures.at[0]);
		for (size_t i = 1; i < failures.count; i++)
			kes_error_append(err, ". And %s", failures.at[i]);
		return code;
	}
	for (size_t i = 0; i < failures.count; i++)
		kes_emit_warning(ftrace->host, "%s", failures.at[i]);
	return 0;
}
