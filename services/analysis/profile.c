#include "analysis/profile.h"

#include "analysis/heap/heap_rows.h"
#include "capture/text/folded.h"

struct kes_profile {
	const struct kes_timeline *timeline;
	struct kes_stacks *folded;  // in place of the timeline's
	KES_VEC(uint64_t) by_stack[KES_WEIGHT_COUNT];
	uint64_t totals[KES_WEIGHT_COUNT];
	bool failed;
};

static void add(struct kes_profile *profile, enum kes_weight weight, uint32_t stack, uint64_t amount)
{
	uint64_t *own = KES_VEC_AT_GROWN(&profile->by_stack[weight], stack);
	profile->failed |= !own;
	if (own)
		*own += amount;
	profile->totals[weight] += amount;
}

uint64_t kes_wanted_faults(const struct kes_timeline *timeline, const struct kes_timeline_record *taken)
{
	const struct kes_record *record = taken->record;
	// Faults that have no sample may be any task's.
	if (record->type == KES_RECORD_FAULT_GAP)
		return kes_timeline_wants_cpu(timeline, record->cpu) ? record->gap.lost : 0;
	return record->type == KES_RECORD_FAULT &&
			       kes_timeline_wants(timeline, record->cpu, record->pid, record->time)
		       ? record->sample.value
		       : 0;
}

static void on_record(void *context, const struct kes_timeline_record *taken)
{
	struct kes_profile *profile = context;
	const struct kes_record *record = taken->record;
	if (!taken->stack)
		return;
	if (record->type == KES_RECORD_FAULT || record->type == KES_RECORD_FAULT_GAP)
		add(profile, KES_WEIGHT_FAULTS, taken->stack, kes_wanted_faults(profile->timeline, taken));
	else if (kes_timeline_wants(profile->timeline, record->cpu, record->pid, record->time))
		add(profile, record->type == KES_RECORD_SAMPLE ? KES_WEIGHT_SAMPLES : KES_WEIGHT_STACKS,
		    taken->stack, 1);
}

static void on_span(void *context, const struct kes_span *span)
{
	struct kes_profile *profile = context;
	if (!kes_span_is_wait(span) || !span->stack ||
	    !kes_timeline_wants(profile->timeline, span->cpu, span->pid, span->since))
		return;
	add(profile, KES_WEIGHT_OFF_CPU, span->stack, span->to - span->from);
	if (span->waker && span->waker->waking_stack)
		add(profile, KES_WEIGHT_WAKERS, span->waker->waking_stack, span->to - span->from);
}

static void on_syscall(void *context, const struct kes_timed_syscall *timed)
{
	struct kes_profile *profile = context;
	if (timed->stack &&
	    kes_timeline_wants(profile->timeline, timed->call->cpu, timed->call->pid, timed->from))
		add(profile, KES_WEIGHT_IO, timed->stack, kes_syscall_busy_ns(timed));
}

static void on_lock_wait(void *context, const struct kes_lock_wait *wait)
{
	add(context, KES_WEIGHT_LOCKS, wait->stack, wait->span->to - wait->span->from);
}

static void on_lock_charge(void *context, const struct kes_lock_charge *charge)
{
	add(context, KES_WEIGHT_HOLDERS, charge->stack, charge->ns);
}

static void on_close(void *context, const struct kes_slice *slice)
{
	struct kes_profile *profile = context;
	if (slice->is_whole && slice->stack &&
	    kes_timeline_wants(profile->timeline, slice->cpu, slice->pid, slice->to))
		add(profile, KES_WEIGHT_GRAPH, slice->stack,
		    slice->duration_ns - KES_MIN(slice->inner_ns, slice->duration_ns));
}

/* The slowest growth still has some weight. */
static uint64_t weight_of_growth(double bytes_per_second)
{
	return bytes_per_second > 0 ? (uint64_t)KES_MIN(KES_MAX(bytes_per_second + 0.5, 1.0), 1e18) : 0;
}

static void on_heap(void *context, const struct kes_heap_usage *heap)
{
	struct kes_profile *profile = context;
	KES_AUTO(heap_rows) struct kes_heap_rows rows = { 0 };
	if (!kes_timeline_wants_task(profile->timeline, heap->task.pid, heap->task.time))
		return;
	profile->failed |= !kes_heap_rows_of(kes_profile_stacks(profile), heap, &rows);
	for (size_t i = 0; i < rows.site_growths.count; i++) {
		const struct kes_site_usage *site = &heap->sites[i];
		add(profile, KES_WEIGHT_LIVE, site->stack, site->figures.live_bytes);
		add(profile, KES_WEIGHT_ALLOCATED, site->stack, site->figures.allocated_bytes);
		add(profile, KES_WEIGHT_PEAK, site->stack, site->figures.peak_bytes);
		add(profile, KES_WEIGHT_GROWTH, site->stack, weight_of_growth(rows.site_growths.at[i]));
		add(profile, KES_WEIGHT_BLOCKS, site->stack, site->figures.live_blocks);
		add(profile, KES_WEIGHT_ALLOCATIONS, site->stack, site->figures.allocations);
	}
}

int kes_profile_new(struct kes_timeline *timeline, struct kes_profile **out, struct kes_error *err)
{
	static const struct kes_observer observer = { .on_record = on_record,
						      .on_span = on_span,
						      .on_close = on_close,
						      .on_syscall = on_syscall,
						      .on_lock_wait = on_lock_wait,
						      .on_lock_charge = on_lock_charge,
						      .on_heap = on_heap };
	KES_AUTO(profile) struct kes_profile *profile = calloc(1, sizeof(*profile));
	if (!profile)
		return kes_fail_memory(err);
	profile->timeline = timeline;
	KES_TRY(kes_timeline_observe(timeline, &observer, profile, err));
	*out = KES_TAKE(profile);
	return 0;
}

/* perf's and BCC's scripts mark the kernel's frames. The first frame need not be a task, so it is not taken
 * for one. */
static uint32_t add_folded_stack(struct kes_stacks *stacks, struct kes_str frames, struct kes_buf *name)
{
	uint32_t stack = 0;
	while (frames.size) {
		const struct kes_str frame = kes_str_cut(&frames, ';');
		name->size = 0;
		kes_buf_add_str(name, frame);
		const enum kes_frame_origin origin =
			kes_str_ends(frame, "_[k]") ? KES_ORIGIN_KERNEL : KES_ORIGIN_USER;
		stack = kes_stacks_push(stacks, stack,
					kes_stacks_label_location(stacks, origin, kes_buf_text(name)));
	}
	return stack;
}

int kes_profile_read_folded(struct kes_capture *capture, enum kes_weight weight, struct kes_profile **out,
			    struct kes_error *err)
{
	KES_AUTO(profile) struct kes_profile *profile = calloc(1, sizeof(*profile));
	if (!profile || !(profile->folded = kes_stacks_new(NULL)))
		return kes_fail_memory(err);
	KES_AUTO(folded) struct kes_folded folded = { 0 };
	KES_AUTO(buf) struct kes_buf name = { 0 };
	KES_TRY(kes_folded_open(&folded, kes_capture_storage(capture).fd, err));
	struct kes_folded_line line;
	int result;
	while ((result = kes_folded_next(&folded, &line, err)) > 0)
		add(profile, weight, add_folded_stack(profile->folded, line.frames, &name), line.weight);
	KES_TRY(result);
	if (profile->failed || name.failed || kes_stacks_have_failed(profile->folded))
		return kes_fail_memory(err);
	if (!profile->totals[weight])
		return kes_fail(err, -ENODATA, "each of its folded stacks has the weight 0");
	if (folded.has_rounded)
		kes_capture_warn(capture,
				 "weights with a fraction were rounded; if they are small, scale them up");
	*out = KES_TAKE(profile);
	return 0;
}

void kes_profile_free(struct kes_profile *profile)
{
	if (profile->folded)
		kes_stacks_free(profile->folded);
	for (size_t i = 0; i < KES_WEIGHT_COUNT; i++)
		KES_VEC_FREE(&profile->by_stack[i]);
	free(profile);
}

int kes_profile_check(const struct kes_profile *profile, struct kes_error *err)
{
	return profile->failed ? kes_fail_memory(err) : 0;
}

const struct kes_stack_tree *kes_profile_stacks(const struct kes_profile *profile)
{
	return profile->folded ? kes_stacks_tree(profile->folded) : kes_timeline_stacks(profile->timeline);
}

uint64_t kes_profile_weight(const struct kes_profile *profile, enum kes_weight weight, uint32_t stack)
{
	return stack < profile->by_stack[weight].count ? profile->by_stack[weight].at[stack] : 0;
}

uint64_t kes_profile_total(const struct kes_profile *profile, enum kes_weight weight)
{
	return profile->totals[weight];
}

struct kes_function_weight *kes_profile_by_function(const struct kes_profile *profile, enum kes_weight weight)
{
	const struct kes_stack_tree *tree = kes_profile_stacks(profile);
	KES_AUTO(free) struct kes_function_weight *weights = calloc(tree->functions.count, sizeof(*weights));
	// For each function, the last stack that counted for it.
	KES_AUTO(free) uint32_t *counted = calloc(tree->functions.count, sizeof(*counted));
	if (!weights || !counted)
		return NULL;
	for (uint32_t stack = 1; stack < profile->by_stack[weight].count; stack++) {
		const uint64_t amount = profile->by_stack[weight].at[stack];
		for (uint32_t node = stack; amount && node; node = tree->nodes.at[node].parent) {
			const struct kes_stack_location *location =
				&tree->locations.at[tree->nodes.at[node].location];
			for (uint32_t i = 0; i < location->line_count; i++) {
				const uint32_t function = tree->lines.at[location->first_line + i].function;
				weights[function].self += node == stack && !i ? amount : 0;
				weights[function].total += counted[function] != stack ? amount : 0;
				counted[function] = stack;
			}
		}
	}
	return KES_TAKE(weights);
}

/*
 * `record --off-cpu` takes stacks at switches and wake-ups alone. Those are meant to be weighted by time, not
 * counted.
 */
static bool has_only_switch_stacks(const struct kes_profile *profile)
{
	const struct kes_stack_tree *tree = kes_profile_stacks(profile);
	for (uint32_t i = 1; i < tree->nodes.count; i++)
		if (kes_profile_weight(profile, KES_WEIGHT_STACKS, i) &&
		    kes_stack_function_at(tree, i)->origin == KES_ORIGIN_NOTE &&
		    strcmp(kes_stack_function_at(tree, i)->name, "sched_switch") != 0 &&
		    strcmp(kes_stack_function_at(tree, i)->name, "sched_waking") != 0)
			return false;
	return true;
}

enum kes_weight kes_usual_weight(const struct kes_profile *profile)
{
	enum kes_weight weight = KES_WEIGHT_SAMPLES;
	while (weight < KES_WEIGHT_COUNT && !kes_profile_total(profile, weight))
		weight++;
	return weight == KES_WEIGHT_STACKS && kes_profile_total(profile, KES_WEIGHT_OFF_CPU) &&
			       has_only_switch_stacks(profile)
		       ? KES_WEIGHT_OFF_CPU
		       : weight;
}
