#include "heap/first_touches.h"

#include "base/clock.h"
#include "base/scope.h"
#include "heap/access.h"
#include "heap/hook_file.h"

enum {
	// Starting reads all of /proc, so they run on this long after they were last needed.
	LINGER_MS = 1000
};

struct kes_touch_sampler {
	struct kes_page_faults faults;  // first, so that it leads to the rest
	const struct kes_followed *followed;
};

struct kes_page_faults *kes_first_touches_faults(const struct kes_first_touches *touches)
{
	return touches->sampler ? &touches->sampler->faults : NULL;
}

/* The loader's faults say nothing of the program, and until it has finished, the hook may yet come. */
static void choose(struct kes_page_faults *faults, const struct kes_sample_extras *extras,
		   struct kes_perf_sample *sample, bool *is_kept)
{
	const struct kes_touch_sampler *sampler = (struct kes_touch_sampler *)faults;
	struct kes_followed_process *process = kes_followed_find(sampler->followed, extras->process);
	const struct kes_tracked_process *tracked =
		kes_processes_find(&faults->tracker.processes, extras->process);
	*is_kept = false;
	if (!process || !tracked || process->heap || sample->time_ns < process->since_ns)
		return;
	if (!process->is_loaded && sample->mode == KESTRACE__CPU_MODE__USER) {
		const struct kes_code_mapping *code =
			kes_code_mappings_find(&tracked->mappings, extras->address);
		process->is_loaded = code && !kes_mapping_is_loader(code);
	}
	sample->flags |= KESTRACE__SAMPLE_FLAG__FIRST_TOUCH;
	*is_kept = process->access == KES_ACCESS_NONE ||
		   (process->is_loaded && !kes_mappings_have_hook(&tracked->mappings));
}

static int start(struct kes_first_touches *touches, struct kes_error *err)
{
	struct kes_touch_sampler *sampler = touches->sampler = calloc(1, sizeof(*sampler));
	if (!sampler)
		return kes_fail_memory(err);
	struct kes_tracker *tracker = &sampler->faults.tracker;
	sampler->followed = touches->followed;
	touches->setup.choose = choose;
	touches->setup.tracking.owner = KES_TRACKER_OF_FIRST_TOUCHES;
	if (kes_page_faults_open(&sampler->faults, &touches->setup, err) < 0) {
		kes_emit_warning(touches->followed->tracker->host, "first touches cannot be taken: %s",
				 err->text);
		kes_first_touches_free(touches);
		touches->has_failed = true;
		return 0;
	}
	if (touches->spaces) {
		tracker->processes.spaces = tracker->spaces_before_generation = touches->spaces;
		tracker->processes.first_file_id = touches->first_file_id;
		tracker->processes.label = touches->label;
	} else if (tracker->sampler.omits_stacks) {
		kes_tracker_warn_of_limits(tracker, "first touches");
	}
	return kes_tracker_start(tracker, err);
}

int kes_first_touches_stop(struct kes_first_touches *touches, struct kes_error *err)
{
	if (!touches->sampler)
		return 0;
	const struct kes_tracker *tracker = &touches->sampler->faults.tracker;
	KES_TRY(kes_page_faults_stop(&touches->sampler->faults, err));
	kes_tracker_end_watches(tracker);
	touches->spaces = tracker->processes.spaces;
	touches->first_file_id =
		tracker->processes.first_file_id + (uint32_t)tracker->processes.files.all.count;
	touches->label = tracker->processes.label;
	kes_first_touches_free(touches);
	return 0;
}

int kes_first_touches_update(struct kes_first_touches *touches, bool is_expected, struct kes_error *err)
{
	const struct kes_followed *followed = touches->followed;
	bool is_needed = is_expected;
	for (size_t i = 0; !is_needed && i < followed->all.count; i++)
		is_needed = kes_access_may_be_none(followed, &followed->all.at[i]);
	if (!is_needed)
		return kes_now_ms() >= touches->needed_ms + LINGER_MS ? kes_first_touches_stop(touches, err)
								      : 0;
	touches->needed_ms = kes_now_ms();
	return touches->sampler || touches->has_failed ? 0 : start(touches, err);
}

void kes_first_touches_free(struct kes_first_touches *touches)
{
	if (touches->sampler)
		kes_tracker_free(&touches->sampler->faults.tracker);
	free(KES_TAKE(touches->sampler));
}
