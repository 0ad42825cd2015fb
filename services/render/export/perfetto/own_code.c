#include "render/export/perfetto/own_code.h"

#include <inttypes.h>

#include "render/export/perfetto/tracks.h"
#include "render/stack_line.h"
#include "render/track_words.h"
#include "timeline/locks.h"
#include "timeline/own_line.h"

/* The texts of the slice at hand. The writer's own are used while its track is found. */
struct texts {
	struct kes_buf name, values[KES_PERFETTO_NOTES_MAX];
};

static void kes_auto_texts(struct texts *texts)
{
	kes_buf_free(&texts->name);
	for (size_t i = 0; i < KES_COUNT(texts->values); i++)
		kes_buf_free(&texts->values[i]);
}

/* @keys names each of the values. One that is empty is left out. */
static void add(struct kes_perfetto *writer, struct kes_thread_slice slice, struct texts *texts,
		const char *const keys[KES_PERFETTO_NOTES_MAX])
{
	if (slice.stack)
		kes_add_own_line(&texts->values[0], kes_timeline_stacks(writer->timeline), slice.stack);
	slice.name = kes_buf_str(&texts->name);
	writer->failed |= texts->name.failed;
	for (size_t i = 0; i < KES_COUNT(texts->values); i++) {
		slice.notes[i].key = texts->values[i].size ? keys[i] : NULL;
		slice.notes[i].text = kes_buf_str(&texts->values[i]);
		writer->failed |= texts->values[i].failed;
	}
	kes_perfetto_add_thread_slice(writer, &slice);
}

static void add_sleep(struct kes_perfetto *writer, const char *track, const struct kes_span *span,
		      struct texts *texts)
{
	static const char *const keys[] = { "line", "woken by", "waker's line" };
	const struct kes_waker *waker = span->waker;
	if (waker)
		kes_add_waker(&texts->values[1], writer->timeline, kes_str_of(waker->interrupt), waker->task);
	if (waker && waker->waking_stack)
		kes_add_own_line(&texts->values[2], kes_timeline_stacks(writer->timeline),
				 waker->waking_stack);
	add(writer,
	    (struct kes_thread_slice){ .track = track,
				       .pid = span->pid,
				       .cpu = span->cpu,
				       .from = span->from,
				       .to = span->to,
				       .stack = span->stack },
	    texts, keys);
}

static void on_span(void *context, const struct kes_span *span)
{
	struct kes_perfetto *writer = context;
	if (!kes_span_is_wait(span) || !span->stack)
		return;
	KES_AUTO(texts) struct texts texts = { 0 };
	const struct kes_str cause = kes_sleep_cause_of(kes_timeline_stacks(writer->timeline), span->stack);
	kes_buf_add_str(&texts.name, cause.size ? cause : kes_str_of("sleep"));
	add_sleep(writer, "Waits", span, &texts);
}

static void on_lock_wait(void *context, const struct kes_lock_wait *wait)
{
	struct kes_perfetto *writer = context;
	KES_AUTO(texts) struct texts texts = { 0 };
	if (!kes_lock_add_name(kes_reader_capture(kes_timeline_reader(writer->timeline)), wait->lock,
			       &texts.name))
		kes_buf_printf(&texts.name, "0x%" PRIx64, wait->lock->address);
	add_sleep(writer, "Locks", wait->span, &texts);
}

static void on_syscall(void *context, const struct kes_timed_syscall *timed)
{
	static const char *const keys[] = { "line", "call", "path" };
	struct kes_perfetto *writer = context;
	const struct kes_syscall *call = timed->call;
	KES_AUTO(texts) struct texts texts = { 0 };
	kes_buf_add_text(&texts.name, call->type->name);
	kes_syscall_add_text(call, &texts.values[1]);
	kes_buf_add_str(&texts.values[2],
			kes_str_of(kes_reader_file(kes_timeline_reader(writer->timeline), call->file).path));
	add(writer,
	    (struct kes_thread_slice){ .track = "System calls",
				       .pid = call->pid,
				       .cpu = call->cpu,
				       .from = timed->from,
				       .to = timed->to,
				       .stack = timed->stack },
	    &texts, keys);
}

static void on_record(void *context, const struct kes_timeline_record *taken)
{
	static const char *const keys[] = { "line", "faults", NULL };
	const struct kes_record *record = taken->record;
	if (record->type != KES_RECORD_FAULT)
		return;
	KES_AUTO(texts) struct texts texts = { 0 };
	kes_buf_add_text(&texts.name, kes_fault_word(record));
	kes_buf_add_decimal(&texts.values[1], record->sample.value, 1, ' ');
	add(context,
	    (struct kes_thread_slice){ .track = "Page faults",
				       .pid = record->pid,
				       .cpu = record->cpu,
				       .from = record->time,
				       .to = record->time,
				       .stack = taken->stack },
	    &texts, keys);
}

const struct kes_observer kes_perfetto_own_code_observer = {
	.on_record = on_record, .on_span = on_span, .on_syscall = on_syscall, .on_lock_wait = on_lock_wait
};
