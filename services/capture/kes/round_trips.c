#include "capture/kes/round_trips.h"

int kes_round_trips_unpack(struct kes_facts *facts, const Kestrace__RoundTrips *message,
			   struct kes_error *err)
{
	__auto_type known = &facts->round_trips;
	if (!known->all.count) {
		known->has_host_clock = message->has_host_clock;
		known->host_clock = message->host_clock;
		known->realtime_offset_ns = message->realtime_offset_ns;
	}
	// Sums of a few of these must not overflow either.
	const uint64_t most_ns = KES_CLOCK_MAX_NS / 8;
	for (size_t i = 0; i < message->n_trips && message->host_clock == known->host_clock; i++) {
		const Kestrace__RoundTrips__Trip *trip = message->trips[i];
		if (trip->sent_ns > most_ns || trip->took_ns > most_ns || trip->session_ns > most_ns)
			return kes_fail(err, -EBADMSG, "a reading of the clocks is out of range");
		const struct kes_round_trip taken = { (int64_t)trip->session_ns, (int64_t)trip->sent_ns,
						      (int64_t)(trip->sent_ns + trip->took_ns),
						      trip->device_slept_ns, trip->host_slept_ns };
		const size_t last = known->all.count - 1;
		if (known->all.count && (taken.session_ns <= known->all.at[last].session_ns ||
					 taken.sent_ns < known->all.at[last].received_ns))
			continue;
		if (!KES_VEC_PUSH(&known->all, taken))
			return kes_fail_memory(err);
	}
	return 0;
}
