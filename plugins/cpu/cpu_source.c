#include "cpu/cpu_source.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/scope.h"
#include "cpu/gaps.h"
#include "cpu/sample_event.h"
#include "cpu/sample_rate.h"
#include "sampling/exclusion.h"
#include "sampling/tracker.h"

enum {
	KEY_SAMPLING = 1,
	KEY_TASKS,
	KEY_PROCESSES,
	SILENT_PERIODS = 20,
	STACK_STEP_MAX = 64,
	CALM_MS = 1000,
	// Samples wait for so many flushes, and for so long, at most.
	SEND_FLUSHES_MAX = 5,
	SEND_INTERVAL_MS_MAX = 500,
};

struct source {
	struct kes_tracker tracker;  // first, so that it leads to the rest
	const Kestrace__CpuConfig *config;
	struct kes_exclusion exclusion;
	struct kes_sample_gaps gaps;
	uint64_t gaps_checked_ns, step_changed_ms;
	uint32_t flushes_per_send, flushes_since_send;
};

static int on_sample(struct kes_tracker *tracker,
		     const struct kes_sample_extras *extras __attribute__((unused)),
		     // NOLINTNEXTLINE(readability-non-const-parameter): other sources set it
		     struct kes_perf_sample *sample, bool *is_kept __attribute__((unused)),
		     struct kes_error *err)
{
	// This much lets a ring that is nearly full be emptied in time.
	if (tracker->fell_behind)
		tracker->stack_step = KES_MAX(tracker->stack_step, 4U);
	return kes_sample_gaps_note_sample(&((struct source *)tracker)->gaps, sample->cpu, sample->time_ns,
					   err);
}

static int on_gap(struct kes_tracker *tracker, uint32_t cpu, uint64_t time_ns, uint64_t lost,
		  struct kes_error *err)
{
	return kes_sample_gaps_send(&((struct source *)tracker)->gaps, cpu, time_ns, lost, err);
}

static int on_ring(struct kes_tracker *tracker, uint32_t cpu, uint64_t since_ns, struct kes_error *err)
{
	return kes_sample_gaps_expect(&((struct source *)tracker)->gaps, cpu, since_ns)
		       ? 0
		       : kes_fail_memory(err);
}

static const struct kes_tracker_calls calls = { .on_sample = on_sample,
						.on_gap = on_gap,
						.on_ring = on_ring,
						.on_filling = kes_tracker_on_filling,
						.on_cpu_change = kes_tracker_on_cpu_change };

/* Takes fewer stacks while the worker or the link cannot keep up, and more again once they can. */
static void adjust_stack_step(struct source *source)
{
	struct kes_tracker *tracker = &source->tracker;
	const bool is_behind = tracker->fell_behind || tracker->is_held_back;
	tracker->fell_behind = false;
	if (!is_behind && (tracker->stack_step <= 1 || kes_now_ms() < source->step_changed_ms + CALM_MS))
		return;
	tracker->stack_step =
		is_behind ? KES_MIN(2 * KES_MAX(tracker->stack_step, 1U), (uint32_t)STACK_STEP_MAX)
			  : tracker->stack_step / 4;
	source->step_changed_ms = kes_now_ms();
}

/* A pause waits for one more call, before which the kernel may report that the samples were lost instead. */
static int send_samples(struct source *source, struct kes_error *err)
{
	struct kes_tracker *tracker = &source->tracker;
	source->flushes_since_send = 0;
	KES_TRY(kes_tracker_flush(tracker, err));
	KES_TRY(kes_sample_gaps_send_pending(&source->gaps, source->gaps_checked_ns,
					     KES_MAX(tracker->read_until_ns, tracker->last_record_ns), err));
	source->gaps_checked_ns = tracker->read_until_ns;
	adjust_stack_step(source);
	tracker->host->watermark(tracker->host, kes_tracker_watermark(tracker));
	return 0;
}

/*
 * A frame costs the device as much as ten samples do, so most flushes only empty the rings. That cannot wait,
 * since a process's files and stack are best looked up while it lives.
 */
static int flush(void *context, struct kes_error *err)
{
	struct source *source = context;
	struct kes_tracker *tracker = &source->tracker;
	if (++source->flushes_since_send >= source->flushes_per_send || tracker->fell_behind ||
	    tracker->stack_step > 1 || tracker->doubt_from_ns)
		return send_samples(source, err);
	tracker->host->watermark(tracker->host, kes_tracker_watermark(tracker));
	return kes_tracker_read_committed(tracker, err);
}

static int prepare(const struct kes_setup *setup, void **context, struct kes_error *err)
{
	struct source *source = *context = calloc(1, sizeof(*source));
	if (!source)
		return kes_fail_memory(err);
	struct kes_tracker *tracker = &source->tracker;
	const Kestrace__CpuConfig *config = source->config = (const Kestrace__CpuConfig *)setup->config;
	const bool is_cycles = config->event == KESTRACE__CPU_EVENT__CYCLES;
	const struct kes_tracker_setup tracking = { .source = setup,
						    .calls = &calls,
						    .owner = KES_TRACKER_OF_CPU,
						    .tasks = KES_TASK_CHOICE_OF(config),
						    .processes_key = KEY_PROCESSES,
						    .names_key = KEY_TASKS,
						    .packet = KESTRACE__PACKET__KIND_CPU_SAMPLES };
	KES_TRY(kes_tracker_init(tracker, &tracking, err));
	if (is_cycles)
		KES_TRY(kes_sample_rate_preserve(setup->host, err));
	KES_TRY(kes_sample_event_open(&tracker->sampler, config, setup->clock_id, err));
	if (tracker->sampler.attributes.sample_stack_user)
		KES_TRY(kes_exclusion_take(&source->exclusion, KES_USE_SAMPLED_STACKS, err));
	tracker->clock_drifts = tracker->sampler.attributes.clockid != setup->clock_id;
	source->flushes_per_send = KES_MIN(SEND_INTERVAL_MS_MAX / KES_MAX(setup->flush_interval_ms, 1U),
					   (uint32_t)SEND_FLUSHES_MAX);
	source->gaps.batch = &tracker->batch;
	source->gaps.overdue_ns =
		is_cycles ? 0 : kes_sample_gaps_limit_ns(tracker->sampler.attributes.sample_period);
	kes_tracker_warn_of_limits(tracker, "samples");
	return 0;
}

static int send_state(void *context, struct kes_error *err)
{
	struct source *source = context;
	struct kes_tracker *tracker = &source->tracker;
	if (tracker->started_ns) {
		KES_TRY(send_samples(source, err));
		return kes_tracker_renew_state(tracker, err);
	}
	Kestrace__CpuSampling sampling = KESTRACE__CPU_SAMPLING__INIT;
	KES_SET(&sampling, event, kes_sample_event_of(&tracker->sampler));
	KES_SET(&sampling, period, tracker->sampler.attributes.sample_period);
	KES_SET(&sampling, frequency_hz, source->config->frequency_hz);
	return kes_emit_state(tracker->host,
			      (struct kes_state_label){ .flags = KES_STATE_ESSENTIAL, .key = KEY_SAMPLING },
			      KES_PACKET(CPU_SAMPLING, cpu_sampling, &sampling), err);
}

static int enable(void *context, struct kes_error *err)
{
	return kes_tracker_start(context, err);
}

static void warn_of_silent_pmus(const struct source *source)
{
	const struct kes_sampler *sampler = &source->tracker.sampler;
	for (size_t i = 0; i < sampler->rings.count; i++) {
		const struct kes_perf_ring *ring = &sampler->rings.at[i];
		if (kes_sampler_samples(sampler, ring->cpu) && !source->gaps.cpus.at[ring->cpu].has_sample &&
		    kes_sample_event_expected(sampler, ring) >= SILENT_PERIODS)
			kes_emit_warning(source->tracker.host,
					 "the PMU of CPU %u counted but never interrupted, so that CPU has "
					 "no samples; record with cpu { event: CPU_CLOCK }",
					 ring->cpu);
	}
}

static int stop(void *context, struct kes_error *err)
{
	struct source *source = context;
	struct kes_tracker *tracker = &source->tracker;
	// The kernel reports a loss only with the next record that fits, so make room and wait for one.
	const uint64_t asked_ns = tracker->host->now_ns(tracker->host);
	KES_TRY(kes_tracker_on_filling(tracker, err));
	if (tracker->fell_behind || kes_sample_gaps_are_pending(&source->gaps, asked_ns))
		kes_sleep_ms((int)(2000 / source->config->frequency_hz) + 1);
	const uint64_t end_ns = tracker->host->now_ns(tracker->host);
	KES_TRY(kes_tracker_stop(tracker, err));
	KES_TRY(kes_sample_gaps_send_pending(&source->gaps, end_ns, tracker->read_until_ns, err));
	if (kes_sample_event_of(&tracker->sampler) == KESTRACE__CPU_EVENT__CYCLES)
		warn_of_silent_pmus(source);
	return 0;
}

static void release(void *context)
{
	struct source *source = context;
	kes_tracker_free(&source->tracker);
	kes_exclusion_release(&source->exclusion);
	KES_VEC_FREE(&source->gaps.cpus);
	free(source);
}

static int check(const struct kes_findings *findings, struct kes_error *err)
{
	Kestrace__CpuConfig config = KESTRACE__CPU_CONFIG__INIT;
	struct kes_sampler sampler = { 0 };
	kes_tracker_guard_sampler(&sampler);
	char cure[96];
	snprintf(cure, sizeof(cure), "turn the kernel's %s off", kes_str_of(sampler.harmful_setting).at);
	config.frequency_hz = 1;
	if (kes_sample_event_open(&sampler, &config, CLOCK_MONOTONIC, err) < 0)
		findings->add(findings, "limited", "no CPU samples, page faults or user stacks", err->text);
	else if (!sampler.kernel_arch)
		findings->add(findings, "limited", "CPU samples have no user stacks, nor have events",
			      kes_sampler_why_no_registers());
	else if (sampler.omits_stacks)
		findings->add(findings, "limited",
			      "CPU samples have only their top user frame, as have events", cure);
	else
		findings->add(findings, "ok", "CPU samples, by cpu-clock; page faults; user stacks", NULL);
	kes_sampler_free(&sampler);
	return 0;
}

const struct kes_source kes_cpu_source = {
	.size = sizeof(kes_cpu_source),
	.flags = KES_SOURCE_HAS_DATA,
	.name = "cpu",
	.description = "samples of what each CPU runs, with kernel and user stacks",
	.config_type = &kestrace__cpu_config__descriptor,
	.prepare = prepare,
	.send_state = send_state,
	.enable = enable,
	.flush = flush,
	.stop = stop,
	.release = release,
	.check = check,
	.take_frame_rules = kes_tracker_take_frame_rules,
};
