#include "viewer/axis.h"

#include "base/clock.h"

struct clocks {
	KES_VEC(struct kes_host_time *) all;
	KES_VEC(uint64_t) origins;
};

static void kes_auto_clocks(struct clocks *clocks)
{
	for (size_t i = 0; i < clocks->all.count; i++)
		kes_host_time_free(clocks->all.at[i]);
	KES_VEC_FREE(&clocks->all);
	KES_VEC_FREE(&clocks->origins);
}

static bool overlaps_another(const struct kes_placed_capture *captures, const struct clocks *clocks,
			     size_t index)
{
	const struct kes_host_time *own = clocks->all.at[index];
	for (size_t i = 0; i < clocks->all.count && kes_host_time_relation(own)->round_trips; i++) {
		const struct kes_host_time *other = clocks->all.at[i];
		if (i != index && kes_host_time_relation(other)->round_trips &&
		    kes_host_time_of(other, captures[i].origin) <=
			    kes_host_time_of(own, captures[index].end) &&
		    kes_host_time_of(own, captures[index].origin) <= kes_host_time_of(other, captures[i].end))
			return true;
	}
	return false;
}

static bool add_pair(const struct kes_placed_capture *capture, const struct kes_host_time *clock,
		     uint64_t zero_ns, uint64_t time)
{
	const struct kes_clock_pair pair = { time - capture->origin,
					     kes_host_time_of(clock, time) - zero_ns };
	return KES_VEC_PUSH(&capture->placement->pairs, pair);
}

static bool place(const struct kes_placed_capture *capture, const struct kes_host_time *clock,
		  uint64_t zero_ns)
{
	capture->placement->error_ns = kes_host_time_relation(clock)->error_ns;
	capture->placement->is_bounded = capture->placement->error_ns != KES_UNBOUNDED;
	bool has_room = add_pair(capture, clock, zero_ns, capture->origin);
	uint64_t last = capture->origin;
	for (size_t i = 0; has_room; i++) {
		uint64_t time;
		if (!kes_host_time_bend(clock, i, &time))
			break;
		if (time <= last)
			continue;
		has_room = add_pair(capture, clock, zero_ns, time);
		last = time;
	}
	// The page goes on from the last two pairs.
	return has_room && add_pair(capture, clock, zero_ns, last + KES_NS_PER_S);
}

int kes_place_captures(const struct kes_placed_capture *captures, size_t count, struct kes_error *err)
{
	KES_AUTO(clocks) struct clocks clocks = { 0 };
	if (!KES_VEC_RESERVE(&clocks.all, count) || !KES_VEC_RESERVE(&clocks.origins, count))
		return kes_fail_memory(err);
	for (size_t i = 0; i < count; i++, clocks.all.count++) {
		KES_TRY(kes_host_time_new(captures[i].facts, &clocks.all.at[i], err));
		clocks.origins.at[i] = captures[i].origin;
	}
	kes_host_times_align(clocks.all.at, clocks.origins.at, count);
	uint64_t zero_ns = UINT64_MAX;
	for (size_t i = 0; i < count; i++)
		if (overlaps_another(captures, &clocks, i))
			zero_ns = KES_MIN(zero_ns, kes_host_time_of(clocks.all.at[i], captures[i].origin));
	for (size_t i = 0; i < count; i++)
		if (overlaps_another(captures, &clocks, i) && !place(&captures[i], clocks.all.at[i], zero_ns))
			return kes_fail_memory(err);
	return 0;
}

void kes_placement_members(const struct kes_placement *placement, struct kes_json *json)
{
	kes_json_begin_array(json, "clock");
	for (size_t i = 0; i < placement->pairs.count; i++) {
		kes_json_begin_array(json, NULL);
		kes_json_unsigned(json, NULL, placement->pairs.at[i].own_ns);
		kes_json_unsigned(json, NULL, placement->pairs.at[i].axis_ns);
		kes_json_end_array(json);
	}
	kes_json_end_array(json);
	kes_json_unsigned_if(json, "clock_error_ns", placement->is_bounded, placement->error_ns);
}
