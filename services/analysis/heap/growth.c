#include "analysis/heap/growth.h"

#include "base/clock.h"

enum {
	// In the later half of the span.
	LATER_RISES_LEAST = 3,
	// A leak with few samples is judged over all of the span.
	SLOW_RISES_LEAST = 4,
	SLOW_LATER_RISES_LEAST = 2,
	// A few small blocks often rise by chance, so a gain of less than a page needs more rises.
	SMALL_GAIN_BYTES = 4096,
	SMALL_GAIN_RISES_LEAST = 8,
	// A gain must be so many times the deepest fall, and so many standard deviations of the sampling's
	// noise.
	GAIN_PER_FALL = 3,
	GAIN_DEVIATIONS = 3,
	// Or else these.
	SMOOTH_GAIN_PER_FALL = 8,
	SMOOTH_GAIN_DEVIATIONS = 2,
	// A gain of so many standard deviations is measured well enough in the later half alone.
	PRECISE_DEVIATIONS = 5,
};

/* The first point has the time 0. Times are in seconds. */
struct curve {
	double end;
	size_t count;
	struct point {
		double time, level;
	} at[KES_LEVEL_BUCKETS + 1];
};

/* What a curve does from some time to its end. A rise is a point that is higher than all before it in that
 * time. */
struct stretch {
	double from, first_level, gain, deepest_fall;
	size_t rises;
	struct point first_rise, last_rise;
	double longest_gap;  // between two rises
};

static double seconds(uint64_t ns)
{
	return (double)ns / 1e9;
}

/* A recording often goes on for a moment after the program's work has ended. That time is left out. */
static double end_of_work(const struct kes_heap_usage *heap)
{
	const uint64_t span_ns = heap->to - heap->from;
	const uint64_t idle_ns = heap->to - KES_MIN(heap->last_allocation, heap->to);
	return seconds(span_ns - KES_MIN(idle_ns, KES_MIN(span_ns / 4, KES_NS_PER_S)));
}

static void fill_curve(const struct kes_heap_usage *heap, const struct kes_level_sum *levels,
		       struct curve *out)
{
	out->end = end_of_work(heap);
	out->count = 1;
	out->at[0] = (struct point){ 0, levels->first };
	for (size_t i = 0; i < KES_LEVEL_BUCKETS; i++) {
		if (levels->buckets[i].change == 0)
			continue;
		out->at[out->count] =
			(struct point){ seconds(levels->buckets[i].ns),
					out->at[out->count - 1].level + levels->buckets[i].change };
		out->count++;
	}
	// What a program frees on its way out says nothing of how it grew.
	while (heap->total.has_ended && out->count > 1 && out->at[out->count - 1].time > 0.9 * out->end &&
	       out->at[out->count - 1].level < out->at[out->count - 2].level)
		out->count--;
}

static struct stretch stretch_from(const struct curve *curve, double from)
{
	size_t first = 0;
	while (from > 0 && first + 1 < curve->count && curve->at[first + 1].time <= from)
		first++;
	struct stretch out = { .from = from, .first_level = curve->at[first].level };
	out.gain = curve->at[curve->count - 1].level - out.first_level;
	double highest = out.first_level;
	for (const struct point *point = &curve->at[first + 1]; point < &curve->at[curve->count]; point++) {
		out.deepest_fall = KES_MAX(out.deepest_fall, highest - point->level);
		if (point->level <= highest)
			continue;
		if (out.rises++)
			out.longest_gap = KES_MAX(out.longest_gap, point->time - out.last_rise.time);
		else
			out.first_rise = *point;
		out.last_rise = *point;
		highest = point->level;
	}
	return out;
}

/* It has stopped if it has been quiet for long, both by the span and by its own pace. */
static bool has_stopped(const struct curve *curve, const struct stretch *stretch)
{
	const double quiet = curve->end - stretch->last_rise.time;
	const double rising = stretch->last_rise.time - stretch->first_rise.time;
	return quiet > KES_MIN(curve->end / 5, rising) && quiet > 2 * stretch->longest_gap;
}

static double variance_per_byte(const struct kes_heap_figures *figures)
{
	return figures->live_bytes ? figures->live_variance / (double)figures->live_bytes : 0;
}

/*
 * When blocks are replaced by as many others, the estimate moves, because other ones are sampled. Blocks that
 * are freed at once move nothing, so a curve that hardly falls is believed sooner.
 */
static bool is_above_noise(const struct stretch *later, double fall, const struct kes_heap_figures *figures)
{
	const double replaced = KES_MIN((double)figures->freed_bytes, later->first_level);
	const double deviations =
		later->gain > (double)SMOOTH_GAIN_PER_FALL * fall ? SMOOTH_GAIN_DEVIATIONS : GAIN_DEVIATIONS;
	return later->gain > (double)GAIN_PER_FALL * fall &&
	       later->gain * later->gain >
		       deviations * deviations * 2 * replaced * variance_per_byte(figures);
}

/* A level is known only at its points, so between the first rise and the last, the time is exact. */
static double rate_of(const struct curve *curve, const struct stretch *stretch)
{
	const double whole = curve->end - stretch->from;
	const double rising = stretch->last_rise.time - stretch->first_rise.time;
	return rising > whole / 2 ? (stretch->last_rise.level - stretch->first_rise.level) / rising
				  : stretch->gain / whole;
}

struct kes_growth kes_growth_of(const struct kes_heap_usage *heap, const struct kes_level_sum *levels,
				const struct kes_heap_figures *figures)
{
	struct curve curve;
	fill_curve(heap, levels, &curve);
	const struct stretch later = stretch_from(&curve, curve.end / 2), all = stretch_from(&curve, 0);
	// Falls in the first quarter belong to the program's start. What was freed in the end was no leak.
	if (curve.end <= 0 || later.rises < SLOW_LATER_RISES_LEAST ||
	    !is_above_noise(&later, stretch_from(&curve, curve.end / 4).deepest_fall, figures) ||
	    (double)figures->live_bytes < later.gain / 2)
		return (struct kes_growth){ 0 };
	if (KES_MAX(all.gain, later.gain) < (double)SMALL_GAIN_BYTES &&
	    KES_MAX(all.rises, later.rises) < SMALL_GAIN_RISES_LEAST)
		return (struct kes_growth){ 0 };
	const bool later_is_steady = later.rises >= LATER_RISES_LEAST && !has_stopped(&curve, &later);
	const bool is_precise =
		later.gain >= PRECISE_DEVIATIONS * PRECISE_DEVIATIONS * variance_per_byte(figures);
	// The later half must have its part, or this is a cache and a few more blocks.
	const bool all_is_steady = all.rises >= SLOW_RISES_LEAST && later.rises * 5 >= all.rises &&
				   later.gain * 5 >= all.gain && !has_stopped(&curve, &all);
	if (all_is_steady && !(later_is_steady && is_precise))
		return (struct kes_growth){ all.gain / curve.end, 0 };
	return later_is_steady ? (struct kes_growth){ rate_of(&curve, &later), (uint64_t)(later.from * 1e9) }
			       : (struct kes_growth){ 0 };
}
