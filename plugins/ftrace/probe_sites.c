/* Writing each site to kprobe_events or uprobe_events: appended, one to a write, in a group of our own. */
#include <inttypes.h>
#include <stdio.h>

#include "ftrace/probes.h"
#include "kernel/probe_line.h"

enum {
	// The kernel's default is two for each CPU, which a few sleeping callers use up.
	RETURN_SLOTS = 1024,
	RETURN_SLOTS_IN_ALL = 8192,
	RETURN_SLOTS_LEAST = 64,
	REFUSALS_TOLD = 3,
};

struct definer {
	struct kes_ftrace *ftrace;
	const struct kes_tracefs *top;
	bool has_return_slots;
	bool table_is_read;
	struct kes_kallsyms table;

	// For the probe in hand.
	const Kestrace__Probe *probe;
	int program;
	size_t wanted, refused;
	struct kes_error refusal;  // the first
};

static void kes_auto_definer(struct definer *definer)
{
	kes_kallsyms_free(&definer->table);
}

/* Replaces each "@[SECTION]+N" with the address. */
static int add_argument(const Kestrace__Probe *probe, struct kes_str argument,
			struct kes_placed_probe *placed, struct kes_buf *line, struct kes_error *err)
{
	kes_buf_add_char(line, ' ');
	for (struct kes_str after; probe->module && kes_str_find(argument, "@[", &after); argument = after) {
		kes_buf_add(line, argument.at, argument.size - after.size - 1);
		const struct kes_str section = kes_str_cut(&after, ']');
		const struct kes_str digits = { after.at, strspn(after.at, "+0123456789") };
		const uint64_t address = kes_probe_section_address(probe->module, section);
		uint64_t offset = 0;
		if (!address)
			return kes_fail(err, -ENOENT,
					"a static variable needs the module %s to be loaded, and "
					"kernel.kptr_restrict below 2",
					probe->module);
		if (digits.size)
			kes_str_to_u64(kes_str_skip(digits, 1), 10, &offset);
		kes_buf_printf(line, "0x%" PRIx64, address + offset);
		after = kes_str_skip(after, digits.size);
		placed->is_tied_to_load = true;
	}
	kes_buf_add_str(line, argument);
	return 0;
}

/* The log is everyone's, so only an entry that repeats our own line is ours. */
static void add_kernels_reason(const struct kes_tracefs *top, const char *event, struct kes_error *err)
{
	KES_AUTO(buf) struct kes_buf log = { 0 };
	struct kes_error ignored;
	struct kes_str reason = { 0 }, culprit = { 0 };
	kes_tracefs_read(top, "error_log", &log, &ignored);
	for (struct kes_str rest = kes_buf_str(&log), said, after; rest.size;) {
		if (!kes_str_find(kes_str_cut(&rest, '\n'), "error: ", &said))
			continue;
		const struct kes_str command = kes_str_cut(&rest, '\n'), caret = kes_str_cut(&rest, '\n');
		if (!kes_str_find(command, event, &after) || !kes_str_starts(after, " "))
			continue;
		size_t start = KES_MIN(caret.size, command.size);
		while (start && command.at[start - 1] != ' ')
			start--;
		reason = said;
		after = kes_str_skip(command, start);
		culprit = kes_str_word(&after);
	}
	if (reason.size)
		kes_error_append(err, ". The kernel says \"%.*s\", at %.*s", KES_STR_ARG(reason),
				 KES_STR_ARG(culprit));
	if (err->code == -EINVAL && (!reason.size || kes_str_starts(reason, "Failed to register")))
		kes_error_append(err, ". It takes no probe in a notrace or blacklisted function, nor on an "
				      "instruction that it patches or cannot step");
	if (err->code == -EPERM)
		kes_error_append(err, ". Lockdown forbids probes");
}

static int write_site(struct definer *definer, const Kestrace__Probe *probe,
		      const Kestrace__Probe__Site *site, struct kes_placed_probe *placed,
		      struct kes_error *err)
{
	const char *file = probe->program ? "uprobe_events" : "kprobe_events";
	KES_AUTO(buf) struct kes_buf line = { 0 }, undo = { 0 }, path = { 0 };
	kes_buf_add_char(&line, probe->on_return ? 'r' : 'p');
	if (probe->on_return && !probe->program && definer->has_return_slots)
		kes_buf_add_decimal(
			&line,
			KES_MAX(KES_MIN(RETURN_SLOTS_IN_ALL / definer->wanted, (size_t)RETURN_SLOTS),
				(size_t)RETURN_SLOTS_LEAST),
			0, ' ');
	kes_buf_printf(&line, ":%s ", placed->event);
	// By its descriptor, it is the very file that was checked, and its path may hold anything.
	kes_buf_printf(&path, "/proc/self/fd/%d", definer->program);
	kes_probe_add_place(&line, probe, site, kes_buf_text(&path));
	for (size_t i = 0; i < site->n_arguments; i++)
		KES_TRY(add_argument(probe, kes_str_of(site->arguments[i]), placed, &line, err));
	if (line.size > KES_PROBE_LINE_MAX)
		return kes_fail(err, -E2BIG, "its definition is longer than the kernel's limit of %u bytes",
				KES_PROBE_LINE_MAX);

	path.size = 0;
	kes_buf_printf(&path, "%s/%s", definer->top->path, file);
	kes_buf_printf(&undo, "-:%s", placed->event);
	KES_TRY(kes_emit_undo(definer->ftrace->host, KES_UNDO_APPEND, kes_buf_text(&path),
			      kes_buf_text(&undo), err));
	if (kes_tracefs_append(definer->top, file, kes_buf_text(&line), err) == 0)
		return 0;
	kes_error_set(err, err->code, "%s", strerror(-err->code));
	add_kernels_reason(definer->top, placed->event, err);
	if (strstr(err->text, "$arg"))
		kes_error_append(
			err, ". %s",
			kes_probe_kernel_is_arm32()
				? "On 32-bit ARM, the first four words of the arguments are %r0 to %r3"
				: "$argN needs a function's entry, and Linux 4.20; name a register instead");
	return kes_error_code(err);
}

/* @probe is the definer's, or a copy of it that names a module. */
static int place(struct definer *definer, const Kestrace__Probe *probe, const Kestrace__Probe__Site *site,
		 struct kes_error *err)
{
	struct kes_ftrace *ftrace = definer->ftrace;
	struct kes_placed_probe placed = { .probe = definer->probe,
					   .site = definer->probe->by_name ? definer->probe->sites[0] : site,
					   .is_tied_to_load = probe->module && site->offset };
	kes_str_copy(placed.label, sizeof(placed.label),
		     kes_str_of(site->label ? site->label : site->symbol));
	snprintf(placed.event, sizeof(placed.event), KES_PROBE_GROUP "_%.32s/%s_%zu",
		 ftrace->setup->session_id, probe->name, ftrace->probe_attempts++);
	kes_str_copy(placed.module, sizeof(placed.module), kes_str_of(probe->module));
	placed.module_address =
		probe->module ? kes_probe_section_address(probe->module, kes_str_of(".text")) : 0;
	if (placed.is_tied_to_load && !kes_probe_module_is_loaded(probe->module))
		return kes_fail(err, -ENOENT,
				"the module %s is not loaded, and until its build can be checked only a "
				"function's entry is safe to probe",
				probe->module);
	if (ftrace->probes.count == KES_PROBE_SITES_MAX)
		return kes_fail(err, -E2BIG, "a session has at most %u sites", KES_PROBE_SITES_MAX);
	if (!KES_VEC_RESERVE(&ftrace->probes, ftrace->probes.count + 1))
		return kes_fail_memory(err);
	KES_TRY(write_site(definer, probe, site, &placed, err));
	ftrace->probes.at[ftrace->probes.count++] = placed;
	return 0;
}

static void note_refusal(struct definer *definer, const Kestrace__Probe__Site *site, struct kes_error *err)
{
	kes_error_prepend(err, "the site %s%s%s is refused",
			  kes_str_of(site->label ? site->label : site->symbol).at, site->line ? " at " : "",
			  kes_str_of(site->line).at);
	if (!definer->refused++)
		definer->refusal = *err;
	if (definer->wanted > 1 && definer->refused <= REFUSALS_TOLD)
		kes_emit_warning(definer->ftrace->host, "probe %s: %s", definer->probe->name, err->text);
}

static void place_listed(struct definer *definer)
{
	const Kestrace__Probe *probe = definer->probe;
	for (size_t i = 0; i < probe->n_sites; i++)
		definer->wanted += !i || !probe->sites[i]->is_fallback;
	for (size_t first = 0, end = 1; first < probe->n_sites; first = end++) {
		while (end < probe->n_sites && probe->sites[end]->is_fallback)
			end++;
		struct kes_error err, later;
		size_t tried = first;
		while (tried < end &&
		       place(definer, probe, probe->sites[tried], tried == first ? &err : &later) < 0)
			tried++;
		if (tried == end)
			note_refusal(definer, probe->sites[first], &err);
		else if (tried > first)
			kes_emit_warning(
				definer->ftrace->host,
				"probe %s: the kernel refuses %s, so it is at %s, further into the same line",
				probe->name, kes_str_of(probe->sites[first]->label).at,
				kes_str_of(probe->sites[tried]->label).at);
	}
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

static int place_named(struct definer *definer, struct kes_error *err)
{
	Kestrace__Probe probe = *definer->probe;
	Kestrace__Probe__Site site = *probe.sites[0];
	KES_AUTO(named_sites) struct kes_named_sites found = { 0 };
	const bool awaits_module = probe.module && !kes_probe_module_is_loaded(probe.module);
	if (!awaits_module)
		KES_TRY(read_table(definer, err));
	// With no addresses to go by, the kernel can still look a plain name up itself.
	if (awaits_module || kes_kallsyms_hidden(&definer->table)) {
		if (strpbrk(site.symbol, "*?["))
			return kes_fail(err, -ENOENT, "a glob needs %s",
					awaits_module ? "the module to be loaded"
						      : "kernel.kptr_restrict below 2");
		place_listed(definer);
		return 0;
	}
	KES_TRY(kes_probe_find_named(&definer->table, probe.module, site.symbol, &found, err));
	definer->wanted = found.count;
	for (size_t i = 0; i < found.count; i++) {
		probe.module = kes_message_text(found.at[i].module);
		site.symbol = kes_message_text(found.at[i].symbol);
		site.offset = found.at[i].offset;
		site.label = kes_message_text(kes_ksym_name(&definer->table, found.at[i].function));
		if (site.n_arguments > (probe.latency ? 1U : 0U) &&
		    (strstr(site.label, ".isra") || strstr(site.label, ".constprop")))
			kes_emit_warning(definer->ftrace->host,
					 "probe %s: %s is a clone, whose arguments need not be where its "
					 "source has them; --vmlinux finds them",
					 probe.name, site.label);
		if (place(definer, &probe, &site, err) < 0)
			note_refusal(definer, &site, err);
	}
	return 0;
}

static int define(struct definer *definer, const Kestrace__Probe *probe, struct kes_error *err)
{
	if (!kes_tracefs_has(definer->top, probe->program ? "uprobe_events" : "kprobe_events"))
		return kes_fail(err, -ENOTSUP, "this kernel has no %s; build it with %s",
				probe->program ? "uprobes" : "kprobes",
				probe->program ? "CONFIG_UPROBE_EVENTS"
					       : "CONFIG_KPROBES and CONFIG_KPROBE_EVENTS");
	KES_AUTO(fd) int program = probe->program ? kes_probe_open_program(probe, err) : -1;
	KES_TRY(probe->program ? program : kes_probe_check_build(probe, err));
	definer->probe = probe;
	definer->program = program;
	definer->wanted = definer->refused = 0;
	if (probe->by_name)
		KES_TRY(place_named(definer, err));
	else
		place_listed(definer);
	if (definer->refused == definer->wanted)
		return kes_fail(err, definer->refusal.code, "%s",
				definer->wanted > 1 ? "all its sites are refused" : definer->refusal.text);
	if (definer->refused)
		kes_emit_warning(definer->ftrace->host,
				 "probe %s: %zu of its %zu sites are refused, so their hits are missing",
				 probe->name, definer->refused, definer->wanted);
	kes_probe_warn_of_device(definer->ftrace, probe);
	return 0;
}

int kes_probes_define(struct kes_ftrace *ftrace, struct kes_error *err)
{
	const Kestrace__FtraceConfig *config = ftrace->config;
	KES_AUTO(definer)
	struct definer definer = { .ftrace = ftrace, .top = &ftrace->buffers[KES_BUFFER_TOP].folder };
	KES_AUTO(buf) struct kes_buf readme = { 0 };
	KES_AUTO(strings) struct kes_strings failures = { 0 };
	for (size_t i = 0; i < config->n_probe; i++)
		if (kes_probe_check(config->probe[i], err) < 0)
			return kes_wrap(err, "probe %.100s",
					kes_str_of(config->probe[i]->name ? config->probe[i]->name
									  : config->probe[i]->spec)
						.at);
	definer.has_return_slots = config->n_probe &&
				   kes_tracefs_read(definer.top, "README", &readme, err) == 0 &&
				   kes_str_find(kes_buf_str(&readme), "maxactive", NULL);
	int code = 0;
	for (size_t i = 0; i < config->n_probe; i++) {
		if (define(&definer, config->probe[i], err) == 0)
			continue;
		code = kes_wrap(err, "probe %s", config->probe[i]->name);
		if (!kes_strings_has(&failures, err->text))
			kes_strings_add(&failures, err->text);
	}
	const bool has_more = ftrace->probes.count || config->n_events || config->n_event ||
			      config->function || config->function_graph;
	if (failures.count && !has_more)
		return kes_fail(err, code, "%s", failures.at[0]);
	for (size_t i = 0; i < failures.count; i++)
		kes_emit_warning(ftrace->host, "%s", failures.at[i]);
	return 0;
}
