#include "viewer/index/listing.h"

#define CURE "To see the others, choose a span with --from and --to"

static const struct {
	const char *kind;  // a TrackKind
	const char *name;  // which follows its owner's
} types[KES_TRACK_TYPES] = {
	[KES_TRACK_RUNS] = { "cpu", NULL },
	[KES_TRACK_STATES] = { "thread", NULL },
	[KES_TRACK_INTERRUPTS] = { "interrupts", "interrupts" },
	[KES_TRACK_MARKERS] = { "slices", "slices" },
	[KES_TRACK_WORK] = { "slices", "work" },
	[KES_TRACK_INITCALLS] = { "slices", "initcalls" },
	[KES_TRACK_SYSCALLS] = { "slices", "system calls" },
	[KES_TRACK_PROBES] = { "slices", "probes" },
	[KES_TRACK_CALLS] = { "calls", "calls" },
	[KES_TRACK_UNKNOWN_SLICES] = { "gaps", "lost slices" },
	[KES_TRACK_SAMPLES] = { "samples", "samples" },
	[KES_TRACK_FAULTS] = { "events", "page faults" },
	[KES_TRACK_EVENTS] = { "events", "events" },
	[KES_TRACK_WAKE_UPS] = { "events", "wake-ups" },
	[KES_TRACK_FREQUENCY] = { "counter", "frequency" },
	[KES_TRACK_IDLE_STATE] = { "counter", "idle state" },
	[KES_TRACK_HEAP] = { "heap", "live heap" },
	[KES_TRACK_TRIGGERS] = { "triggers", NULL },
	[KES_TRACK_GAPS] = { "gaps", NULL },
	[KES_TRACK_LOGS] = { "logs", NULL },
	[KES_TRACK_NAMED_SLICES] = { "slices", NULL },
	[KES_TRACK_NAMED_EVENTS] = { "events", NULL },
	[KES_TRACK_COUNTER] = { "counter", NULL },
};

/* In the order in which they are shown. */
enum section {
	OF_SESSION,
	OF_CPUS,
	OF_LOGS,
	OF_PROCESSES,
	OF_SOURCES,
};

struct process {
	uint32_t pid;
	uint64_t birth;
	uint64_t weight;  // by which processes are ordered, the greatest first
	const char *name;
};

struct kes_listed_track {
	const struct kes_track *track;
	enum section section;
	struct process process;
};

static enum section section_of(const struct kes_track *track)
{
	if (track->owner)
		return track->owner->pid ? OF_PROCESSES : OF_CPUS;
	if (track->type == KES_TRACK_TRIGGERS || track->type == KES_TRACK_GAPS)
		return OF_SESSION;
	return track->type == KES_TRACK_LOGS ? OF_LOGS : OF_SOURCES;
}

/* With switches, a wake-up is shown as the start of a wait, and so are those few before the first switch. */
static bool may_be_listed(const struct kes_tracks *tracks, const struct kes_track *track)
{
	return track && (!track->owner || track->owner->is_wanted) &&
	       !(track->type == KES_TRACK_WAKE_UPS && kes_timeline_has_switches(tracks->timeline));
}

static uint64_t weight_of(const struct kes_track *track)
{
	return track->owner ? kes_track_owner_weight(track->owner) : track->item_count;
}

static int by_weight(const void *left, const void *right)
{
	const struct kes_listed_track *a = left, *b = right;
	if (a->process.weight != b->process.weight)
		return KES_COMPARE(b->process.weight, a->process.weight);
	return KES_COMPARE(a->track->id, b->track->id);
}

/* Adds the section's tracks, or the @most that weigh most. */
static bool add_section(struct kes_listing *listing, const struct kes_tracks *tracks, enum section section,
			size_t most)
{
	const size_t first = listing->tracks.count;
	for (size_t i = 0; i < tracks->all.count; i++) {
		const struct kes_track *track = tracks->all.at[i];
		if (may_be_listed(tracks, track) && section_of(track) == section &&
		    !KES_VEC_PUSH(&listing->tracks, (struct kes_listed_track){
							    track, section, { .weight = weight_of(track) } }))
			return false;
	}
	if (listing->tracks.count - first <= most)
		return true;
	qsort(listing->tracks.at + first, listing->tracks.count - first, sizeof(*listing->tracks.at),
	      by_weight);
	listing->tracks.count = first + most;
	return true;
}

static int compare_processes(const struct process *a, const struct process *b)
{
	return a->pid != b->pid ? KES_COMPARE(a->pid, b->pid) : KES_COMPARE(a->birth, b->birth);
}

static int by_process(const void *left, const void *right)
{
	const struct kes_listed_track *a = left, *b = right;
	return compare_processes(&a->process, &b->process);
}

static int compare_within_group(const struct kes_track *a, const struct kes_track *b)
{
	const struct kes_track_owner *one = a->owner, *other = b->owner;
	if (one && other && one->pid != other->pid)
		return KES_COMPARE(one->pid, other->pid);
	if (one && other && one->first_time != other->first_time)
		return KES_COMPARE(one->first_time, other->first_time);
	if (a->type != b->type)
		return KES_COMPARE(a->type, b->type);
	if (one && other && one->cpu != other->cpu)
		return KES_COMPARE(one->cpu, other->cpu);
	const int by_name = a->name && b->name ? strverscmp(a->name, b->name) : 0;
	return by_name ? by_name : KES_COMPARE(a->id, b->id);
}

static int by_place(const void *left, const void *right)
{
	const struct kes_listed_track *a = left, *b = right;
	if (a->section != b->section)
		return KES_COMPARE(a->section, b->section);
	if (a->process.weight != b->process.weight)
		return KES_COMPARE(b->process.weight, a->process.weight);
	const int by_group = a->section == OF_SOURCES ? strcmp(a->track->group, b->track->group)
						      : compare_processes(&a->process, &b->process);
	return by_group ? by_group : compare_within_group(a->track, b->track);
}

static struct process process_of(const struct kes_tracks *tracks, const struct kes_track_owner *thread)
{
	if (!thread->tgid)
		return (struct process){ .pid = thread->pid, .birth = thread->first_time };
	return (struct process){ .pid = thread->tgid,
				 .birth = kes_coverage_birth_of(kes_timeline_coverage(tracks->timeline),
								thread->tgid, thread->last_time) };
}

/*
 * Names the process that @count tracks belong to, and weighs it. While the index grows, processes have no
 * weight, so that they keep their places. The recorder's own have none either.
 */
static void describe_process(const struct kes_tracks *tracks, struct kes_listed_track *first, size_t count)
{
	struct process process = first->process;
	uint64_t last_time = 0;
	for (size_t i = 0; i < count; i++) {
		const struct kes_track *track = first[i].track;
		process.weight += track->type == KES_TRACK_STATES ? track->owner->busy_ns : track->item_count;
		process.name = track->owner->pid == process.pid ? track->owner->latest_name : process.name;
		last_time = KES_MAX(last_time, track->owner->last_time);
	}
	if (!process.name)
		process.name = kes_timeline_task(tracks->timeline, process.pid, last_time)->name;
	if (!tracks->is_finished || strcmp(process.name, KES_AGENT_COMM) == 0)
		process.weight = 0;
	for (size_t i = 0; i < count; i++)
		first[i].process = process;
}

int kes_listing_fill(struct kes_listing *listing, const struct kes_tracks *tracks, struct kes_error *err)
{
	if (!add_section(listing, tracks, OF_PROCESSES, KES_LISTED_OF_THREADS_MAX))
		return kes_fail_memory(err);
	const size_t of_processes = listing->tracks.count;
	for (size_t i = 0; i < of_processes; i++)
		listing->tracks.at[i].process = process_of(tracks, listing->tracks.at[i].track->owner);
	KES_VEC_SORT(&listing->tracks, by_process);
	for (size_t first = 0, end = 0; first < of_processes; first = end) {
		while (end < of_processes &&
		       by_process(&listing->tracks.at[first], &listing->tracks.at[end]) == 0)
			end++;
		describe_process(tracks, &listing->tracks.at[first], end - first);
	}
	if (!add_section(listing, tracks, OF_SESSION, SIZE_MAX) ||
	    !add_section(listing, tracks, OF_CPUS, SIZE_MAX) ||
	    !add_section(listing, tracks, OF_LOGS, SIZE_MAX) ||
	    !add_section(listing, tracks, OF_SOURCES, KES_LISTED_OF_SOURCES_MAX))
		return kes_fail_memory(err);
	for (size_t i = of_processes; i < listing->tracks.count; i++)
		listing->tracks.at[i].process.weight = 0;
	KES_VEC_SORT(&listing->tracks, by_place);
	return 0;
}

void kes_auto_listing(struct kes_listing *listing)
{
	KES_VEC_FREE(&listing->tracks);
}

const struct kes_track *kes_listing_track(const struct kes_listing *listing, size_t index)
{
	return listing->tracks.at[index].track;
}

static void add_name(struct kes_buf *out, const struct kes_track *track)
{
	const struct kes_track_owner *owner = track->owner;
	if (track->name)
		kes_buf_add_text(out, track->name);
	else if (owner->pid)
		kes_buf_printf(out, "%s %u", owner->latest_name, owner->pid);
	else
		kes_buf_printf(out, "CPU %u", owner->cpu);
	if (types[track->type].name)
		kes_buf_printf(out, " %s", types[track->type].name);
}

static void add_group(struct kes_buf *out, const struct kes_listed_track *listed)
{
	if (listed->section == OF_PROCESSES)
		kes_buf_printf(out, "%s %u", listed->process.name, listed->process.pid);
	else
		kes_buf_add_text(out, listed->section == OF_CPUS ? "CPUs" : listed->track->group);
}

static void add_track(struct kes_json *json, const struct kes_listed_track *listed, struct kes_buf *text)
{
	const struct kes_track *track = listed->track;
	kes_json_begin_object(json, NULL);
	kes_json_unsigned(json, "id", track->id);
	kes_json_text(json, "kind", types[track->type].kind);
	text->size = 0;
	add_name(text, track);
	kes_json_str(json, "name", kes_buf_str(text));
	text->size = 0;
	add_group(text, listed);
	kes_json_str(json, "group", kes_buf_str(text));
	if (track->owner)
		kes_json_unsigned(json, track->owner->pid ? "pid" : "cpu",
				  track->owner->pid ? track->owner->pid : track->owner->cpu);
	kes_json_unsigned(json, "lanes", track->lanes.count);
	if (track->owner && (track->type == KES_TRACK_RUNS || track->type == KES_TRACK_STATES))
		kes_json_unsigned(json, "busy_ns", track->owner->busy_ns);
	if (track->unit) {
		kes_json_text(json, "unit", track->unit);
		kes_json_real(json, "min", track->min);
		kes_json_real(json, "max", track->max);
	}
	kes_json_end_object(json);
}

int kes_listing_json(const struct kes_listing *listing, const struct kes_tracks *tracks,
		     struct kes_json *json, const char *key, struct kes_error *err)
{
	KES_AUTO(buf) struct kes_buf text = { 0 };
	kes_json_begin_object(json, key);
	kes_json_unsigned(json, "revision", tracks->revision);
	kes_json_begin_array(json, "tracks");
	for (size_t i = 0; i < listing->tracks.count; i++)
		add_track(json, &listing->tracks.at[i], &text);
	kes_json_end_array(json);
	kes_json_end_object(json);
	return kes_buf_check(&text, err);
}

void kes_listing_add_notes(const struct kes_tracks *tracks, struct kes_notes *notes)
{
	size_t counts[OF_SOURCES + 1] = { [OF_PROCESSES] = (size_t)tracks->dropped_tracks };
	for (size_t i = 0; tracks->all.count > KES_LISTED_OF_SOURCES_MAX && i < tracks->all.count; i++) {
		const struct kes_track *track = tracks->all.at[i];
		if (may_be_listed(tracks, track))
			counts[section_of(track)]++;
	}
	if (counts[OF_PROCESSES] > KES_LISTED_OF_THREADS_MAX)
		kes_notes_add(notes,
			      "of the threads' %zu tracks, the timeline has the %u of the busiest; the CPUs' "
			      "tracks "
			      "have every thread. " CURE,
			      counts[OF_PROCESSES], KES_LISTED_OF_THREADS_MAX);
	if (counts[OF_SOURCES] > KES_LISTED_OF_SOURCES_MAX)
		kes_notes_add(notes, "of the sources' %zu tracks, the timeline has the %u fullest. " CURE,
			      counts[OF_SOURCES], KES_LISTED_OF_SOURCES_MAX);
}
