#include "sampling/page_faults.h"

#include <sys/ioctl.h>

#include "base/clock.h"
#include "base/scope.h"

enum {
	// More samples than the first in a window lengthen the period, and fewer than the second shorten it.
	WINDOW_MS = 250,
	WINDOW_SAMPLES_MAX = 1000,
	WINDOW_SAMPLES_MIN = 250,
};

/* In the order in which they are added. A major fault waits for a disk, so each is always sampled. */
enum event {
	MINOR,
	MAJOR,
};

/* They are prime, so that no pattern of faults keeps step with them. */
static const uint16_t periods[] = { 1, 3, 7, 17, 37, 79, 163, 331, 673, 1361, 2729, 5471 };

static int send_gap(struct kes_tracker *tracker, uint32_t cpu, uint64_t time_ns, uint64_t faults,
		    struct kes_error *err)
{
	return faults && !((struct kes_page_faults *)tracker)->omits_gaps
		       ? kes_sample_batch_send_gap(&tracker->batch, KESTRACE__PACKET__KIND_FAULT_GAP, cpu,
						   time_ns, faults, err)
		       : 0;
}

static int on_sample(struct kes_tracker *tracker, const struct kes_sample_extras *extras,
		     struct kes_perf_sample *sample, bool *is_kept, struct kes_error *err)
{
	struct kes_page_faults *faults = (struct kes_page_faults *)tracker;
	struct kes_open_event *event = tracker->sampler.opened.at;
	const struct kes_open_event *end = event + tracker->sampler.opened.count;
	while (event < end && event->id != extras->id)
		event++;
	if (event == end || extras->count <= event->reported) {
		*is_kept = false;
		return 0;
	}
	const uint64_t count = extras->count - event->reported;
	const uint64_t most = kes_cpu_list_has(&faults->lossy[event->added], sample->cpu)
				      ? tracker->sampler.added.at[event->added].period
				      : UINT32_MAX;
	event->reported = extras->count;
	kes_cpu_list_remove(&faults->lossy[event->added], sample->cpu);
	faults->window_samples += event->added == MINOR;
	*is_kept &= !kes_sample_filter_is_agent(&tracker->filter, sample->pid);
	sample->value = (uint32_t)KES_MIN(count, most);
	sample->flags |= event->added == MAJOR ? KESTRACE__SAMPLE_FLAG__MAJOR_FAULT : 0;
	if (faults->choose)
		faults->choose(faults, extras, sample, is_kept);
	const bool follows_others = faults->omits_gaps;
	faults->omits_gaps = faults->choose && !*is_kept;
	if (follows_others || faults->omits_gaps)
		return 0;
	return send_gap(tracker, sample->cpu, sample->time_ns, count - sample->value, err);
}

static int on_gap(struct kes_tracker *tracker, uint32_t cpu, uint64_t time_ns __attribute__((unused)),
		  uint64_t lost __attribute__((unused)), struct kes_error *err __attribute__((unused)))
{
	struct kes_page_faults *faults = (struct kes_page_faults *)tracker;
	for (size_t i = 0; i < KES_COUNT(faults->lossy); i++)
		kes_cpu_list_put(&faults->lossy[i], cpu);
	return 0;
}

static void adjust_period(struct kes_page_faults *faults)
{
	struct kes_tracker *tracker = &faults->tracker;
	struct kes_sampler *sampler = &tracker->sampler;
	const bool is_over = kes_now_ms() >= faults->window_ms + WINDOW_MS;
	const bool is_behind = tracker->fell_behind || faults->window_samples > WINDOW_SAMPLES_MAX ||
			       (is_over && tracker->is_held_back && faults->window_samples);
	if (!is_behind && !is_over)
		return;
	const size_t level =
		is_behind ? KES_MIN(faults->level + 1, KES_COUNT(periods) - 1)
		: faults->window_samples < WINDOW_SAMPLES_MIN && !tracker->is_held_back
			? faults->level - KES_MIN(faults->level, (size_t)(faults->window_samples ? 1 : 3))
			: faults->level;
	tracker->fell_behind = false;
	faults->window_ms = kes_now_ms();
	faults->window_samples = 0;
	sampler->added.at[MINOR].period = periods[level];
	for (size_t i = 0; level != faults->level && i < sampler->opened.count; i++)
		if (sampler->opened.at[i].added == MINOR)
			ioctl(sampler->opened.at[i].fd, PERF_EVENT_IOC_PERIOD,
			      &sampler->added.at[MINOR].period);
	faults->level = level;
}

int kes_page_faults_on_filling(void *context, struct kes_error *err)
{
	KES_TRY(kes_tracker_on_filling(context, err));
	adjust_period(context);
	return 0;
}

int kes_page_faults_open(struct kes_page_faults *faults, const struct kes_page_faults_setup *setup,
			 struct kes_error *err)
{
	struct kes_sampler *sampler = &faults->tracker.sampler;
	struct kes_tracker_setup tracking = setup->tracking;
	faults->calls = (struct kes_tracker_calls){ .on_sample = on_sample,
						    .on_gap = on_gap,
						    .on_filling = setup->on_filling,
						    .on_cpu_change = setup->on_cpu_change };
	faults->choose = setup->choose;
	faults->omits_gaps = setup->choose != NULL;
	tracking.calls = &faults->calls;
	tracking.packet = KESTRACE__PACKET__KIND_PAGE_FAULTS;
	KES_TRY(kes_tracker_init(&faults->tracker, &tracking, err));
	KES_TRY(kes_sampler_configure(sampler, setup->sizes, err));
	sampler->attributes.clockid = tracking.source->clock_id;
	sampler->attributes.sample_type |=
		PERF_SAMPLE_READ | PERF_SAMPLE_CALLCHAIN | (setup->choose ? PERF_SAMPLE_IP : 0);
	sampler->attributes.read_format = PERF_FORMAT_ID;
	KES_TRY(kes_sampler_open(sampler, err));
	static const uint64_t configs[] = {
		[MINOR] = PERF_COUNT_SW_PAGE_FAULTS_MIN, [MAJOR] = PERF_COUNT_SW_PAGE_FAULTS_MAJ
	};
	for (size_t i = 0; i < KES_COUNT(configs); i++) {
		const int result = kes_sampler_add_event(
			sampler, (struct kes_added_event){ PERF_TYPE_SOFTWARE, configs[i], 1, NULL, 0 });
		if (result < 0)
			return kes_fail(err, result, "open a perf event for page faults: %s",
					strerror(-result));
	}
	kes_tracker_raise_priority();
	return 0;
}

int kes_page_faults_flush(void *context, struct kes_error *err)
{
	KES_TRY(kes_tracker_flush(context, err));
	adjust_period(context);
	return 0;
}

/* What is left of a period is any task's, so it is not reported where only some tasks are recorded. */
int kes_page_faults_stop(void *context, struct kes_error *err)
{
	struct kes_page_faults *faults = context;
	struct kes_tracker *tracker = &faults->tracker;
	const struct kes_sampler *sampler = &tracker->sampler;
	KES_TRY(kes_tracker_stop(tracker, err));
	for (size_t i = 0; i < sampler->opened.count; i++) {
		const struct kes_open_event *event = &sampler->opened.at[i];
		uint64_t count_and_id[2];
		if (read(event->fd, count_and_id, sizeof(count_and_id)) != sizeof(count_and_id))
			continue;
		const uint64_t left = count_and_id[0] - event->reported;
		if (!(kes_sample_filter_chooses(&tracker->filter) || faults->choose) ||
		    left > sampler->added.at[event->added].period)
			KES_TRY(send_gap(tracker, event->cpu, tracker->read_until_ns, left, err));
	}
	return 0;
}
