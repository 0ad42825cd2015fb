#include "ftrace/probes.h"

#include <inttypes.h>

#include "kernel/probe_line.h"

/* The user knows neither the event's name in the kernel, nor the fields that only the reader needs. */
static void reword_filter_error(const struct kes_placed_probe *placed, struct kes_error *err)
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
		if (!kes_str_is(name, KES_PROBE_STACK_FIELD) && !kes_str_is(name, KES_PROBE_GUARD_FIELD) &&
		    !kes_str_starts(name, KES_PROBE_GUARD_FIELD "_"))
			kes_error_append(err, ", %.*s", KES_STR_ARG(name));
	}
}

int kes_probes_enable(struct kes_ftrace *ftrace, struct kes_error *err)
{
	// A filter may name a variable that only some sites have.
	for (size_t first = 0, end = 0; first < ftrace->probes.count; first = end) {
		const Kestrace__Probe *probe = ftrace->probes.at[first].probe;
		struct kes_error refusal = { 0 };
		size_t refused = 0;
		for (; end < ftrace->probes.count && ftrace->probes.at[end].probe == probe; end++) {
			struct kes_placed_probe *placed = &ftrace->probes.at[end];
			placed->is_ended = kes_ftrace_enable_event(ftrace, placed->event, probe->filter,
								   probe->stack, err) < 0;
			if (placed->is_ended && !refused++) {
				refusal = *err;
				reword_filter_error(placed, &refusal);
			}
		}
		if (refused == end - first)
			return kes_fail(err, refusal.code, "probe %s: %s", probe->name, refusal.text);
		if (refused)
			kes_emit_warning(ftrace->host,
					 "probe %s: left out %zu of its %zu sites. The first: %s",
					 probe->name, refused, end - first, refusal.text);
	}
	return 0;
}

const struct kes_placed_probe *kes_probes_find(const struct kes_ftrace *ftrace, const char *event)
{
	for (size_t i = 0; i < ftrace->probes.count; i++)
		if (strcmp(ftrace->probes.at[i].event, event) == 0)
			return &ftrace->probes.at[i];
	return NULL;
}

/* The kernel puts a module's probes back at each load, whatever build that is. */
void kes_probes_follow_modules(struct kes_ftrace *ftrace)
{
	for (size_t i = 0; i < ftrace->probes.count; i++) {
		struct kes_placed_probe *placed = &ftrace->probes.at[i];
		const char *module = placed->module;
		struct kes_error err;
		if (!module[0] || placed->is_ended)
			continue;
		const bool has_left =
			!kes_probe_module_is_loaded(module) ||
			kes_probe_section_address(module, kes_str_of(".text")) != placed->module_address;
		if (kes_probe_check_build(placed->probe, &err) < 0)
			kes_error_append(&err, ". Its hits since that load may have wrong values");
		else if (placed->is_tied_to_load && has_left)
			kes_error_set(&err, -ENOENT,
				      "the module %s was unloaded, and only a function's entry can follow it "
				      "to its next load",
				      module);
		else
			continue;
		placed->is_ended = true;
		kes_emit_warning(ftrace->host, "probe %s has ended: %s", placed->probe->name, err.text);
		KES_AUTO(buf) struct kes_buf path = { 0 };
		kes_buf_printf(&path, "events/%s/enable", placed->event);
		kes_tracefs_write(&ftrace->buffers[KES_BUFFER_INSTANCE].folder, kes_buf_text(&path), "0",
				  &err);
		path.size -= strlen("enable");
		kes_buf_add_text(&path, "trigger");
		if (placed->probe->stack)
			kes_tracefs_append(&ftrace->buffers[KES_BUFFER_INSTANCE].folder, kes_buf_text(&path),
					   "!stacktrace", &err);
	}
}

/* kprobe_profile has no groups, but it lists the probes in the order of kprobe_events, which has. */
static uint64_t count_misses(const struct kes_ftrace *ftrace, const Kestrace__Probe *probe,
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
		const struct kes_placed_probe *placed = kes_probes_find(ftrace, event);
		if (placed && placed->probe == probe && kes_str_equal(kes_str_word(&counts), name) &&
		    kes_str_word(&counts).size && kes_str_to_u64(kes_str_word(&counts), 10, &missed))
			total += missed;
	}
	return total;
}

void kes_probes_warn_of_misses(const struct kes_ftrace *ftrace)
{
	const struct kes_tracefs *top = &ftrace->buffers[KES_BUFFER_TOP].folder;
	KES_AUTO(buf) struct kes_buf events = { 0 }, profile = { 0 };
	struct kes_error ignored;
	if (!ftrace->probes.count || kes_tracefs_read(top, "kprobe_events", &events, &ignored) < 0 ||
	    kes_tracefs_read(top, "kprobe_profile", &profile, &ignored) < 0)
		return;
	for (size_t i = 0; i < ftrace->config->n_probe; i++) {
		const Kestrace__Probe *probe = ftrace->config->probe[i];
		const uint64_t missed =
			count_misses(ftrace, probe, kes_buf_str(&events), kes_buf_str(&profile));
		if (missed)
			kes_emit_warning(ftrace->host,
					 "probe %s missed %" PRIu64
					 " %s, which came while another probe was handled%s",
					 probe->name, missed, probe->on_return ? "returns" : "hits",
					 probe->on_return ? " or while too many calls were under way" : "");
	}
}
