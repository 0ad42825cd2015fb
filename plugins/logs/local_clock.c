#include "logs/local_clock.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/scope.h"
#include "common/perf_ring.h"
#include "common/tracefs.h"

enum {
	// The kernel serves the three events in turn, so the record on its own clock lies between the others.
	RINGS = 3,
	LOCAL_RING = 1,
	TRIES = 8,
	GOOD_SPAN_NS = 1000,
};

struct kes_local_clock {
	clockid_t session_clock;
	struct kes_perf_ring rings[RINGS];  // before Linux 4.1, only LOCAL_RING is open
	struct kes_tracefs tracefs;
};

/* The kernel's clock showed @local_ns at some moment between two times of the session's. */
struct bracket {
	uint64_t local_ns, from_ns, to_ns;
};

/*
 * They count nothing of interest, and are for their records of mappings. Samples would not do: newer kernels
 * give all the samples of one occurrence the time of the first, whatever their clocks.
 */
static void open_rings(struct kes_local_clock *clock)
{
	for (size_t i = 0; i < RINGS; i++) {
		const struct perf_event_attr attributes = { .size = sizeof(attributes),
							    .type = PERF_TYPE_SOFTWARE,
							    .config = PERF_COUNT_SW_PAGE_FAULTS,
							    .mmap_data = true,
							    .sample_id_all = true,
							    .sample_type = PERF_SAMPLE_TIME,
							    .exclude_kernel = true,
							    .use_clockid = i != LOCAL_RING,
							    .clockid = i != LOCAL_RING ? clock->session_clock
										       : 0 };
		kes_perf_ring_open(&clock->rings[i], &attributes, -1, 0);
	}
}

/* Empties the ring. Returns the time of its last mapping, or 0. */
static uint64_t last_mapping_ns(struct kes_perf_ring *ring)
{
	uint64_t time_ns = 0;
	for (struct perf_event_header header; ring->page && kes_perf_ring_peek(ring, &header);
	     kes_perf_ring_consume(ring, &header))
		if (header.type == PERF_RECORD_MMAP)
			time_ns = kes_perf_ring_trailing_time(ring, &header);
	return time_ns;
}

static bool bracket_by_perf(struct kes_local_clock *clock, struct bracket *out)
{
	for (size_t i = 0; i < RINGS; i++)
		last_mapping_ns(&clock->rings[i]);
	out->from_ns = kes_clock_ns(clock->session_clock);
	void *page = mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	out->to_ns = kes_clock_ns(clock->session_clock);
	if (page == MAP_FAILED)
		return false;
	munmap(page, 1);
	uint64_t times_ns[RINGS];
	for (size_t i = 0; i < RINGS; i++)
		times_ns[i] = last_mapping_ns(&clock->rings[i]);
	out->local_ns = times_ns[LOCAL_RING];
	if (times_ns[0] && times_ns[2]) {
		out->from_ns = KES_MIN(times_ns[0], times_ns[2]);
		out->to_ns = KES_MAX(times_ns[0], times_ns[2]);
	}
	return out->local_ns != 0;
}

/* A buffer's stats have a line "now ts: 12.345678", on that buffer's clock. */
static bool bracket_by_tracefs(const struct kes_local_clock *clock, struct bracket *out)
{
	KES_AUTO(buf) struct kes_buf text = { 0 };
	struct kes_error ignored;
	if (clock->tracefs.fd < 0 || kes_tracefs_read(&clock->tracefs, "trace_clock", &text, &ignored) < 0 ||
	    !kes_str_find(kes_buf_str(&text), "[local]", NULL))
		return false;
	KES_AUTO(fd) int fd = openat(clock->tracefs.fd, "per_cpu/cpu0/stats", O_RDONLY | O_CLOEXEC);
	char stats[512];
	out->from_ns = kes_clock_ns(clock->session_clock);
	const ssize_t size = fd < 0 ? 0 : read(fd, stats, sizeof(stats));
	out->to_ns = kes_clock_ns(clock->session_clock);
	struct kes_str rest;
	uint64_t seconds, microseconds;
	if (size <= 0 || !kes_str_find((struct kes_str){ stats, (size_t)size }, "now ts:", &rest) ||
	    !kes_str_to_u64(kes_str_trim(kes_str_cut(&rest, '.')), 10, &seconds) ||
	    !kes_str_to_u64(kes_str_word(&rest), 10, &microseconds))
		return false;
	out->local_ns = seconds * KES_NS_PER_S + microseconds * 1000;
	return true;
}

bool kes_local_clock_read(struct kes_local_clock *clock, struct kes_clock_reading *out)
{
	uint64_t least_span_ns = UINT64_MAX;
	for (uint32_t i = 0; i < TRIES && least_span_ns > GOOD_SPAN_NS; i++) {
		struct bracket got;
		if (!(clock->rings[LOCAL_RING].page ? bracket_by_perf(clock, &got)
						    : bracket_by_tracefs(clock, &got)) ||
		    got.to_ns - got.from_ns >= least_span_ns)
			continue;
		least_span_ns = got.to_ns - got.from_ns;
		*out = (struct kes_clock_reading){ got.local_ns, (int64_t)(got.from_ns + least_span_ns / 2 -
									   got.local_ns) };
	}
	return least_span_ns != UINT64_MAX;
}

/* Without a driver for it, the kernel's clock moves only at each tick. */
static bool is_fine(struct kes_local_clock *clock)
{
	struct kes_clock_reading last = { 0 }, reading;
	uint32_t repeats = 0;
	for (uint32_t i = 0; i < TRIES; i++, last = reading) {
		if (!kes_local_clock_read(clock, &reading))
			return false;
		repeats += reading.local_ns == last.local_ns;
	}
	return repeats < TRIES / 2;
}

struct kes_local_clock *kes_local_clock_open(clockid_t session_clock)
{
	struct kes_local_clock *clock = malloc(sizeof(*clock));
	if (!clock)
		return NULL;
	*clock = (struct kes_local_clock){ .session_clock = session_clock, .tracefs.fd = -1 };
	open_rings(clock);
	if (!clock->rings[LOCAL_RING].page)
		kes_tracefs_open(&clock->tracefs, &(struct kes_error){ 0 });
	if (is_fine(clock))
		return clock;
	kes_local_clock_free(clock);
	return NULL;
}

void kes_local_clock_free(struct kes_local_clock *clock)
{
	for (size_t i = 0; i < RINGS; i++)
		if (clock->rings[i].page)
			kes_perf_ring_close(&clock->rings[i]);
	kes_close(&clock->tracefs.fd);
	free(clock);
}
