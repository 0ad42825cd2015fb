/*
 * How long did each device take to suspend and to resume? The timeline times nothing during a suspend, but
 * the clock stands still only after the last device's callback.
 */
#include <stdio.h>

#include "analysis/tally.h"

enum {
	NAME_BYTES = 96,
	// The bits of pm_message_t that mean coming back: resume, thaw, restore and recover.
	RESUMING_EVENTS = 0xf0,
};

struct callback {
	uint32_t pid;  // of the thread that is in it. Some devices get a worker of their own
	uint64_t from;
	char device[NAME_BYTES], step[NAME_BYTES];
};

struct suspend_devices {
	struct kes_tallies tallies;
	struct kes_known_events events;
	KES_VEC(struct callback) under_way;
};

/* The kernel's words for a callback start with its phase, if that is not the main one: "late bus". */
static void name_step(struct callback *callback, struct kes_str kind, uint64_t event)
{
	static const char *const phases[] = { "noirq", "late", "early", "prepare", "complete" };
	const char *phase = "";
	for (size_t i = 0; i < KES_COUNT(phases); i++)
		phase = kes_str_find(kind, phases[i], NULL) ? phases[i] : phase;
	snprintf(callback->step, sizeof(callback->step), "%s%s%s",
		 event & RESUMING_EVENTS ? "resume" : "suspend", phase[0] ? " " : "", phase);
}

static void on_record(void *state, const struct kes_timeline_record *taken)
{
	struct suspend_devices *devices = state;
	const struct kes_record *record = taken->record;
	const struct kes_known_event *known =
		record->is_untimed ? kes_known_event_of(&devices->events, record->kind) : taken->known;
	if (record->type == KES_RECORD_GAP)
		devices->under_way.count = 0;
	if (known->type != KES_KNOWN_DEVICE_START && known->type != KES_KNOWN_DEVICE_END)
		return;
	const struct kes_str device = kes_known_text(known, record, 0),
			     driver = kes_str_trim(kes_known_text(known, record, 1));
	struct callback own = { .pid = record->pid, .from = record->time };
	snprintf(own.device, sizeof(own.device), "%.*s%s%.*s%s", KES_STR_ARG(device), driver.size ? " (" : "",
		 KES_STR_ARG(driver), driver.size ? ")" : "");
	for (size_t i = 0; i < devices->under_way.count; i++) {
		struct callback *open = &devices->under_way.at[i];
		if (open->pid != own.pid)
			continue;
		if (known->type == KES_KNOWN_DEVICE_END && strcmp(open->device, own.device) == 0 &&
		    open->from <= own.from)
			kes_tallies_time(&devices->tallies, "device_pm_callback_start",
					 kes_str_of(open->device), kes_str_of(open->step),
					 kes_moment_of_task(own.pid, open->from, own.from - open->from),
					 own.from - open->from);
		*open = devices->under_way.at[--devices->under_way.count];
		break;
	}
	if (known->type == KES_KNOWN_DEVICE_END)
		return;
	name_step(&own, kes_known_text(known, record, 2), kes_known_number(known, record, 3));
	devices->tallies.analysis.failed |= !KES_VEC_PUSH(&devices->under_way, own);
}

static void free_state(void *state)
{
	struct suspend_devices *devices = state;
	kes_known_events_free(&devices->events);
	KES_VEC_FREE(&devices->under_way);
	kes_tallies_free(&devices->tallies);
}

static const struct kes_column columns[] = KES_TALLY_COLUMNS("device", "step");

const struct kes_analysis_type kes_analysis_suspend_devices = {
	.layouts = { { "suspend_devices", "Suspend and resume, by device", columns, KES_SCREEN_TOP } },
	.state_size = sizeof(struct suspend_devices),
	.observer = { .on_record = on_record },
	.finish = kes_tallies_add_rows,
	.free = free_state,
};
