#include "render/export/perfetto/perfetto.h"

#include "analysis/caveats.h"
#include "render/export/perfetto/ftrace.h"
#include "render/export/perfetto/heap.h"
#include "render/export/perfetto/own_code.h"
#include "render/export/perfetto/paths.h"
#include "render/export/perfetto/samples.h"
#include "render/export/perfetto/threads.h"
#include "render/export/perfetto/tracks.h"

static bool has_todays_states(struct kes_str release)
{
	uint64_t major = 0, minor = 0;
	return kes_str_to_u64(kes_str_cut(&release, '.'), 10, &major) &&
	       kes_str_to_u64(kes_str_cut(&release, '.'), 10, &minor) &&
	       (major > 4 || (major == 4 && minor >= 19));
}

/* Perfetto reads a task's state by the release, and ours are always written as 4.19 and later have them. */
static void add_system(struct kes_perfetto *writer, const Kestrace__Device *device)
{
	const struct kes_str release = kes_str_of(device ? device->kernel_release : NULL);
	const struct kes_perfetto_marks marks = kes_perfetto_begin_message(writer, 0, PACKET_SYSTEM);
	struct kes_buf *out = writer->out;
	const size_t utsname = kes_proto_begin(out, SYSTEM_UTSNAME);
	kes_proto_text(out, UTSNAME_SYSTEM, "Linux");
	kes_proto_text(out, UTSNAME_VERSION,
		       device ? device->kernel_version : kes_timeline_facts(writer->timeline)->uname);
	kes_proto_text(out, UTSNAME_MACHINE, device ? device->machine : NULL);
	const size_t text = kes_proto_begin(out, UTSNAME_RELEASE);
	if (has_todays_states(release))
		kes_buf_add_str(out, release);
	else
		kes_buf_printf(out, "4.19 by its task states; really %s",
			       release.size ? release.at : "not known");
	kes_proto_end(out, text);
	kes_proto_end(out, utsname);
	if (writer->machine.number)
		kes_proto_bytes(out, SYSTEM_MACHINE_NAME, writer->machine.name);
	kes_perfetto_end(marks);
}

static void add_heading(struct kes_perfetto *writer)
{
	const struct kes_facts *facts = kes_timeline_facts(writer->timeline);
	const size_t first = kes_perfetto_begin(writer, 0);
	kes_proto_number(writer->out, PACKET_FLAGS, FLAG_STATE_CLEARED);
	kes_perfetto_add_sample_defaults(writer);
	kes_proto_end(writer->out, first);
	add_system(writer, kes_facts_device(facts));
	const Kestrace__SessionBegin__Clocks *clocks = facts->session ? facts->session->clocks : NULL;
	const uint64_t start = clocks ? kes_facts_record_time(facts, clocks->session_ns) : 0;
	if (writer->machine.number)
		kes_perfetto_share_clock(writer, start);
	else if (clocks)
		kes_perfetto_relate_clock(writer, start, CLOCK_ID_REALTIME, clocks->realtime_ns);
}

static void add_event(struct kes_perfetto *writer)
{
	const struct kes_record *record = writer->record;
	// A dead task's last events can follow its last switch, so only a switch shows that its pid is in use
	// again.
	size_t index;
	struct kes_perfetto_thread *thread =
		kes_timeline_has_switches(writer->timeline) &&
				kes_map_get(&writer->thread_index, record->pid, &index)
			? &writer->threads.at[index]
			: kes_perfetto_thread(writer, record->pid, record->time);
	if (thread)
		thread->last_cpu = record->cpu;
	kes_perfetto_add_kernel_event(writer);
}

static void on_record(void *context, const struct kes_timeline_record *taken)
{
	struct kes_perfetto *writer = context;
	const struct kes_record *record = writer->record = taken->record;
	writer->known = taken->known;
	writer->marker = taken->marker;
	writer->stack = taken->stack;
	if (record->type == KES_RECORD_EVENT) {
		add_event(writer);
	} else if (record->type == KES_RECORD_SAMPLE) {
		kes_perfetto_thread(writer, record->pid, record->time);
		kes_perfetto_add_sample(writer, taken->stack);
	} else if (record->type == KES_RECORD_FAULT) {
		kes_perfetto_thread(writer, record->pid, record->time);
	} else if (kes_record_is_track_item(record)) {
		kes_perfetto_add_track_item(writer);
	} else if (kes_record_is_of_log(record)) {
		kes_perfetto_add_log_line(writer);
	} else if (kes_record_is_gap(record)) {
		kes_perfetto_add_gap(writer, taken->gap_from);
	}
	writer->is_written = false;
}

static void on_unknown(void *context, const struct kes_unknown *span)
{
	kes_perfetto_add_unknown(context, span);
}

int kes_export_perfetto(struct kes_export *job, struct kes_error *err)
{
	KES_TRY(kes_export_check_times(job->capture, err));
	const bool has_paths = kes_perfetto_paths_are_possible(job->capture);
	KES_TRY(kes_export_open_timeline(
		job,
		(struct kes_timeline_options){ .wants_stacks =
						       kes_capture_facts(job->capture)->has_user_stacks,
					       .wants_wakers = has_paths },
		err));
	KES_AUTO(perfetto_paths) struct kes_perfetto_paths paths = { 0 };
	if (has_paths)
		KES_TRY(kes_perfetto_paths_observe(&paths, job, err));
	KES_AUTO(perfetto)
	struct kes_perfetto writer = { .timeline = job->timeline,
				       .out = &job->output->text,
				       .machine = job->machine };
	struct kes_observer observer = kes_perfetto_ftrace_observer;
	observer.on_record = on_record;
	observer.on_unknown = on_unknown;
	KES_TRY(kes_timeline_observe(job->timeline, &observer, &writer, err));
	KES_TRY(kes_timeline_observe(job->timeline, &kes_perfetto_own_code_observer, &writer, err));
	KES_TRY(kes_timeline_observe(job->timeline, &kes_perfetto_heap_observer, &writer, err));
	if (!KES_VEC_PUSH(&writer.cpus, (struct kes_perfetto_cpu){ 0 }))
		return kes_fail_memory(err);
	add_heading(&writer);
	int result;
	while ((result = kes_timeline_step(job->timeline, err)) > 0)
		KES_TRY(kes_output_spill(job->output, err));
	KES_TRY(result);
	// A board on which nothing happened still belongs among the others.
	if (!kes_timeline_findings(job->timeline)->records && !job->machine.number)
		return kes_fail(err, -ENODATA,
				"it has no events. To get some: kestrace record TARGET -e sched");
	KES_TRY(kes_perfetto_paths_write(&paths, &writer, job, err));
	kes_perfetto_add_trigger(&writer);
	kes_perfetto_add_machine(&writer);
	kes_perfetto_name_threads(&writer);
	kes_perfetto_finish_cpus(&writer);
	KES_TRY(kes_profile_check(job->profile, err));
	kes_caveats_of_schedule(job->timeline, &job->notes);
	kes_caveats_of_samples(job->timeline, job->profile, &job->notes);
	kes_caveats_of_heaps(job->timeline, &job->notes);
	kes_caveats_of_user_stacks(job->timeline, &job->notes);
	return writer.failed || writer.text.failed ? kes_fail_memory(err)
						   : kes_output_flush(job->output, err);
}
