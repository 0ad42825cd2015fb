#include "ftrace/drain/read_load.h"

#include "base/scope.h"

enum {
	// Less than this fraction of a ring is a burst, which says nothing about the rate.
	LEAST_RING_FRACTION = 8,
	SAMPLE_BYTES_MAX = 256 << 10,
	BUSY_PERCENT = 2,
	// On a busy CPU the worker gets half the time at best, and must return before half a ring has filled.
	SATURATED_PERCENT = 10,
};

uint64_t kes_read_load_sample_bytes(uint32_t ring_kb)
{
	return KES_MIN((uint64_t)ring_kb * 1024 / LEAST_RING_FRACTION, (uint64_t)SAMPLE_BYTES_MAX);
}

uint32_t kes_read_load_percent(uint64_t cpu_ns, uint64_t span_ns)
{
	return span_ns ? (uint32_t)KES_MIN(cpu_ns * 100 / span_ns, UINT64_C(100)) : 0;
}

uint32_t kes_read_load_estimate(struct kes_read_cost cost, uint64_t events, uint64_t span_ns)
{
	return cost.events && events >= cost.events / 2
		       ? kes_read_load_percent(cost.cpu_ns * events / cost.events, span_ns)
		       : 0;
}

bool kes_read_load_is_busy(uint32_t load_percent)
{
	return load_percent >= BUSY_PERCENT;
}

bool kes_read_load_is_worth_waking(uint32_t ring_kb, size_t bytes)
{
	return bytes && bytes / 1024 >= ring_kb / LEAST_RING_FRACTION;
}

uint32_t kes_read_load_pause_ms(uint32_t ring_kb, size_t bytes, uint64_t elapsed_ms, uint32_t last_ms)
{
	const uint64_t quarter_bytes = (uint64_t)ring_kb * 1024 / 4;
	// A round that follows another at once is too short to show a rate.
	if (elapsed_ms < last_ms / 4 && bytes < quarter_bytes)
		return last_ms;
	const uint64_t pause_ms = bytes ? elapsed_ms * quarter_bytes / bytes : UINT64_MAX;
	return (uint32_t)KES_MAX(KES_MIN(pause_ms, 2 * (uint64_t)last_ms), UINT64_C(1));
}

void kes_worker_load_add(struct kes_worker_load *load, uint32_t stream_percent, bool lost_events)
{
	if (kes_read_load_is_busy(stream_percent))
		load->percent += lost_events ? SATURATED_PERCENT : stream_percent;
}

/* A worker that also forwards the packets of reader threads keeps only one busy stream for itself. */
bool kes_worker_load_is_saturated(const struct kes_worker_load *load)
{
	return load->percent >= (load->has_threads ? BUSY_PERCENT : SATURATED_PERCENT);
}
