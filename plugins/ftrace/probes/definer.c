#include "ftrace/probes/definer.h"

#include <stdio.h>

#include "common/sysctls.h"
#include "ftrace/probes/checks.h"
#include "ftrace/probes/kernel_text.h"
#include "kernel/probe_line.h"

int kes_definer_read_table(struct kes_definer *definer, struct kes_error *err)
{
	if (definer->table_is_read)
		return 0;
	definer->table_is_read = true;
	KES_AUTO(buf) struct kes_buf text = { 0 };
	KES_TRY(kes_file_read("/proc/kallsyms", 64 << 20, &text, err));
	KES_TRY(kes_kallsyms_feed(&definer->table, kes_buf_str(&text), err));
	return kes_kallsyms_finish(&definer->table, err);
}

static void advise_on_arguments(const struct kes_definer *definer,
				const struct kes_probe_definition *definition, struct kes_error *err)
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

static int explain_refusal(const struct kes_definer *definer, const struct kes_probe_definition *definition,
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

static bool can_check_reads(const struct kes_definer *definer, const Kestrace__Probe *probe)
{
	if (!probe->program)
		return true;
	// In a program, an older kernel may record an empty string as it records a fault. And a string that
	// turns out to be about a page long makes any kernel log a WARNING.
	return kes_abilities_have(definer->ftrace->abilities, KES_ABILITY_PROBE_USER_STRINGS) &&
	       !kes_kernel_warning_harms();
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
static const struct kes_arch_probes *convention_for(const struct kes_definer *definer,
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
static int write_site(struct kes_definer *definer, const Kestrace__Probe *probe,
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
		.has_checks = site->n_checks && can_check_reads(definer, probe),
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
	const char *file = kes_ability_file(kes_ability_for_probe(probe));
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
static int write_anchored(struct kes_definer *definer, const Kestrace__Probe *probe,
			  Kestrace__Probe__Site site, bool is_moved, struct kes_placed_probe *placed,
			  struct kes_error *err)
{
	site.offset += is_moved ? definer->kernel->probes.entry_slot_bytes : 0;
	const int result = write_site(definer, probe, &site, is_moved, placed, err);
	if (result != -EILSEQ || probe->program || strcmp(site.symbol, "_stext") != 0 ||
	    kes_definer_read_table(definer, &(struct kes_error){ 0 }) < 0)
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
static bool refuses_entries(struct kes_definer *definer)
{
	if (!definer->kernel || !definer->kernel->probes.entry_slot_bytes ||
	    !kes_abilities_have(definer->ftrace->abilities, KES_ABILITY_FUNCTION_FILTER))
		return false;
	if (definer->entry_is_tried)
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
static int write_where_taken(struct kes_definer *definer, const Kestrace__Probe *probe,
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

/* Before Linux 4.12, a return probe takes no offset from another symbol, but only the function's name. */
static int write_return_by_name(struct kes_definer *definer, const Kestrace__Probe *probe,
				Kestrace__Probe__Site site, struct kes_placed_probe *placed,
				struct kes_error *err)
{
	char name[512];
	struct kes_str label = kes_str_of(site.label);
	kes_str_copy(name, sizeof(name), kes_str_cut(&label, '+'));
	KES_TRY(kes_definer_read_table(definer, err));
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

int kes_definer_write(struct kes_definer *definer, const Kestrace__Probe *probe,
		      const Kestrace__Probe__Site *site, struct kes_placed_probe *placed,
		      struct kes_error *err)
{
	if (probe->program)
		KES_TRY(kes_probe_check_instruction(definer->program, site, err));
	if (!probe->program && site->offset && kes_probe_is_kernels_return(probe, site) &&
	    !kes_abilities_have(definer->ftrace->abilities, KES_ABILITY_KRETPROBE_OFFSETS))
		KES_TRY(write_return_by_name(definer, probe, *site, placed, err));
	else
		KES_TRY(write_where_taken(definer, probe, site, placed, err));
	if (probe->program && probe->stack && !probe->kernel_stack_only) {
		struct kes_placed_probe copy = *placed;
		snprintf(copy.event, sizeof(copy.event), "%.150s_stack", placed->event);
		if (write_site(definer, probe, site, false, &copy, err) == 0)
			memcpy(placed->stack_event, copy.event, sizeof(copy.event));
	}
	return 0;
}
