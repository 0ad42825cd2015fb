#include "ftrace/probes/kernel_text.h"

#include <inttypes.h>

#include "base/scope.h"
#include "kernel/probe_line.h"

enum {
	// The kernel's default is two for each CPU, which a few sleeping callers use up.
	MAXACTIVE_MOST = 1024,
	MAXACTIVE_LEAST = 64,
	MAXACTIVE_OF_ALL_SITES = 8192,
};

uint32_t kes_probe_maxactive(size_t sites)
{
	const uint32_t share = (uint32_t)(MAXACTIVE_OF_ALL_SITES / sites);
	return KES_MAX(KES_MIN(share, (uint32_t)MAXACTIVE_MOST), (uint32_t)MAXACTIVE_LEAST);
}

/* Adds @argument up to the end of its "$argN", with the register in its place. Returns the rest. */
static struct kes_str add_argument_register(const struct kes_arch_probes *convention, struct kes_str argument,
					    struct kes_buf *line)
{
	struct kes_str after;
	if (!convention || !kes_str_find(argument, "$arg", &after) || !after.size || after.at[0] < '1' ||
	    after.at[0] > '0' + convention->argument_register_count ||
	    (after.size > 1 && kes_is_word(after.at[1])))
		return argument;
	kes_buf_add(line, argument.at, argument.size - after.size - strlen("$arg"));
	kes_buf_add_text(line, convention->register_names[convention->argument_registers[after.at[0] - '1']]);
	return kes_str_skip(after, 1);
}

static void replace_all(struct kes_buf *line, size_t from, const char *old, const char *shorter)
{
	for (struct kes_str after; kes_str_find(kes_str_skip(kes_buf_str(line), from), old, &after);) {
		from = line->size - after.size - strlen(old);
		memcpy(line->data + from, shorter, strlen(shorter));
		from += strlen(shorter);
		memmove(line->data + from, after.at, after.size);
		line->size = from + after.size;
	}
}

/* There, an unsigned number prints in hex, and a plain fetch also reads a program's memory. */
static void reword_for_old_kernel(const struct kes_probe_definition *definition, struct kes_buf *line,
				  size_t from)
{
	if (definition->lacks_hex_types)
		replace_all(line, from, ":x", ":u");
	if (!definition->lacks_user_fetches)
		return;
	replace_all(line, from, ":ustring", ":string");
	static const char *const fetches[][2] = {
		{ "=+u", "=+" }, { "=-u", "=-" }, { "(+u", "(+" }, { "(-u", "(-" }
	};
	for (size_t i = 0; i < KES_COUNT(fetches); i++)
		replace_all(line, from, fetches[i][0], fetches[i][1]);
}

/* Where the "@+" that starts a fetch lies in @argument; or null. */
static const char *find_file_offset(const char *argument)
{
	const char *found = strstr(argument, "=@+");
	found = found ? found : strstr(argument, "(@+");
	return found && !strchr(argument, '"') ? found + 1 : NULL;
}

/* At the kernel's own return probe, the program counter is the caller's. */
bool kes_probe_needs_file_offsets(const Kestrace__Probe *probe, const Kestrace__Probe__Site *site)
{
	for (size_t i = 0;
	     probe->program && kes_probe_is_kernels_return(probe, site) && i < site->n_arguments; i++)
		if (find_file_offset(site->arguments[i]))
			return true;
	return false;
}

/*
 * Adds @argument up to the end of its "@+OFFSET", with a distance from the site in its place. Returns the
 * rest. From Linux 4.20 on, the kernel adds that offset twice, unless it has a fix from 2026.
 */
static struct kes_str add_relative_static(const struct kes_probe_definition *definition,
					  struct kes_str argument, struct kes_buf *line)
{
	const Kestrace__Probe *probe = definition->probe;
	const char *found = find_file_offset(argument.at);
	if (!found || !definition->program_counter || !probe->program ||
	    kes_probe_is_kernels_return(probe, definition->site))
		return argument;
	char *end;
	const uint64_t distance = (uint64_t)strtoll(found + 2, &end, 0) - definition->site->offset;
	if (end == found + 2)
		return argument;
	kes_buf_add(line, argument.at, (size_t)(found - argument.at));
	kes_buf_printf(line, "%+" PRId64 "(%s)", (int64_t)distance, definition->program_counter);
	return kes_str_skip(argument, (size_t)(end - argument.at));
}

/* Replaces each "@[SECTION]+N" with the address. */
static int add_argument(const struct kes_probe_definition *definition, struct kes_str argument,
			struct kes_placed_probe *placed, struct kes_buf *line, struct kes_error *err)
{
	const Kestrace__Probe *probe = definition->probe;
	const size_t start = line->size;
	kes_buf_add_char(line, ' ');
	argument = add_argument_register(definition->convention, argument, line);
	argument = add_relative_static(definition, argument, line);
	for (struct kes_str after; probe->module && kes_str_find(argument, "@[", &after); argument = after) {
		kes_buf_add(line, argument.at, argument.size - after.size - 1);
		const struct kes_str section = kes_str_cut(&after, ']');
		const struct kes_str digits = { after.at, strspn(after.at, "+0123456789") };
		const uint64_t address = definition->section_address(probe->module, section);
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
	reword_for_old_kernel(definition, line, start);
	return 0;
}

/*
 * A check is a string. A "symstr" would be shorter, but most kernels write it with no bound, and so past the
 * event if the word changes during the hit. A check that would pass a limit of the kernel's is left out.
 */
static int add_checks(const struct kes_probe_definition *definition, struct kes_placed_probe *placed,
		      struct kes_buf *line, struct kes_error *err)
{
	const Kestrace__Probe__Site *site = definition->site;
	for (size_t i = 0;
	     definition->has_checks && i < site->n_checks && site->n_arguments + i < KES_PROBE_ARGUMENTS_MAX;
	     i++) {
		KES_AUTO(buf) struct kes_buf argument = { 0 };
		kes_buf_printf(&argument, KES_PROBE_CHECK_FIELD "%zu=%s:string", i, site->checks[i]->fetch);
		const size_t before = line->size;
		KES_TRY(add_argument(definition, kes_str_of(kes_buf_text(&argument)), placed, line, err));
		if (line->size > KES_PROBE_LINE_MAX ||
		    strlen(strrchr(kes_buf_text(line), '=') + 1) > KES_PROBE_FETCH_MAX)
			line->size = before;
	}
	return 0;
}

int kes_probe_add_definition(const struct kes_probe_definition *definition, struct kes_placed_probe *placed,
			     struct kes_buf *line, struct kes_error *err)
{
	const Kestrace__Probe__Site *site = definition->site;
	kes_buf_add_char(line, kes_probe_is_kernels_return(definition->probe, site) ? 'r' : 'p');
	if (definition->maxactive)
		kes_buf_add_decimal(line, definition->maxactive, 0, ' ');
	kes_buf_printf(line, ":%s ", placed->event);
	kes_probe_add_place(line, definition->probe, site, definition->program_path);
	for (size_t i = 0; i < site->n_arguments; i++)
		KES_TRY(add_argument(definition, kes_str_of(site->arguments[i]), placed, line, err));
	if (line->size > KES_PROBE_LINE_MAX)
		return kes_fail(err, -E2BIG, "its definition is longer than the kernel's limit of %u bytes",
				KES_PROBE_LINE_MAX);
	const size_t before = line->size;
	if (definition->link_register && site->n_arguments + site->n_checks < KES_PROBE_ARGUMENTS_MAX)
		kes_buf_printf(line, " " KES_PROBE_RETURN_FIELD "=%s", definition->link_register);
	if (line->size > KES_PROBE_LINE_MAX)
		line->size = before;
	KES_TRY(kes_buf_check(line, err));
	return add_checks(definition, placed, line, err);
}

bool kes_probe_explain_syntax(struct kes_str readme, const struct kes_probe_definition *definition,
			      struct kes_error *err)
{
	static const struct {
		const char *used, *offered, *need;
	} rows[] = {
		{ "$comm", "$comm", "$comm needs Linux 4.8" },
		{ "$arg", "$arg<N>", "the kernel does not offer that" },
		{ "]", "<array-size>", "an array needs Linux 4.20" },
		{ "=\\", "\\imm", "a constant needs Linux 5.4" },
	};
	const Kestrace__Probe__Site *site = definition->site;
	for (size_t i = 0; i < site->n_arguments; i++) {
		// A section's name, in "@[.data]+8", is no array.
		const char *argument = site->arguments[i], *section = strstr(argument, "@[");
		const char *rest = section && strchr(section, ']') ? strchr(section, ']') + 1 : argument;
		for (size_t j = 0; j < KES_COUNT(rows); j++) {
			if (!strstr(rest, rows[j].used) ||
			    (definition->convention && strcmp(rows[j].used, "$arg") == 0) ||
			    kes_str_find(readme, rows[j].offered, NULL))
				continue;
			kes_error_append(err, ", at %.100s: %s", argument, rows[j].need);
			return true;
		}
	}
	return false;
}

/* Every tracer's errors go to this log, so only an entry that quotes @event counts. */
void kes_probe_explain_refusal(struct kes_str error_log, const char *event, struct kes_error *err)
{
	struct kes_str reason = { 0 }, culprit = { 0 };
	for (struct kes_str rest = error_log, said, after; rest.size;) {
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
	if (err->code == -ENOENT && !reason.size)
		kes_error_append(err, ". The kernel has no function or variable of that name");
	if (err->code == -EPERM)
		kes_error_append(err, ". Lockdown forbids probes");
}

void kes_probe_reword_filter_error(const struct kes_placed_probe *placed, struct kes_error *err)
{
	const struct kes_error original = *err;
	struct kes_str reason, fields;
	if (!placed->probe->filter || !kes_str_find(kes_str_of(original.text), placed->event, &reason) ||
	    !kes_str_find(reason, "; its fields are", &fields))
		return;
	reason.size -= fields.size + strlen("; its fields are");
	kes_error_set(err, original.code,
		      "the kernel refuses the filter \"%.160s\"%.*s; it may use common_pid",
		      placed->probe->filter, KES_STR_ARG(reason));
	for (size_t i = 0; i < placed->site->n_arguments; i++) {
		struct kes_str argument = kes_str_of(placed->site->arguments[i]);
		const struct kes_str name = kes_str_cut(&argument, '=');
		if (!kes_str_is(name, KES_PROBE_STACK_FIELD) && !kes_str_is(name, KES_PROBE_RETURN_FIELD) &&
		    !kes_str_is(name, KES_PROBE_GUARD_FIELD) &&
		    !kes_str_starts(name, KES_PROBE_GUARD_FIELD "_"))
			kes_error_append(err, ", %.*s", KES_STR_ARG(name));
	}
}

/* kprobe_profile names no groups. kprobe_events does, and lists the probes in the same order. */
uint64_t kes_probe_count_misses(const struct kes_placed_probes *probes, const Kestrace__Probe *probe,
				struct kes_str events, struct kes_str profile)
{
	uint64_t total = 0;
	while (events.size) {
		struct kes_str definition = kes_str_cut(&events, '\n'), counts = kes_str_cut(&profile, '\n');
		struct kes_str name = kes_str_word(&definition);
		char event[160];
		uint64_t missed;
		kes_str_cut(&name, ':');
		kes_str_copy(event, sizeof(event), name);
		kes_str_cut(&name, '/');
		const struct kes_placed_probe *placed = kes_placed_probes_find(probes, event);
		if (placed && placed->probe == probe && kes_str_equal(kes_str_word(&counts), name) &&
		    kes_str_word(&counts).size && kes_str_to_u64(kes_str_word(&counts), 10, &missed))
			total += missed;
	}
	return total;
}
