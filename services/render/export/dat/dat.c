#include "render/export/dat/dat.h"

#include <inttypes.h>

#include "render/export/dat/heading.h"
#include "render/report/record_text.h"

static const struct kes_kind trigger_kind = { .group = "kestrace", .name = "trigger" };

struct writer {
	struct kes_export *job;
	const struct kes_facts *facts;
	const struct kes_kinds *kinds;
	struct kes_dat_writer pages;
	struct kes_dat_pids pids;
	KES_VEC(uint32_t) ids;  // for each kind; 0 for one that is left out
	uint32_t last_free_id;
	uint32_t trigger_id;
	bool trigger_is_due, has_trigger;
	struct kes_buf text, scratch, record;
	uint64_t events, shortened;
};

static void kes_auto_writer(struct writer *writer)
{
	kes_dat_writer_free(&writer->pages);
	kes_dat_pids_free(&writer->pids);
	KES_VEC_FREE(&writer->ids);
	kes_buf_free(&writer->text);
	kes_buf_free(&writer->scratch);
	kes_buf_free(&writer->record);
}

/* Whether its records go into the file as they are, and not as text. */
static bool keeps_records(const struct kes_kind *kind)
{
	return kind->text || kind->role == KES_ROLE_UNKNOWN;
}

/* They are given out from the highest down. */
static int take_free_id(struct writer *writer, uint32_t *out, struct kes_error *err)
{
	size_t index;
	while (--writer->last_free_id && kes_map_get(&writer->kinds->newest, writer->last_free_id, &index))
		;
	*out = writer->last_free_id;
	return *out ? 0 : kes_fail(err, -E2BIG, "a trace.dat holds at most 65,535 kinds of event");
}

/*
 * The file has one format for each id. A kind that took over another's id, or that has none, gets a free one.
 */
static int number_kinds(struct writer *writer, struct kes_error *err)
{
	while (writer->ids.count < writer->kinds->all.count) {
		const struct kes_kind *kind = writer->kinds->all.at[writer->ids.count];
		uint32_t id = 0;
		if (!kind->fetched_for && (kind->role == KES_ROLE_UNKNOWN || (kind->text && !kind->older)))
			id = kind->format->id;
		else if (!kind->fetched_for)
			KES_TRY(take_free_id(writer, &id, err));
		if (!KES_VEC_PUSH(&writer->ids, id))
			return kes_fail_memory(err);
	}
	return 0;
}

static int add_bytes(struct writer *writer, const struct kes_record *record, struct kes_str bytes,
		     uint32_t id, struct kes_error *err)
{
	const size_t room = writer->pages.page_size - KES_DAT_PAGE_OVERHEAD;
	writer->events++;
	writer->shortened += bytes.size > room;
	return kes_dat_writer_add(&writer->pages, record->cpu, record->time,
				  (struct kes_str){ bytes.at, KES_MIN(bytes.size, room) }, id, err);
}

static int add_as_text(struct writer *writer, const struct kes_record *record, struct kes_str text,
		       uint32_t id, struct kes_error *err)
{
	const size_t room = KES_MIN(writer->pages.page_size, (uint32_t)UINT16_MAX) - KES_DAT_PAGE_OVERHEAD -
			    KES_DAT_TEXT_OFFSET - 1;
	const size_t size = KES_MIN(text.size, room);
	writer->shortened += size < text.size;

	const bool big_endian = writer->pages.abi.big_endian;
	uint8_t head[KES_DAT_TEXT_OFFSET] = { 0, 0, (uint8_t)kes_record_flags(record),
					      (uint8_t)kes_record_preempt_count(record) };
	kes_store(head + 4, 4, big_endian, record->pid);
	kes_store(head + 8, 4, big_endian, (size + 1) << 16 | KES_DAT_TEXT_OFFSET);
	writer->record.size = 0;
	kes_buf_add(&writer->record, head, sizeof(head));
	kes_buf_add(&writer->record, text.at, size);
	kes_buf_add_char(&writer->record, '\0');
	KES_TRY(kes_buf_check(&writer->record, err));
	return add_bytes(writer, record, kes_buf_str(&writer->record), id, err);
}

static int add_record(struct writer *writer, const struct kes_record *record, struct kes_error *err)
{
	if (record->type == KES_RECORD_GAP)
		return kes_dat_writer_add_gap(&writer->pages, record, err);
	if (!kes_dat_pids_note(&writer->pids, record))
		return kes_fail_memory(err);
	KES_TRY(number_kinds(writer, err));
	const uint32_t id = record->kind->index < writer->ids.count ? writer->ids.at[record->kind->index] : 0;
	if (keeps_records(record->kind))
		return add_bytes(writer, record,
				 kes_str_bytes(record->event.raw.data, record->event.raw.size), id, err);
	writer->text.size = 0;
	kes_record_text(writer->job->capture, record, &writer->scratch, &writer->text);
	KES_TRY(kes_buf_check(&writer->text, err));
	return add_as_text(writer, record, kes_buf_str(&writer->text), id, err);
}

/* It goes on CPU 0, before the first record that is later. */
static int add_trigger(struct writer *writer, uint64_t next_time, struct kes_error *err)
{
	const struct kes_record record = { .type = KES_RECORD_INSTANT,
					   .time = kes_facts_record_time(writer->facts,
									 writer->facts->trigger.time_ns) };
	if (next_time <= record.time)
		return 0;
	writer->trigger_is_due = false;
	writer->has_trigger = kes_filter_has_time(writer->job->filter, record.time);
	return writer->has_trigger ? add_as_text(writer, &record, kes_str_of(writer->facts->trigger.cause),
						 writer->trigger_id, err)
				   : 0;
}

static int add_records(struct writer *writer, struct kes_error *err)
{
	struct kes_export *job = writer->job;
	KES_TRY(number_kinds(writer, err));
	if (writer->trigger_is_due)
		KES_TRY(take_free_id(writer, &writer->trigger_id, err));
	for (int result = 1; result;) {
		const struct kes_record *record;
		KES_TRY(result = kes_reader_next(job->reader, &record, err));
		if (writer->trigger_is_due)
			KES_TRY(add_trigger(writer, result ? record->time : UINT64_MAX, err));
		if (result && !record->is_copy &&
		    kes_filter_shows(job->filter, kes_reader_tasks(job->reader), record))
			KES_TRY(add_record(writer, record, err));
	}
	return number_kinds(writer, err);
}

/* The kernel's totals of lost events are exact where the gaps' sizes are not. */
static void take_kernels_totals(struct writer *writer)
{
	struct kes_dat_writer *pages = &writer->pages;
	for (size_t cpu = 0; cpu < pages->cpus.count; cpu++)
		pages->cpus.at[cpu].total_lost = 0;
	struct kes_stream_totals stream;
	for (size_t i = 0; kes_reader_stream(writer->job->reader, i, &stream); i++)
		if (stream.cpu < pages->cpus.count)
			pages->cpus.at[stream.cpu].total_lost += stream.lost;
}

static int add_heading(const struct writer *writer, struct kes_error *err)
{
	struct kes_reader *reader = writer->job->reader;
	KES_AUTO(free) struct kes_dat_format *formats = calloc(writer->ids.count + 1, sizeof(*formats));
	if (!formats)
		return kes_fail_memory(err);
	size_t count = 0;
	for (size_t i = 0; i < writer->ids.count; i++) {
		const struct kes_kind *kind = writer->kinds->all.at[i];
		if (writer->ids.at[i] && kind->role != KES_ROLE_UNKNOWN &&
		    (kind->text || kes_reader_count_of(reader, kind)))
			formats[count++] = (struct kes_dat_format){ kind, writer->ids.at[i] };
	}
	if (writer->has_trigger)
		formats[count++] = (struct kes_dat_format){ &trigger_kind, writer->trigger_id };
	return kes_dat_add_heading(writer->job, &writer->pages, &writer->pids, formats, count, err);
}

int kes_export_dat(struct kes_export *job, struct kes_error *err)
{
	const struct kes_facts *facts = kes_capture_facts(job->capture);
	KES_AUTO(writer)
	struct writer writer = { .job = job,
				 .facts = facts,
				 .kinds = kes_capture_kinds(job->capture),
				 .pages = { .abi = { 8, false }, .page_size = 4096, .fd = -1 },
				 .last_free_id = UINT16_MAX + 1,
				 .trigger_is_due = facts->trigger.has_fired };
	// Twice the kernel's, so that its longest record still leaves room for a count of lost events.
	for (size_t i = 0; i < facts->buffers.count; i++) {
		const struct kes_page_layout *layout = &facts->buffers.at[i].layout;
		writer.pages.abi = layout->abi;
		while (writer.pages.page_size <
		       KES_MIN(layout->page_size + KES_DAT_PAGE_OVERHEAD, KES_PAGE_MAX))
			writer.pages.page_size *= 2;
	}
	KES_TRY(kes_export_check_times(job->capture, err));
	job->reading.marks_damage = true;
	job->reading.from = job->filter->from;
	job->reading.to = job->filter->to;
	KES_TRY(kes_reader_open(job->capture, &job->reading, &job->reader, err));
	KES_TRY(add_records(&writer, err));
	const struct kes_totals totals = kes_reader_wanted_totals(job->reader);
	if (!writer.events)
		return kes_fail(err, -ENODATA, "it has no events%s",
				kes_filter_is_set(job->filter) || totals.events
					? " that pass these filters"
					: ". To get some: kestrace record TARGET -e sched");
	if (!kes_filter_is_set(job->filter))
		take_kernels_totals(&writer);
	KES_TRY(add_heading(&writer, err));
	if (kes_filter_chooses_records(job->filter))
		kes_buf_printf(&job->contents, "%" PRIu64 " records", writer.events);
	if (writer.shortened)
		kes_notes_add(&job->warnings,
			      "%" PRIu64 " events are longer than a page, and were cut to fit one",
			      writer.shortened);
	return kes_dat_write_pages(&writer.pages, job->output, err);
}
