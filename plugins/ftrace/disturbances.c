#include "ftrace/disturbances.h"

#include "ftrace/buffers.h"
#include "ftrace/perf_probes.h"
#include "kernel/event_names.h"

struct watched_buffer {
	int switch_fd, clock_fd;  // tracing_on and trace_clock
	bool is_off, has_disabled_events;
	bool has_warned_of_clear, has_warned_of_reader;
};

struct kes_disturbances {
	struct kes_ftrace *ftrace;
	struct kes_drain *drain;
	const struct kes_strings *events;
	bool top_has_events;  // and not only markers
	int top_events_fd;
	struct watched_buffer buffers[KES_BUFFER_COUNT];
	bool is_missing[];  // for each of @events
};

int kes_disturbances_open(struct kes_ftrace *ftrace, struct kes_drain *drain,
			  const struct kes_strings *events, const struct kes_ftrace_buffer *tracer,
			  struct kes_disturbances **out, struct kes_error *err)
{
	const struct kes_ftrace_buffer *top = &ftrace->buffers[KES_BUFFER_TOP];
	KES_AUTO(disturbances) struct kes_disturbances *made = calloc(1, sizeof(*made) + events->count);
	if (!made)
		return kes_fail_memory(err);
	made->ftrace = ftrace;
	made->drain = drain;
	made->events = events;
	made->top_has_events = tracer == top || top->existed;
	made->top_events_fd = -1;
	for (uint32_t i = 0; i < KES_BUFFER_COUNT; i++)
		made->buffers[i] = (struct watched_buffer){ .switch_fd = -1, .clock_fd = -1 };
	for (uint32_t i = 0; i < KES_BUFFER_COUNT; i++) {
		const struct kes_tracefs *folder = &ftrace->buffers[i].folder;
		if (!ftrace->buffers[i].is_ours)
			continue;
		KES_TRY(made->buffers[i].switch_fd = kes_tracefs_open_file(folder, "tracing_on", err));
		KES_TRY(made->buffers[i].clock_fd = kes_tracefs_open_file(folder, "trace_clock", err));
	}
	if (top->is_ours && !made->top_has_events)
		KES_TRY(made->top_events_fd = kes_tracefs_open_file(&top->folder, "set_event", err));
	*out = KES_TAKE(made);
	return 0;
}

void kes_disturbances_free(struct kes_disturbances *disturbances)
{
	for (uint32_t i = 0; i < KES_BUFFER_COUNT; i++) {
		kes_close(&disturbances->buffers[i].switch_fd);
		kes_close(&disturbances->buffers[i].clock_fd);
	}
	kes_close(&disturbances->top_events_fd);
	free(disturbances);
}

static bool has_other_clock(const struct kes_disturbances *disturbances, uint32_t buffer)
{
	char text[256];
	const struct kes_str clocks =
		kes_tracefs_read_again(disturbances->buffers[buffer].clock_fd, text, sizeof(text));
	return clocks.size && !kes_str_is(kes_tracefs_text_setting(clocks), disturbances->ftrace->clock.name);
}

/* Reading on would take the other tracer's events away from it. */
static int leave_top_if_taken(struct kes_disturbances *disturbances, struct kes_error *err)
{
	char text[8];
	if (disturbances->top_events_fd < 0 ||
	    (!kes_tracefs_read_again(disturbances->top_events_fd, text, sizeof(text)).size &&
	     !has_other_clock(disturbances, KES_BUFFER_TOP)))
		return 0;
	kes_close(&disturbances->top_events_fd);
	kes_ftrace_leave_top(disturbances->ftrace);
	kes_emit_warning(disturbances->ftrace->host,
			 "another tracer has taken the top-level buffer, so later markers are missing");
	return kes_drain_leave(disturbances->drain, KES_BUFFER_TOP, err);
}

/* Missing markers give one gap. Where other events are missing, all of that time is unknown. */
static void mark_missing_events(struct kes_disturbances *disturbances, uint32_t buffer)
{
	const struct watched_buffer *watched = &disturbances->buffers[buffer];
	struct kes_buffer_audit *audit = kes_drain_audit(disturbances->drain, buffer);
	const bool lasts = buffer != KES_BUFFER_TOP || disturbances->top_has_events;
	audit->gaps += !lasts || !watched->is_off;
	audit->lacks_events = lasts && (watched->is_off || watched->has_disabled_events);
}

static int check_buffer(struct kes_disturbances *disturbances, uint32_t buffer, struct kes_error *err)
{
	const struct kes_ftrace *ftrace = disturbances->ftrace;
	const struct kes_tracefs *folder = &ftrace->buffers[buffer].folder;
	struct watched_buffer *watched = &disturbances->buffers[buffer];
	char text[8];
	if (watched->is_off !=
	    kes_str_starts(kes_tracefs_read_again(watched->switch_fd, text, sizeof(text)), "0")) {
		watched->is_off = !watched->is_off;
		mark_missing_events(disturbances, buffer);
		if (watched->is_off)
			kes_emit_warning(
				ftrace->host,
				"something else switched %s/tracing_on off, so events after that are missing",
				folder->path);
	}
	if (!has_other_clock(disturbances, buffer))
		return 0;
	kes_emit_warning(
		ftrace->host,
		"something else changed %s/trace_clock. It is set back, and the events in between are "
		"missing",
		folder->path);
	KES_TRY(kes_tracefs_write(folder, "trace_clock", ftrace->clock.name, err));
	kes_drain_audit(disturbances->drain, buffer)->gaps++;
	return 0;
}

int kes_disturbances_check(struct kes_disturbances *disturbances, struct kes_error *err)
{
	KES_TRY(leave_top_if_taken(disturbances, err));
	for (uint32_t i = 0; i < KES_BUFFER_COUNT; i++)
		if (disturbances->ftrace->buffers[i].is_ours)
			KES_TRY(check_buffer(disturbances, i, err));
	return 0;
}

static bool is_listed(const struct kes_strings *sorted, const char *event)
{
	const size_t before = KES_VEC_COUNT_LEADING(sorted, i, strcmp(sorted->at[i], event) < 0);
	return before < sorted->count && strcmp(sorted->at[before], event) == 0;
}

/* When a module with an enabled event is unloaded, the kernel clears the whole buffer. */
static void note_missing(struct kes_disturbances *disturbances, const char *first, size_t count)
{
	const struct kes_ftrace *ftrace = disturbances->ftrace;
	const bool exists = kes_tracefs_has(kes_ftrace_top(ftrace), kes_event_path(first, "id").text);
	for (uint32_t i = 0; i < KES_BUFFER_COUNT; i++) {
		if (!kes_ftrace_has_events_in(ftrace, i) && !ftrace->buffers[i].existed)
			continue;
		disturbances->buffers[i].has_disabled_events |= exists;
		mark_missing_events(disturbances, i);
	}
	KES_AUTO(buf) struct kes_buf others = { 0 };
	if (count > 1)
		kes_buf_printf(&others, ", nor are %zu other events", count - 1);
	kes_emit_warning(
		ftrace->host, "%s is no longer recorded%s: %s", first, kes_buf_text(&others),
		exists ? "something else disabled it, or its module was loaded again"
		       : "its module was unloaded, and the kernel cleared the events that had not been read");
}

int kes_disturbances_check_events(struct kes_disturbances *disturbances,
				  const struct kes_placed_probes *probes, struct kes_error *err)
{
	KES_AUTO(buf) struct kes_buf text = { 0 };
	KES_AUTO(strings) struct kes_strings enabled = { 0 };
	for (uint32_t i = 0; i < KES_BUFFER_COUNT; i++) {
		if (!kes_ftrace_lists_pids_in(disturbances->ftrace, i) &&
		    !disturbances->ftrace->buffers[i].existed)
			continue;
		KES_TRY(kes_tracefs_read(&disturbances->ftrace->buffers[i].folder, "set_event", &text, err));
		KES_TRY(kes_event_names_parse(kes_buf_str(&text), &enabled, err));
	}
	const char *first = NULL;
	size_t count = 0;
	for (size_t i = 0; i < disturbances->events->count; i++) {
		const char *event = disturbances->events->at[i];
		if (disturbances->is_missing[i] || is_listed(&enabled, event) ||
		    kes_perf_probes_has(disturbances->ftrace->perf_probes, event))
			continue;
		disturbances->is_missing[i] = true;
		const struct kes_placed_probe *placed = kes_placed_probes_find(probes, event);
		if (!(placed && placed->is_ended) && !count++)
			first = event;
	}
	if (first)
		note_missing(disturbances, first, count);
	return 0;
}

void kes_disturbances_warn(struct kes_disturbances *disturbances)
{
	const struct kes_ftrace *ftrace = disturbances->ftrace;
	for (uint32_t i = 0; i < KES_BUFFER_COUNT; i++) {
		struct watched_buffer *watched = &disturbances->buffers[i];
		const struct kes_buffer_audit *audit = kes_drain_audit(disturbances->drain, i);
		if (audit->was_cleared && !watched->has_warned_of_clear) {
			watched->has_warned_of_clear = true;
			kes_emit_warning(ftrace->host,
					 "the buffer %s was cleared, by another program or by a module's "
					 "unloading, so events may be missing at the gap there",
					 ftrace->buffers[i].folder.path);
		}
		if (audit->has_other_reader && !watched->has_warned_of_reader) {
			watched->has_warned_of_reader = true;
			kes_emit_warning(ftrace->host,
					 "another reader takes events from the buffer %s; they count as lost",
					 ftrace->buffers[i].folder.path);
		}
	}
}
