#include "logs/stamps.h"

#include "base/scope.h"

enum {
	// No suspend fits into so much of the kernel's clock.
	READING_HOLDS_NS = 1000000,
	JUMP_LEAST_NS = 500000,
	// NTP slews a clock by at most half of this.
	DRIFT_ONE_IN = 1000,
	DRIFT_SPAN_NS_MAX = 2000000000,
};

static bool starts_with_any(struct kes_str message, const char *const *starts)
{
	while (*starts && !kes_str_starts(message, *starts))
		starts++;
	return *starts;
}

static bool is_going_down(struct kes_str message)
{
	static const char *const starts[] = { "Freezing ",
					      "OOM killer disabled",
					      "printk: Suspending console",
					      "Suspending console",
					      "Disabling non-boot CPUs",
					      "PM: suspend of devices complete",
					      "PM: late suspend of devices complete",
					      "PM: noirq suspend of devices complete",
					      "PM: suspend devices took",
					      "PM: suspend-to-idle",
					      "ACPI: PM: Preparing to enter",
					      "ACPI: PM: Saving platform NVS",
					      "psci: CPU",
					      "smpboot: CPU",
					      NULL };
	return starts_with_any(message, starts);
}

static bool is_coming_up(struct kes_str message)
{
	static const char *const starts[] = { "Timekeeping suspended for",
					      "PM: Timekeeping suspended for",
					      "ACPI: PM: Low-level resume complete",
					      "Enabling non-boot CPUs",
					      "PM: resume ",
					      "PM: noirq resume ",
					      "PM: early resume ",
					      "OOM killer enabled",
					      "Restarting tasks",
					      "PM: suspend exit",
					      NULL };
	return starts_with_any(message, starts);
}

void kes_stamps_add_reading(struct kes_stamps *stamps, struct kes_clock_reading reading)
{
	*stamps = (struct kes_stamps){ stamps->later, reading, KES_STAMPS_AWAKE };
}

bool kes_stamps_need_reading(const struct kes_stamps *stamps, uint64_t local_ns)
{
	return local_ns > stamps->later.local_ns + READING_HOLDS_NS;
}

void kes_stamps_note_loss(struct kes_stamps *stamps)
{
	if (stamps->phase == KES_STAMPS_AWAKE)
		stamps->phase = KES_STAMPS_GOING_DOWN;
}

/* What a driver prints between the kernel's last message before the sleep and its first after may be of
 * either side. */
static int64_t offset_around_jump(struct kes_stamps *stamps, struct kes_line *line)
{
	const bool goes_down = is_going_down(line->message);
	if (goes_down)
		stamps->phase =
			stamps->phase < KES_STAMPS_BACK_UP ? KES_STAMPS_GOING_DOWN : KES_STAMPS_DOWN_AGAIN;
	else if (stamps->phase == KES_STAMPS_GOING_DOWN && is_coming_up(line->message))
		stamps->phase = KES_STAMPS_BACK_UP;
	line->is_time_approximate = stamps->phase == KES_STAMPS_DOWN_AGAIN ||
				    (stamps->phase == KES_STAMPS_GOING_DOWN && !goes_down);
	return stamps->phase < KES_STAMPS_BACK_UP ? stamps->earlier.offset_ns : stamps->later.offset_ns;
}

static int64_t offset_of(struct kes_stamps *stamps, struct kes_line *line)
{
	const struct kes_clock_reading *earlier = &stamps->earlier, *later = &stamps->later;
	if (line->local_ns >= later->local_ns)
		return later->offset_ns;
	if (line->local_ns <= earlier->local_ns)
		return earlier->offset_ns;
	const uint64_t span_ns = later->local_ns - earlier->local_ns;
	const int64_t change_ns = later->offset_ns - earlier->offset_ns;
	if ((uint64_t)llabs(change_ns) >
	    JUMP_LEAST_NS + KES_MIN(span_ns, (uint64_t)DRIFT_SPAN_NS_MAX) / DRIFT_ONE_IN)
		return offset_around_jump(stamps, line);
	return earlier->offset_ns +
	       (int64_t)((double)change_ns * (double)(line->local_ns - earlier->local_ns) / (double)span_ns);
}

void kes_stamps_convert(struct kes_stamps *stamps, struct kes_line *line)
{
	const int64_t time_ns = (int64_t)line->local_ns + offset_of(stamps, line);
	// The kernel's first lines are older than the session's clock.
	line->time_ns = time_ns > 0 ? (uint64_t)time_ns : 0;
}
