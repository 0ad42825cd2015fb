#include "render/export/perfetto/tracks.h"

#include "capture/print/event_text.h"
#include "render/export/perfetto/fields.h"
#include "render/export/perfetto/samples.h"
#include "render/host_clock.h"
#include "render/track_words.h"

enum {
	LANES_MAX = 256
};

/* The first byte of a track's key. */
enum {
	KEY_OF_SLICES,
	KEY_OF_COUNTER,
	KEY_OF_THREAD,
	KEY_OF_PROCESS,
};

struct description {
	struct kes_str name;
	uint64_t parent;
	const struct kes_str *unit;  // null unless it is a counter
};

static void describe(struct kes_perfetto *writer, uint64_t uuid, const struct description *track)
{
	const struct kes_perfetto_marks marks = kes_perfetto_begin_message(writer, 0, PACKET_TRACK);
	kes_proto_number(writer->out, TRACK_UUID, uuid);
	const size_t name = kes_proto_begin(writer->out, TRACK_NAME);
	// Perfetto says which machine a CPU or a process is of, but not a track that stands alone.
	if (writer->machine.number && !track->parent)
		kes_buf_printf(writer->out, "%.*s: ", KES_STR_ARG(writer->machine.name));
	kes_buf_add_str(writer->out, track->name);
	kes_proto_end(writer->out, name);
	if (track->parent)
		kes_proto_number(writer->out, TRACK_PARENT, track->parent);
	if (track->unit) {
		const size_t mark = kes_proto_begin(writer->out, TRACK_COUNTER);
		if (track->unit->size)
			kes_proto_bytes(writer->out, COUNTER_UNIT_NAME, *track->unit);
		kes_proto_end(writer->out, mark);
	}
	kes_perfetto_end(marks);
}

/*
 * The track whose key is in the writer. Its lanes have the uuids that follow its own. Null when memory is
 * out.
 */
static struct kes_perfetto_track *find(struct kes_perfetto *writer, bool *is_new)
{
	size_t index = 0;
	writer->failed |=
		writer->key.failed || !kes_intern_add(&writer->track_keys, kes_buf_str(&writer->key), &index);
	*is_new = !writer->failed && index == writer->tracks.count;
	const uint64_t uuid = ((uint64_t)writer->machine.number << 40) + (index + 1) * LANES_MAX;
	if (*is_new && !KES_VEC_PUSH(&writer->tracks, (struct kes_perfetto_track){ .uuid = uuid })) {
		writer->failed = true;
		*is_new = false;
	}
	return writer->failed ? NULL : &writer->tracks.at[index];
}

static struct kes_perfetto_track *track_of(struct kes_perfetto *writer, const struct description *description)
{
	writer->key.size = 0;
	kes_buf_add_char(&writer->key, description->unit ? KEY_OF_COUNTER : KEY_OF_SLICES);
	kes_buf_add_varint(&writer->key, description->parent);
	kes_key_add_text(&writer->key, description->name);
	kes_key_add_text(&writer->key, description->unit ? *description->unit : kes_str_of(""));
	bool is_new;
	struct kes_perfetto_track *track = find(writer, &is_new);
	if (is_new)
		describe(writer, track->uuid, description);
	return track;
}

static uint64_t uuid_of(struct kes_perfetto *writer, const struct description *description)
{
	const struct kes_perfetto_track *track = track_of(writer, description);
	return track ? track->uuid : 0;
}

static struct kes_perfetto_marks begin_event(struct kes_perfetto *writer, uint64_t time, uint64_t uuid,
					     uint32_t type, struct kes_str name)
{
	const struct kes_perfetto_marks marks =
		kes_perfetto_begin_message(writer, KES_MAX(time, 1U), PACKET_TRACK_EVENT);
	kes_proto_number(writer->out, EVENT_TYPE, type);
	kes_proto_number(writer->out, EVENT_TRACK, uuid);
	if (name.size)
		kes_proto_bytes(writer->out, EVENT_NAME, name);
	return marks;
}

/* Slices come in the order of their ends. When every lane is taken, one is only a mark at its end. */
static void add_slice(struct kes_perfetto *writer, const struct description *description, uint64_t from,
		      uint64_t to, struct kes_str name)
{
	struct kes_perfetto_track *track = track_of(writer, description);
	if (!track)
		return;
	size_t lane = 0;
	while (lane < track->lane_ends.count && track->lane_ends.at[lane] > from)
		lane++;
	if (from >= to || lane == LANES_MAX ||
	    (lane == track->lane_ends.count && !KES_VEC_PUSH(&track->lane_ends, 0))) {
		kes_perfetto_end(begin_event(writer, to, track->uuid, TYPE_INSTANT, name));
		return;
	}
	if (lane && !track->lane_ends.at[lane])
		describe(writer, track->uuid + lane, description);
	track->lane_ends.at[lane] = to;
	kes_perfetto_end(begin_event(writer, from, track->uuid + lane, TYPE_BEGIN, name));
	kes_perfetto_end(begin_event(writer, to, track->uuid + lane, TYPE_END, kes_str_of("")));
}

/* A thread's track called @name. It lies under the thread, if its process is known. */
static struct description thread_track(struct kes_perfetto *writer, const char *name, uint32_t pid,
				       uint32_t cpu, uint64_t time)
{
	const struct kes_task *task = kes_timeline_task(writer->timeline, pid, time);
	if (!task->tgid) {
		writer->text.size = 0;
		kes_buf_printf(&writer->text, pid ? "%s %u" : "%s on CPU %u", task->name, pid ? pid : cpu);
		const uint64_t group = uuid_of(writer, &(struct description){ .name = kes_str_of(name) });
		return (struct description){ kes_buf_str(&writer->text), group, NULL };
	}
	writer->key.size = 0;
	kes_buf_add_char(&writer->key, KEY_OF_THREAD);
	kes_buf_add_varint(&writer->key, (uint64_t)task->tgid << 32 | pid);
	bool is_new;
	const struct kes_perfetto_track *thread = find(writer, &is_new);
	if (is_new) {
		const struct kes_perfetto_marks marks = kes_perfetto_begin_message(writer, 0, PACKET_TRACK);
		kes_proto_number(writer->out, TRACK_UUID, thread->uuid);
		const size_t mark = kes_proto_begin(writer->out, TRACK_THREAD);
		kes_proto_number(writer->out, TRACK_THREAD_PID, task->tgid);
		kes_proto_number(writer->out, TRACK_THREAD_TID, pid);
		kes_proto_end(writer->out, mark);
		kes_perfetto_end(marks);
	}
	return (struct description){ kes_str_of(name), thread ? thread->uuid : 0, NULL };
}

void kes_perfetto_add_probe(struct kes_perfetto *writer)
{
	const struct kes_record *record = writer->record;
	const struct description track =
		thread_track(writer, "Probes", record->pid, record->cpu, record->time);
	const uint64_t uuid = uuid_of(writer, &track);
	const uint64_t ns = kes_kind_is_call(record->kind) ? record->time - kes_call_start(record) : 0;
	const struct kes_perfetto_marks marks =
		begin_event(writer, record->time - ns, uuid, ns ? TYPE_BEGIN : TYPE_INSTANT,
			    kes_str_of(record->kind->name));
	kes_perfetto_add_annotations(writer);
	kes_perfetto_end(marks);
	if (ns)
		kes_perfetto_end(begin_event(writer, record->time, uuid, TYPE_END, kes_str_of("")));
}

void kes_perfetto_add_thread_slice(struct kes_perfetto *writer, const struct kes_thread_slice *slice)
{
	const struct description track =
		slice->is_of_all_threads
			? (struct description){ .name = kes_str_of(slice->track) }
			: thread_track(writer, slice->track, slice->pid, slice->cpu, slice->from);
	const uint64_t uuid = uuid_of(writer, &track);
	const uint64_t stack = slice->stack ? kes_perfetto_stack(writer, slice->stack) : 0;
	const struct kes_perfetto_marks marks = begin_event(
		writer, slice->from, uuid, slice->to > slice->from ? TYPE_BEGIN : TYPE_INSTANT, slice->name);
	if (stack)
		kes_proto_number(writer->out, EVENT_STACK, stack);
	for (size_t i = 0; i < KES_COUNT(slice->notes); i++)
		if (slice->notes[i].key)
			kes_perfetto_annotate(writer, slice->notes[i].key, slice->notes[i].text);
	kes_perfetto_end(marks);
	if (slice->to > slice->from)
		kes_perfetto_end(begin_event(writer, slice->to, uuid, TYPE_END, kes_str_of("")));
}

static uint64_t process_uuid(struct kes_perfetto *writer, uint32_t pid)
{
	writer->key.size = 0;
	kes_buf_add_char(&writer->key, KEY_OF_PROCESS);
	kes_buf_add_varint(&writer->key, pid);
	bool is_new;
	const struct kes_perfetto_track *process = find(writer, &is_new);
	if (is_new) {
		const struct kes_perfetto_marks marks = kes_perfetto_begin_message(writer, 0, PACKET_TRACK);
		kes_proto_number(writer->out, TRACK_UUID, process->uuid);
		const size_t mark = kes_proto_begin(writer->out, TRACK_PROCESS);
		kes_proto_number(writer->out, TRACK_PROCESS_PID, pid);
		kes_proto_end(writer->out, mark);
		kes_perfetto_end(marks);
	}
	return process ? process->uuid : 0;
}

static void add_value(struct kes_perfetto *writer, const struct description *track, double value)
{
	const struct kes_perfetto_marks marks = begin_event(
		writer, writer->record->time, uuid_of(writer, track), TYPE_COUNTER, kes_str_of(""));
	kes_proto_double(writer->out, EVENT_VALUE, value);
	kes_perfetto_end(marks);
}

void kes_perfetto_add_marker_counter(struct kes_perfetto *writer)
{
	const struct kes_marker *marker = writer->marker;
	const struct kes_str unit = kes_str_of("");
	const uint64_t parent = marker->process ? process_uuid(writer, marker->process) : 0;
	add_value(writer, &(struct description){ marker->name, parent, &unit }, kes_marker_number(marker));
}

void kes_perfetto_add_process_counter(struct kes_perfetto *writer, const char *name, const char *unit,
				      double value)
{
	const struct kes_str unit_name = kes_str_of(unit);
	add_value(writer,
		  &(struct description){ kes_str_of(name), process_uuid(writer, writer->record->pid),
					 &unit_name },
		  value);
}

void kes_perfetto_add_track_item(struct kes_perfetto *writer)
{
	const struct kes_record *record = writer->record;
	const struct kes_track_item *item = &record->item;
	const struct description track = {
		item->track,
		uuid_of(writer, &(struct description){ .name = kes_str_of(record->kind->group) }),
		record->type == KES_RECORD_COUNTER ? &item->text : NULL
	};
	if (record->type == KES_RECORD_COUNTER)
		add_value(writer, &track, item->value);
	else
		add_slice(writer, &track, record->time - KES_MIN(item->duration_ns, record->time),
			  record->time, item->text);
}

void kes_perfetto_add_log_line(struct kes_perfetto *writer)
{
	const struct kes_record *record = writer->record;
	const struct kes_log_line *line = &record->log;
	const uint64_t group = uuid_of(writer, &(struct description){ .name = kes_str_of("Logs") });
	const uint64_t uuid = uuid_of(writer, &(struct description){ line->origin, group, NULL });
	struct kes_buf *text = &writer->text;
	text->size = 0;
	kes_add_log_message(text, record);
	const struct kes_perfetto_marks marks =
		begin_event(writer, record->time, uuid, TYPE_INSTANT, kes_buf_str(text));
	if (record->type == KES_RECORD_LOG && line->level != KES_LEVEL_UNKNOWN)
		kes_perfetto_annotate(writer, "level", kes_str_of(kes_log_level_name(line->level)));
	if (line->tag.size)
		kes_perfetto_annotate(writer, "tag", line->tag);
	if (record->pid) {
		text->size = 0;
		kes_buf_add_decimal(text, record->pid, 1, ' ');
		kes_perfetto_annotate(writer, "pid", kes_buf_str(text));
	}
	if (line->is_time_approximate)
		kes_perfetto_annotate(writer, "time", kes_str_of("approximate"));
	kes_perfetto_end(marks);
}

void kes_perfetto_add_gap(struct kes_perfetto *writer, uint64_t from)
{
	const struct kes_record *record = writer->record;
	const struct kes_words track = kes_gap_track_words(record);
	writer->text.size = 0;
	kes_add_gap(&writer->text, record);
	add_slice(writer, &(struct description){ .name = kes_str_of(track.text) },
		  kes_gap_has_start(record) ? from : record->time, record->time, kes_buf_str(&writer->text));
	if (record->type == KES_RECORD_GAP)
		kes_perfetto_mark_loss(writer, record->cpu);
}

void kes_perfetto_add_unknown(struct kes_perfetto *writer, const struct kes_unknown *span)
{
	if (span->kind == KES_UNKNOWN_SLICES)
		return;
	writer->scratch.size = 0;
	kes_buf_printf(&writer->scratch, "Samples of CPU %u", span->cpu);
	const struct description track =
		span->kind == KES_UNKNOWN_SAMPLES
			? (struct description){ .name = kes_buf_str(&writer->scratch) }
			: thread_track(writer, "State", span->pid, span->cpu, span->to);
	add_slice(writer, &track, span->from, span->to, kes_str_of("not known"));
}

void kes_perfetto_add_trigger(struct kes_perfetto *writer)
{
	const struct kes_facts *facts = kes_timeline_facts(writer->timeline);
	const uint64_t time = kes_facts_record_time(facts, facts->trigger.time_ns);
	if (!facts->trigger.has_fired || !kes_filter_has_time(kes_timeline_filter(writer->timeline), time))
		return;
	const uint64_t uuid = uuid_of(writer, &(struct description){ .name = kes_str_of("TRIGGER") });
	kes_perfetto_end(begin_event(writer, time, uuid, TYPE_INSTANT, kes_str_of(facts->trigger.cause)));
}

void kes_perfetto_add_machine(struct kes_perfetto *writer)
{
	const struct kes_totals *totals = kes_timeline_totals(writer->timeline);
	const struct kes_filter *filter = kes_timeline_filter(writer->timeline);
	const uint64_t from = KES_MAX(totals->first_time, filter->from),
		       to = KES_MIN(totals->last_time, filter->to);
	if (!writer->machine.number || from > to)
		return;
	writer->text.size = 0;
	kes_buf_printf(&writer->text, "machine %u; the host's time ", writer->machine.number);
	kes_add_clock_bound(&writer->text, kes_host_time_relation(writer->machine.clock));
	add_slice(writer, &(struct description){ .name = kes_str_of("Capture") }, from, to,
		  kes_buf_str(&writer->text));
}
