#include "ftrace/probes/sites.h"

#include <stdio.h>

#include "ftrace/probes/checks.h"
#include "ftrace/probes/definer.h"
#include "ftrace/probes/kernel_text.h"
#include "ftrace/probes/optimization.h"
#include "ftrace/probes/running_code.h"
#include "kernel/probe_line.h"

enum {
	// For each probe. Further refusals are only counted.
	REFUSAL_WARNINGS_MAX = 3,
};

/* @probe is the definer's, or a copy of it that names a module. */
static int place(struct kes_definer *definer, const Kestrace__Probe *probe, const Kestrace__Probe__Site *site,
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
	if (!KES_VEC_RESERVE(all, all->count + 1))
		return kes_fail_memory(err);
	KES_TRY(kes_definer_write(definer, probe, site, &placed, err));
	if (!(placed.label = strdup(kes_str_of(site->label ? site->label : site->symbol).at)))
		return kes_fail_memory(err);
	all->at[all->count++] = placed;
	return 0;
}

static void note_refusal(struct kes_definer *definer, const Kestrace__Probe__Site *site,
			 struct kes_error *err)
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
static void place_return_instructions(struct kes_definer *definer, size_t first, size_t end)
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
static void place_listed(struct kes_definer *definer)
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
static int check_described(const struct kes_definer *definer, const struct kes_named_sites *found,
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
static int place_named(struct kes_definer *definer, struct kes_error *err)
{
	Kestrace__Probe probe = *definer->probe;
	Kestrace__Probe__Site site = *probe.sites[0];
	KES_AUTO(named_sites) struct kes_named_sites found = { 0 };
	const bool awaits_module = probe.module && !kes_probe_module_is_loaded(probe.module);
	if (!awaits_module)
		KES_TRY(kes_definer_read_table(definer, err));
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

static int define(struct kes_definer *definer, const Kestrace__Probe *probe, struct kes_error *err)
{
	if (!kes_abilities_have(definer->ftrace->abilities, kes_ability_for_probe(probe)))
		return kes_fail(err, -ENOTSUP, "this kernel has no %s; build it with %s",
				probe->program ? "uprobes" : "kprobes",
				kes_ability_options(kes_ability_for_probe(probe)));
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
	struct kes_definer definer = { .ftrace = ftrace,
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
