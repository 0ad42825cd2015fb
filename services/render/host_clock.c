#include "render/host_clock.h"

#include <inttypes.h>

#include "base/clock.h"
#include "render/words.h"

/* A duration is printed to three digits, and a bound must not be rounded down. */
static uint64_t rounded_up(uint64_t ns)
{
	uint64_t unit = 1;
	while (ns / unit >= 1000)
		unit *= 10;
	return (ns + unit - 1) / unit * unit;
}

void kes_add_clock_bound(struct kes_buf *out, const struct kes_clock_relation *relation)
{
	if (relation->doubt) {
		kes_buf_printf(out, "%s: %s", relation->round_trips ? "with no bound" : "not known",
			       relation->doubt);
		return;
	}
	kes_buf_printf(out, "to within %s%s", kes_duration_words(rounded_up(relation->error_ns)).text,
		       relation->suspends ? ", but not around a suspend" : "");
}

void kes_add_host_clock(struct kes_buf *out, const struct kes_clock_relation *relation)
{
	if (relation->round_trips) {
		const int64_t offset_ns = relation->offset_ns;
		const uint64_t size_ns = offset_ns < 0 ? -(uint64_t)offset_ns : (uint64_t)offset_ns;
		kes_buf_printf(out, "%c%" PRIu64 ".%06" PRIu64 " s, ", offset_ns < 0 ? '-' : '+',
			       size_ns / KES_NS_PER_S, size_ns % KES_NS_PER_S / 1000);
	}
	kes_add_clock_bound(out, relation);
	if (relation->has_drift)
		kes_buf_printf(out, "; drift %+.1f ppm, to within %.1f", relation->drift_ppm,
			       relation->drift_error_ppm + 0.1);
}

void kes_host_clock_member(const struct kes_clock_relation *relation, struct kes_json *json)
{
	kes_json_begin_object(json, "host_time");
	kes_json_unsigned(json, "round_trips", relation->round_trips);
	if (relation->round_trips)
		kes_json_signed(json, "offset_ns", relation->offset_ns);
	else
		kes_json_null(json, "offset_ns");
	kes_json_unsigned_if(json, "error_ns", !relation->doubt, relation->error_ns);
	kes_json_text(json, "doubt", relation->doubt);
	kes_json_unsigned(json, "suspends", relation->suspends);
	if (relation->has_drift) {
		kes_json_real(json, "drift_ppm", relation->drift_ppm);
		kes_json_real(json, "drift_error_ppm", relation->drift_error_ppm);
	} else {
		kes_json_null(json, "drift_ppm");
		kes_json_null(json, "drift_error_ppm");
	}
	kes_json_end_object(json);
}
