/*
 * Where several captures lie on the page's one time axis. Those that were recorded at the same time lie where
 * the host's clock puts them. Others, such as the runs of two releases, start together.
 */
#pragma once

#include "capture/clock/host_time.h"
#include "render/json.h"

struct kes_clock_pair {
	uint64_t own_ns, axis_ns;  // from the capture's origin, and from the axis's
};

/** All zeros lies at the axis's start, with no known relation to any other. */
struct kes_placement {
	KES_VEC(struct kes_clock_pair) pairs;
	bool is_bounded;
	uint64_t error_ns;
};

struct kes_placed_capture {
	const struct kes_facts *facts;
	uint64_t origin, end;  // on its records' clock
	struct kes_placement *placement;
};

/** Fills the placements. */
int kes_place_captures(const struct kes_placed_capture *captures, size_t count, struct kes_error *err);

/** Adds the keys "clock" and "clock_error_ns" of a Capture. */
void kes_placement_members(const struct kes_placement *placement, struct kes_json *json);
