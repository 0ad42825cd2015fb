#include "cli/flags/source_flags.h"

#include "base/clock.h"
#include "base/scope.h"
#include "base/units.h"
#include "cli/command.h"
#include "cli/quantity.h"

/* Unlike in the sizes of buffers, a bare number is bytes. */
static int parse_heap_interval(const char *text, uint32_t *out, struct kes_error *err)
{
	uint64_t bytes = 0;
	const bool is_size = text[strspn(text, "0123456789. ")]
				     ? kes_units_parse_bytes(text, &bytes)
				     : kes_str_to_u64(kes_str_trim(kes_str_of(text)), 10, &bytes);
	if (!is_size || !bytes || bytes > 1 << 30)
		return kes_fail(err, KES_WRONG_USAGE,
				"--heap takes a size from 1 to 1G, such as 4096 or 64K, not \"%s\"", text);
	*out = (uint32_t)bytes;
	return 0;
}

int kes_source_flags_take(struct kes_source_options *options, const struct kes_argument *argument,
			  struct kes_error *err)
{
	*(argument->id == KES_FLAG_CPU      ? &options->cpu
	  : argument->id == KES_FLAG_FAULTS ? &options->faults
	  : argument->id == KES_FLAG_HEAP   ? &options->heap
					    : &options->stats) = true;
	if (!argument->value[0])
		return 0;
	if (argument->id == KES_FLAG_HEAP)
		return parse_heap_interval(argument->value, &options->interval_bytes, err);
	if (argument->id == KES_FLAG_CPU) {
		int64_t hz;
		KES_TRY(kes_parse_integer(argument, 1, 20000, &hz, err));
		options->frequency_hz = (uint32_t)hz;
		return 0;
	}
	uint64_t interval_ns;
	KES_TRY(kes_parse_duration_ns(argument, &interval_ns, err));
	if (interval_ns < 10 * KES_NS_PER_MS || interval_ns > 3600 * KES_NS_PER_S)
		return kes_fail(err, KES_WRONG_USAGE, "--stats takes a time from 10ms to 1h, not \"%s\"",
				argument->value);
	options->interval_ms = (uint32_t)(interval_ns / KES_NS_PER_MS);
	return 0;
}

static void put_tasks(const Kestrace__FtraceConfig *chosen, struct kes_message_builder *source)
{
	for (size_t i = 0; i < chosen->n_pids; i++)
		kes_builder_put_number(source, "pids", chosen->pids[i]);
	for (size_t i = 0; i < chosen->n_comms; i++)
		kes_builder_put_text(source, "comms", kes_str_of(chosen->comms[i]));
}

void kes_source_flags_put(const struct kes_source_options *options, const Kestrace__SessionConfig *named,
			  const Kestrace__FtraceConfig *chosen, struct kes_message_builder *session)
{
	KES_AUTO(builder) struct kes_message_builder cpu = { .type = &kestrace__cpu_config__descriptor };
	KES_AUTO(builder) struct kes_message_builder stats = { .type = &kestrace__stats_config__descriptor };
	KES_AUTO(builder)
	struct kes_message_builder faults = { .type = &kestrace__faults_config__descriptor };
	KES_AUTO(builder) struct kes_message_builder heap = { .type = &kestrace__heap_config__descriptor };
	put_tasks(chosen, &heap);
	put_tasks(chosen, &cpu);
	put_tasks(chosen, &stats);
	put_tasks(chosen, &faults);
	if (chosen->cpus) {
		kes_builder_put_text(&cpu, "cpus", kes_str_of(chosen->cpus));
		kes_builder_put_text(&faults, "cpus", kes_str_of(chosen->cpus));
	}
	if (options->frequency_hz)
		kes_builder_put_number(&cpu, "frequency_hz", options->frequency_hz);
	if (options->interval_ms)
		kes_builder_put_number(&stats, "interval_ms", options->interval_ms);
	if (options->interval_bytes)
		kes_builder_put_number(&heap, "interval_bytes", options->interval_bytes);
	// The source faults has those already.
	if (options->faults || named->faults)
		kes_builder_put_number(&heap, "first_touches", false);
	if (options->heap || named->heap)
		kes_builder_put_message(session, "heap", &heap);
	if (options->cpu || named->cpu)
		kes_builder_put_message(session, "cpu", &cpu);
	if (options->stats || named->stats)
		kes_builder_put_message(session, "stats", &stats);
	if (options->faults || named->faults)
		kes_builder_put_message(session, "faults", &faults);
}
