#include "render/export/perfetto/markers.h"

#include "render/export/perfetto/fields.h"
#include "render/export/perfetto/tracks.h"

/* A program in a pid namespace names a process that the kernel knows by another number. */
static void add_text(struct kes_perfetto *writer, uint32_t cpu, uint64_t time, uint32_t pid,
		     const struct kes_marker *marker)
{
	const uint32_t tgid = kes_timeline_task(writer->timeline, pid, time)->tgid;
	const bool is_threads_own = kes_marker_is_one_of(marker, "BEI");
	const struct kes_perfetto_marks marks =
		kes_perfetto_begin_ftrace(writer, cpu, time, pid, FTRACE_PRINT);
	const size_t text = kes_proto_begin(marks.out, 2);
	kes_buf_add(marks.out, (const char[]){ marker->type, '|' }, 2);
	kes_buf_add_decimal(marks.out, tgid && is_threads_own ? tgid : marker->process, 1, ' ');
	const struct kes_str parts[] = { marker->track, marker->name, marker->value };
	for (size_t i = 0; i < KES_COUNT(parts); i++) {
		if (!parts[i].size)
			continue;
		kes_buf_add_char(marks.out, '|');
		kes_buf_add_str(marks.out, parts[i]);
	}
	kes_buf_add_char(marks.out, '\n');
	kes_proto_end(marks.out, text);
	kes_perfetto_end(marks);
}

void kes_perfetto_add_marker_edge(struct kes_perfetto *writer, const struct kes_slice *slice, uint32_t cpu,
				  bool is_end)
{
	const char *types = slice->kind != KES_SLICE_ASYNC ? "BE" : slice->track.size ? "GH" : "SF";
	// Perfetto takes 0 for a process that is not known.
	const uint32_t process = slice->kind == KES_SLICE_INITCALL ? 0 : (uint32_t)slice->what;
	struct kes_marker marker = { types[is_end], process, slice->track, slice->name, slice->cookie };
	if (kes_marker_is_one_of(&marker, "EH"))
		marker.name.size = 0;
	add_text(writer, cpu, is_end ? slice->to : slice->from, slice->pid, &marker);
}

void kes_perfetto_add_marker(struct kes_perfetto *writer)
{
	const struct kes_record *record = writer->record;
	struct kes_marker marker = *writer->marker;
	if (kes_marker_is_one_of(&marker, "ESFGH") || !marker.name.size) {
		kes_perfetto_add_generic(writer);
		return;
	}
	// In a marker's text, Perfetto takes only whole numbers.
	if (marker.type == 'C') {
		kes_perfetto_add_marker_counter(writer);
		return;
	}
	// An instant's name would end at a bar. A slice's does not, and one that takes no time is an instant.
	const bool has_bar = !marker.type && kes_str_find(marker.name, "|", NULL);
	if (!marker.type)
		marker.type = has_bar ? 'B' : 'I';
	add_text(writer, record->cpu, record->time, record->pid, &marker);
	if (has_bar)
		add_text(writer, record->cpu, record->time, record->pid, &(struct kes_marker){ .type = 'E' });
}
