#include "client/round_trips.h"

#include "base/clock.h"
#include "base/clock_offset.h"
#include "base/file.h"
#include "base/map.h"
#include "base/protobuf.h"
#include "client/requests.h"

enum {
	FIRST_QUESTIONS = 8,
	// Later ones keep a link busy for about a fiftieth of the time, at most.
	PAUSE_IN_TRIPS = 50,
	PAUSE_LEAST_MS = 150,
	PAUSE_MOST_MS = 10000,
	STORE_EVERY_MS = 2000,
	// A ring may wait for weeks before its capture starts.
	HELD_MAX = 1 << 16,
};

void kes_round_trips_ask(struct kes_round_trips *trips, struct kes_link *link, bool is_sending)
{
	const bool is_due = trips->answers < FIRST_QUESTIONS || (is_sending && kes_now_ms() >= trips->due_ms);
	if (trips->sent_ns || !is_due)
		return;
	Kestrace__Request__Clock question = KESTRACE__REQUEST__CLOCK__INIT;
	kes_link_send_control(link, &KES_REQUEST(CLOCK, clock, &question)->base);
	trips->sent_ns = kes_clock_ns(CLOCK_BOOTTIME);
	kes_link_flush(link);
}

static void keep_faster_half(struct kes_round_trips *trips)
{
	trips->held.count /= 2;
	for (size_t i = 0; i < trips->held.count; i++) {
		const Kestrace__RoundTrips__Trip *pair = &trips->held.at[2 * i];
		trips->held.at[i] = pair[pair[1].took_ns < pair[0].took_ns];
	}
}

bool kes_round_trips_take(struct kes_round_trips *trips, const Kestrace__Response__Clock *answer)
{
	const uint64_t received_ns = kes_clock_ns(CLOCK_BOOTTIME);
	if (!trips->sent_ns)
		return true;
	Kestrace__RoundTrips__Trip trip = KESTRACE__ROUND_TRIPS__TRIP__INIT;
	KES_SET(&trip, sent_ns, trips->sent_ns);
	KES_SET(&trip, took_ns, received_ns - trips->sent_ns);
	KES_SET(&trip, session_ns, answer->session_ns);
	KES_SET(&trip, device_slept_ns, answer->slept_ns);
	KES_SET(&trip, host_slept_ns, kes_slept_ns());
	trips->sent_ns = 0;
	trips->fastest_ns = trips->answers++ ? KES_MIN(trips->fastest_ns, trip.took_ns) : trip.took_ns;
	const uint64_t pause_ms = trips->fastest_ns * PAUSE_IN_TRIPS / KES_NS_PER_MS;
	trips->due_ms =
		kes_now_ms() + KES_MIN(KES_MAX(pause_ms, (uint64_t)PAUSE_LEAST_MS), (uint64_t)PAUSE_MOST_MS);
	if (trips->held.count == HELD_MAX)
		keep_faster_half(trips);
	return KES_VEC_PUSH(&trips->held, trip);
}

void kes_round_trips_restart(struct kes_round_trips *trips)
{
	trips->sent_ns = trips->answers = 0;
}

void kes_round_trips_forget(struct kes_round_trips *trips, uint64_t session_ns)
{
	const size_t earlier =
		KES_VEC_COUNT_LEADING(&trips->held, i, trips->held.at[i].session_ns < session_ns);
	if (earlier <= FIRST_QUESTIONS)
		return;
	const size_t dropped = earlier - FIRST_QUESTIONS;
	trips->held.count -= dropped;
	memmove(trips->held.at, trips->held.at + dropped, trips->held.count * sizeof(*trips->held.at));
}

bool kes_round_trips_are_due(const struct kes_round_trips *trips)
{
	return trips->held.count && kes_now_ms() >= trips->store_due_ms;
}

/* A time namespace, as a container may have, shifts the boot clock. */
static bool identify_host_clock(uint64_t *out)
{
	KES_AUTO(buf) struct kes_buf identity = { 0 }, offsets = { 0 };
	struct kes_error ignored;
	if (kes_file_read("/proc/sys/kernel/random/boot_id", 256, &identity, &ignored) < 0)
		return false;
	if (kes_file_read("/proc/self/timens_offsets", 256, &offsets, &ignored) == 0)
		kes_buf_add_str(&identity, kes_buf_str(&offsets));
	*out = kes_hash(kes_buf_str(&identity));
	return true;
}

int kes_round_trips_seal(struct kes_round_trips *trips, struct kes_frame_writer *writer,
			 struct kes_frame *frame, struct kes_error *err)
{
	KES_AUTO(free) Kestrace__RoundTrips__Trip **pointers = calloc(trips->held.count, sizeof(void *));
	if (!pointers)
		return kes_fail_memory(err);
	Kestrace__RoundTrips message = KESTRACE__ROUND_TRIPS__INIT;
	message.has_host_clock = identify_host_clock(&message.host_clock);
	KES_SET(&message, realtime_offset_ns, kes_clock_offset_read(CLOCK_REALTIME, CLOCK_BOOTTIME).most_ns);
	message.trips = pointers;
	for (; message.n_trips < trips->held.count; message.n_trips++)
		pointers[message.n_trips] = &trips->held.at[message.n_trips];
	trips->held.count = 0;
	trips->store_due_ms = kes_now_ms() + STORE_EVERY_MS;
	frame->key = KES_HOST_KEY_ROUND_TRIPS;
	return kes_host_frame_seal(writer, KES_PACKET(ROUND_TRIPS, round_trips, &message), frame, err);
}
