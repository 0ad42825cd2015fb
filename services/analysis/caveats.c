#include "analysis/caveats.h"

#include <inttypes.h>

#include "base/units.h"
#include "timeline/own_line.h"

#define CUT_SHORT "%.0f%% of the stacks are cut short. "
#define TABLES_CURE "Build with -fasynchronous-unwind-tables (on 32-bit ARM, -funwind-tables)"

enum {
	// A flaw in fewer of the samples than one in so many is not worth a note.
	NOTABLE_ONE_IN = 50,
	LATE_EVENTS_NAMED = 4,
};

int kes_require_switches(const struct kes_timeline *timeline, struct kes_error *err)
{
	return kes_timeline_has_switches(timeline)
		       ? 0
		       : kes_fail(err, -ENODATA,
				  "it has no unfiltered sched_switch events, so it does not tell when a task "
				  "ran. To get them: kestrace record TARGET --off-cpu");
}

int kes_fail_no_such_task(const char *when, struct kes_error *err)
{
	return kes_fail(
		err, -ESRCH,
		"no task of that name or pid ran or waited%s; `kestrace summary FILE --top 100` lists "
		"those that did, whose names the kernel cuts to 15 bytes",
		when);
}

/* Names what a session added to its boot's events. */
static void note_late_events(const struct kes_timeline *timeline, struct kes_notes *notes)
{
	const struct kes_facts *facts = kes_timeline_facts(timeline);
	const struct kes_kinds *kinds = kes_capture_kinds(kes_reader_capture(kes_timeline_reader(timeline)));
	KES_AUTO(buf) struct kes_buf names = { 0 };
	size_t count = 0;
	for (size_t i = 0; kes_facts_have_boot(facts) && i < kinds->all.count; i++) {
		const struct kes_kind *kind = kinds->all.at[i];
		if ((kind->format ? !kind->since_boot && !kind->fetched_for
				  : kind->counts_as == KES_COUNTS_AS_SAMPLE) &&
		    count++ < LATE_EVENTS_NAMED)
			kes_buf_printf(&names, "%s%s/%s", names.size ? ", " : "", kind->group, kind->name);
	}
	if (count > LATE_EVENTS_NAMED)
		kes_buf_printf(&names, " and %zu more", count - LATE_EVENTS_NAMED);
	if (count)
		kes_notes_add(notes, "the recording added %s at %.6f; of those, nothing is known before then",
			      kes_buf_text(&names),
			      (double)kes_facts_record_time(facts, kes_facts_takeover_ns(facts)) / 1e9);
}

void kes_caveats_of_schedule(const struct kes_timeline *timeline, struct kes_notes *notes)
{
	const struct kes_schedule_totals *schedule = kes_schedule_totals(kes_timeline_schedule(timeline));
	const struct kes_coverage *coverage = kes_timeline_coverage(timeline);
	const bool runs = schedule->has_switches;
	note_late_events(timeline, notes);
	if (coverage->filters_switches)
		kes_notes_add(notes, "sched_switch was recorded with a filter, so who ran when is not known");
	if (runs && coverage->chooses_tasks)
		kes_notes_add(notes,
			      "only chosen tasks were recorded, so the CPUs' load is not known, nor who ran "
			      "instead of one");
	else if (!runs && kes_timeline_has_samples(timeline) && coverage->samples_choose_tasks)
		kes_notes_add(notes, "only chosen tasks were sampled, so the CPUs' load is not known");
	if (coverage->lacks_cpus && (runs || kes_timeline_findings(timeline)->left_out))
		kes_notes_add(notes,
			      "only %s%s were recorded, so a wait or a sleep is left out if the task may "
			      "have run on another meanwhile",
			      coverage->config ? "CPUs " : "some CPUs",
			      coverage->config ? coverage->config->cpus : "");
	const struct kes_breaks *breaks = kes_reader_breaks(coverage->reader);
	if (breaks->count &&
	    (breaks->last.cause == KES_BREAK_CLOCK_STEP || kes_timeline_findings(timeline)->untimed))
		kes_notes_add(notes,
			      "the clock %s stepped, so nothing is timed across that; %" PRIu64
			      " records that lie in repeated time are only counted",
			      kes_timeline_findings(timeline)->untimed ? "was" : "may have been",
			      kes_timeline_findings(timeline)->untimed);
	if (runs && (!schedule->has_wakes || coverage->filters_wakes))
		kes_notes_add(notes,
			      "%s, so a wait for a CPU can count as part of a sleep; `record -e sched` has "
			      "them all",
			      coverage->has_late_wakes  ? "the boot has no wake-ups"
			      : coverage->filters_wakes ? "wake-ups were recorded with a filter"
							: "there are no wake-ups");
	if (runs && schedule->state_fault && schedule->state_fault != KES_STATES_UNDECIDED)
		kes_notes_add(notes,
			      "this kernel records task states wrongly. They are corrected here, but "
			      "`report` prints "
			      "them as the kernel does%s",
			      schedule->state_fault == KES_STATES_SHIFTED
				      ? ". A preempted kworker counts as asleep"
				      : "");
	if (schedule->mismatches && !coverage->lacks_task_list)
		kes_notes_add(notes,
			      "%" PRIu64
			      " switches do not follow on from the one before, though no loss is marked; the "
			      "time before each is left out",
			      schedule->mismatches);
}

/* @source names the config's message that has the stacks' size. */
static void note_cut_short(struct kes_notes *notes, double percent, const struct kes_stack_counts *counts,
			   bool counts_skipped, const char *source)
{
	const uint64_t without_table = counts->ends[KESTRACE__STACK_END__NO_TABLE],
		       deep = counts->ends[KESTRACE__STACK_END__TOO_DEEP],
		       skipped = counts_skipped ? counts->ends[KESTRACE__STACK_END__SKIPPED] : 0;
	if (without_table >= KES_MAX(deep, skipped))
		kes_notes_add(notes, CUT_SHORT TABLES_CURE ", or give the debug files with --debug-dir",
			      percent);
	else if (deep >= skipped)
		kes_notes_add(notes, CUT_SHORT "They are deep: raise %s { stack_size_kb }", percent, source);
	else
		kes_notes_add(notes,
			      CUT_SHORT
			      "Unwinding could not keep up: sample less often, or with --agent-priority 1",
			      percent);
}

static void note_guessed(struct kes_notes *notes, double percent)
{
	kes_notes_add(notes,
		      "%.0f%% of the stacks are guessed, as from frame pointers, and may lack "
		      "functions. " TABLES_CURE,
		      percent);
}

/* Names the program that most often stands in the place of a line, for want of its debug file. */
static void note_unnamed(const struct kes_timeline *timeline, struct kes_notes *notes)
{
	const struct kes_stack_tree *tree = kes_timeline_stacks(timeline);
	const struct kes_timeline_findings *findings = kes_timeline_findings(timeline);
	KES_AUTO(free) uint64_t *by_mapping = calloc(tree->mappings.count, sizeof(*by_mapping));
	uint64_t all = 0, most = 0;
	uint32_t example = 0;
	for (uint32_t stack = 1; by_mapping && stack < findings->user_stack_uses.count; stack++) {
		const uint64_t uses = findings->user_stack_uses.at[stack];
		const struct kes_own_line own = kes_own_line_of(tree, uses ? stack : 0);
		const struct kes_stack_function *function = kes_stack_function_at(tree, own.node);
		if (function->origin != KES_ORIGIN_USER || !function->is_unnamed || own.is_library)
			continue;
		uint64_t *count = &by_mapping[tree->locations.at[tree->nodes.at[own.node].location].mapping];
		all += uses;
		if ((*count += uses) > most) {
			most = *count;
			example = own.node;
		}
	}
	struct kes_place place;
	if (all * NOTABLE_ONE_IN > findings->user_stacks.all &&
	    kes_stack_location_place(kes_reader_capture(kes_timeline_reader(timeline)), tree, example,
				     &place))
		kes_notes_add(notes,
			      "%.0f%% of the stacks are in programs that have no names, most often %s. Give "
			      "its debug file with --debug-dir. (%s)",
			      100 * (double)all / (double)findings->user_stacks.all,
			      kes_stack_function_at(tree, example)->module, kes_str_of(place.reason).at);
}

static void note_size(struct kes_notes *notes, const char *start, uint64_t bytes, const char *rest)
{
	KES_AUTO(buf) struct kes_buf size = { 0 };
	kes_add_size(&size, bytes);
	if (bytes)
		kes_notes_add(notes, "%s%s %s", start, kes_buf_text(&size), rest);
}

void kes_caveats_of_heaps(const struct kes_timeline *timeline, struct kes_notes *notes)
{
	const struct kes_heap_findings *heaps = &kes_timeline_findings(timeline)->heaps;
	const Kestrace__HeapConfig *config = kes_facts_heap_config(kes_timeline_facts(timeline));
	if (heaps->count && !heaps->sites)
		kes_notes_add(notes, config && config->interval_bytes == 1
					     ? "nothing was allocated"
					     : "no allocation was sampled; --heap=1 takes every one");
	if (heaps->joined_late)
		kes_notes_add(notes,
			      "%s running already, or forked, so only the blocks that were allocated since "
			      "the recording or the fork are counted",
			      heaps->count == 1                    ? "the process was"
			      : heaps->joined_late == heaps->count ? "the processes were"
								   : "some processes were");
	// Each of the processes that share a buffer is charged with all of its losses.
	const char *bound = heaps->count > 1 ? "up to " : "";
	if (heaps->lost_calls)
		kes_notes_add(
			notes,
			"%s%" PRIu64
			" calls of the allocator were lost, so a block may be missing, or count as "
			"live though it was freed. Raise heap { buffer_size_kb }, or --agent-priority 1",
			bound, heaps->lost_calls);
	note_size(notes, bound, heaps->lost_bytes,
		  "of allocations have no sample, and are in no stack's figures");
	note_size(
		notes, "", heaps->remainder_bytes,
		"are live at stacks whose figures are not in the capture, and count as " KES_NOT_IN_CAPTURE);
	note_size(
		notes, "", heaps->excess_bytes,
		"of what is shown as live had been freed, but the capture lacks the records that say where");
	if (kes_timeline_totals(timeline)->first_touches)
		kes_notes_add(
			notes,
			"some processes' allocations could not be had, so their page faults were taken. "
			"Those show where memory was first touched, whether or not it was freed later. For "
			"what is still "
			"live, use the hook, or on a 64-bit board --heap=1");
}

void kes_caveats_of_user_stacks(const struct kes_timeline *timeline, struct kes_notes *notes)
{
	const struct kes_stack_counts *counts = &kes_timeline_findings(timeline)->user_stacks;
	const bool are_of_events = kes_timeline_facts(timeline)->has_user_stacks;
	const Kestrace__SessionBegin *session = kes_timeline_facts(timeline)->session;
	const char *source = are_of_events ? "ftrace"
			     : kes_facts_heap_config(kes_timeline_facts(timeline)) && !session->config->faults
				     ? "heap"
				     : "faults";
	const uint64_t cut =
		counts->ends[KESTRACE__STACK_END__NO_TABLE] + counts->ends[KESTRACE__STACK_END__TOO_DEEP];
	if (counts->ends[KESTRACE__STACK_END__SKIPPED])
		kes_notes_add(
			notes,
			"%" PRIu64 " of %" PRIu64
			" user stacks were not taken in time. Their events still count, as " KES_NOT_TAKEN
			". Raise %s { %s }, or --agent-priority 1",
			counts->ends[KESTRACE__STACK_END__SKIPPED], counts->all, source,
			are_of_events ? "stack_buffer_size_kb" : "buffer_size_kb");
	if (cut * NOTABLE_ONE_IN > counts->all)
		note_cut_short(notes, 100 * (double)cut / (double)counts->all, counts, false, source);
	if (counts->guessed * NOTABLE_ONE_IN > counts->all)
		note_guessed(notes, 100 * (double)counts->guessed / (double)counts->all);
	note_unnamed(timeline, notes);
}

void kes_caveats_of_samples(const struct kes_timeline *timeline, const struct kes_profile *profile,
			    struct kes_notes *notes)
{
	const struct kes_stack_tree *tree = kes_timeline_stacks(timeline);
	const uint64_t all = kes_profile_total(profile, KES_WEIGHT_SAMPLES);
	uint64_t cut = 0, guessed = 0, unnamed = 0;
	for (uint32_t stack = 1; all && stack < tree->nodes.count; stack++) {
		const uint64_t samples = kes_profile_weight(profile, KES_WEIGHT_SAMPLES, stack);
		if (!samples)
			continue;
		const struct kes_stack_function *function = kes_stack_function_at(tree, stack);
		cut += kes_stack_find(tree, stack, KES_ORIGIN_MISSING) ? samples : 0;
		guessed += kes_stack_find(tree, stack, KES_ORIGIN_GUESSED) ? samples : 0;
		if (function->is_unnamed && function->origin == KES_ORIGIN_USER &&
		    !kes_stack_is_agent(tree, kes_stack_find(tree, stack, KES_ORIGIN_TASK)))
			unnamed += samples;
	}
	const double percent = all ? 100 / (double)all : 0;
	const struct kes_stack_counts *counts = &kes_timeline_findings(timeline)->samples;
	if (cut * NOTABLE_ONE_IN > all)
		note_cut_short(notes, (double)cut * percent, counts, true, "cpu");
	if (guessed * NOTABLE_ONE_IN > all)
		note_guessed(notes, (double)guessed * percent);
	if (counts->repeated)
		kes_notes_add(notes,
			      "the device or the link could not keep up, so stacks were thinned: %" PRIu64
			      " samples count for the stack of their thread's sample before them",
			      counts->repeated);
	if (unnamed * NOTABLE_ONE_IN > all)
		kes_notes_add(notes,
			      "%.0f%% of the samples are in code that has no names; give its files with "
			      "--sysroot or "
			      "--debug-dir%s%s",
			      (double)unnamed * percent, tree->unnamed_reason ? ". The first: " : "",
			      kes_str_of(tree->unnamed_reason).at);
}
