#include "cpu/faults_source.h"

#include "base/scope.h"
#include "sampling/page_faults.h"

enum {
	KEY_TASKS = 1,
	KEY_PROCESSES,
	BUFFERED_SAMPLES = 500,
};

static int prepare(const struct kes_setup *setup, void **context, struct kes_error *err)
{
	struct kes_page_faults *faults = *context = calloc(1, sizeof(*faults));
	if (!faults)
		return kes_fail_memory(err);
	const Kestrace__FaultsConfig *config = (const Kestrace__FaultsConfig *)setup->config;
	const struct kes_page_faults_setup wanted = {
		.tracking = { .source = setup,
			      .owner = KES_TRACKER_OF_FAULTS,
			      .tasks = KES_TASK_CHOICE_OF(config),
			      .processes_key = KEY_PROCESSES,
			      .names_key = KEY_TASKS },
		.sizes = { config->stack_size_kb, config->buffer_size_kb, BUFFERED_SAMPLES, config->cpus },
		.on_filling = kes_page_faults_on_filling,
		.on_cpu_change = kes_tracker_on_cpu_change,
	};
	KES_TRY(kes_page_faults_open(faults, &wanted, err));
	kes_tracker_warn_of_limits(&faults->tracker, "page faults");
	return 0;
}

static int flush(void *context, struct kes_error *err)
{
	struct kes_tracker *tracker = context;
	KES_TRY(kes_page_faults_flush(context, err));
	tracker->host->watermark(tracker->host, kes_tracker_watermark(tracker));
	return 0;
}

static int send_state(void *context, struct kes_error *err)
{
	struct kes_tracker *tracker = context;
	if (!tracker->started_ns)
		return 0;
	KES_TRY(flush(context, err));
	return kes_tracker_renew_state(tracker, err);
}

static int enable(void *context, struct kes_error *err)
{
	return kes_tracker_start(context, err);
}

static void release(void *context)
{
	kes_tracker_free(context);
	free(context);
}

const struct kes_source kes_faults_source = {
	.size = sizeof(kes_faults_source),
	.flags = KES_SOURCE_HAS_DATA,
	.name = "faults",
	.description = "page faults, with kernel and user stacks",
	.config_type = &kestrace__faults_config__descriptor,
	.prepare = prepare,
	.send_state = send_state,
	.enable = enable,
	.flush = flush,
	.stop = kes_page_faults_stop,
	.release = release,
	.take_frame_rules = kes_tracker_take_frame_rules,
};
