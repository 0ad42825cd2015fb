/* How long did each block device take, from a request's issue to its completion? */
#include <inttypes.h>
#include <stdio.h>

#include "analysis/analysis.h"
#include "analysis/distribution.h"
#include "base/clock.h"

enum {
	SECTOR_BYTES = 512,
	MINOR_BITS = 20,
	// A request that is under way at the end is worth a note if it is this old.
	STUCK_MS = 1000,
};

enum operation {
	READ,
	WRITE,
	FLUSH,
	DISCARD,
	OTHER,
};

static const char *const operation_names[] = { "read", "write", "flush", "discard", "other" };

/* One device's requests of one operation. */
struct queue {
	uint32_t device;
	enum operation operation;
	struct kes_map under_way;  // from a sector to one of the requests
	struct kes_distribution times;
	uint64_t bytes, worst_from;
};

struct request {
	uint64_t from, bytes;
	bool is_wanted;
	size_t next_free;  // 1 + another that is not in use; or 0
};

struct block_requests {
	struct kes_analysis analysis;
	struct kes_map index;
	KES_VEC(struct queue) queues;
	KES_VEC(struct request) requests;
	size_t first_free;
};

/* An F before another operation's letter says that a flush comes first. */
static enum operation operation_of(struct kes_str letters)
{
	static const char own[] = { [READ] = 'R', [WRITE] = 'W', [FLUSH] = 'F', [DISCARD] = 'D' };
	const bool has_flush_first =
		letters.size > 1 && letters.at[0] == 'F' && strchr("RWDFN", letters.at[1]);
	const char *found = letters.size ? memchr(own, letters.at[has_flush_first], sizeof(own)) : NULL;
	return found ? (enum operation)(found - own) : OTHER;
}

static bool issue(struct block_requests *all, struct queue *queue, uint64_t sector, struct request request)
{
	size_t index = all->first_free ? all->first_free - 1 : all->requests.count;
	// A request that the driver hands back is issued again.
	if (!kes_map_get(&queue->under_way, sector, &index)) {
		if (!KES_VEC_AT_GROWN(&all->requests, index) ||
		    !kes_map_put(&queue->under_way, sector, index))
			return false;
		all->first_free = all->requests.at[index].next_free;
	}
	all->requests.at[index] = request;
	return true;
}

static bool complete(struct block_requests *all, struct queue *queue, uint64_t sector, uint64_t time)
{
	size_t index;
	if (!kes_map_get(&queue->under_way, sector, &index))
		return true;
	kes_map_remove(&queue->under_way, sector);
	struct request *request = &all->requests.at[index];
	request->next_free = all->first_free;
	all->first_free = index + 1;
	if (!request->is_wanted || time < request->from ||
	    !kes_coverage_is_no_loss_since(kes_timeline_coverage(all->analysis.timeline), request->from))
		return true;
	queue->bytes += request->bytes;
	if (time - request->from >= queue->times.worst)
		queue->worst_from = request->from;
	return kes_distribution_add(&queue->times, time - request->from);
}

static void on_record(void *state, const struct kes_timeline_record *taken)
{
	struct block_requests *all = state;
	const struct kes_known_event *known = taken->known;
	const struct kes_record *record = taken->record;
	if (known->type != KES_KNOWN_BLOCK_ISSUE && known->type != KES_KNOWN_BLOCK_DONE)
		return;
	// A request is issued and completed by whichever task happens to run.
	const struct kes_coverage *coverage = kes_timeline_coverage(all->analysis.timeline);
	if (coverage->chooses_tasks || coverage->lacks_cpus) {
		kes_notes_add(all->analysis.notes,
			      "block requests are timed only when all tasks and CPUs are recorded");
		return;
	}
	const uint32_t device = (uint32_t)kes_known_number(known, record, KES_BLOCK_DEVICE);
	const enum operation operation = operation_of(kes_known_text(known, record, KES_BLOCK_OPERATION));
	const uint64_t sectors = kes_known_number(known, record, KES_BLOCK_SECTORS);
	const uint64_t sector = sectors ? kes_known_number(known, record, KES_BLOCK_SECTOR) : UINT64_MAX;
	struct queue *queue = KES_MAP_ITEM(&all->index, &all->queues, (uint64_t)operation << 32 | device,
					   (struct queue){ .device = device, .operation = operation });
	const struct request request = {
		record->time, sectors * SECTOR_BYTES,
		kes_timeline_wants(all->analysis.timeline, record->cpu, record->pid, record->time), 0
	};
	all->analysis.failed |= !queue || !(known->type == KES_KNOWN_BLOCK_ISSUE
						    ? issue(all, queue, sector, request)
						    : complete(all, queue, sector, record->time));
}

/* A driver's own commands are passed over, for their issue and their completion may not name one sector. */
static void note_stuck(const struct block_requests *all, const struct queue *queue, const char *device)
{
	const struct kes_timeline *timeline = all->analysis.timeline;
	const uint64_t end = kes_timeline_totals(timeline)->last_time;
	uint64_t oldest = end;
	for (size_t i = 0; queue->operation != OTHER && i < queue->under_way.capacity; i++) {
		const size_t index = queue->under_way.slots[i].value_plus_one;
		const struct request *request = index ? &all->requests.at[index - 1] : NULL;
		if (request && request->is_wanted &&
		    kes_coverage_is_no_loss_since(kes_timeline_coverage(timeline), request->from))
			oldest = KES_MIN(oldest, request->from);
	}
	const uint64_t age_ms = (end - oldest) / KES_NS_PER_MS;
	if (age_ms >= STUCK_MS)
		kes_notes_add(all->analysis.notes,
			      "a %s request to %s was still under way at the end, after %" PRIu64
			      " ms; only completed ones are in the table",
			      operation_names[queue->operation], device, age_ms);
}

static void finish(void *state)
{
	struct block_requests *all = state;
	const struct kes_capture *capture = kes_reader_capture(kes_timeline_reader(all->analysis.timeline));
	for (struct queue *queue = all->queues.at; queue < all->queues.at + all->queues.count; queue++) {
		char numbers[24];
		snprintf(numbers, sizeof(numbers), "%u:%u", queue->device >> MINOR_BITS,
			 queue->device % (1U << MINOR_BITS));
		const char *name = kes_capture_disk(capture, queue->device);
		const struct kes_row row = {
			.rank = queue->times.total,
			.moment = kes_moment_at(queue->worst_from, queue->times.worst),
			.durations = &queue->times,
			.cells = { kes_text_cell(name ? name : numbers),
				   kes_text_cell(operation_names[queue->operation]),
				   kes_number_cell(queue->times.count), kes_number_cell(queue->bytes),
				   kes_number_cell(queue->times.total),
				   kes_number_cell(kes_distribution_percentile(&queue->times, 50)),
				   kes_number_cell(kes_distribution_percentile(&queue->times, 99)),
				   kes_number_cell(queue->times.worst), kes_number_cell(queue->worst_from) }
		};
		note_stuck(all, queue, name ? name : numbers);
		if (queue->times.count)
			kes_table_add(all->analysis.tables[0], &row);
	}
}

static void free_state(void *state)
{
	struct block_requests *all = state;
	for (size_t i = 0; i < all->queues.count; i++) {
		kes_map_free(&all->queues.at[i].under_way);
		kes_distribution_free(&all->queues.at[i].times);
	}
	kes_map_free(&all->index);
	KES_VEC_FREE(&all->queues);
	KES_VEC_FREE(&all->requests);
}

static const struct kes_column columns[] = {
	{ "device", "device", KES_COLUMN_TEXT, KES_ROLE_NAME },
	{ "operation", "operation", KES_COLUMN_TEXT, KES_ROLE_KEY },
	{ "count", "count", KES_COLUMN_COUNT, KES_ROLE_EVENTS },
	{ "bytes", "bytes", KES_COLUMN_BYTES, KES_ROLE_COST },
	{ "total_ns", "time", KES_COLUMN_DURATION, KES_ROLE_COST },
	{ "median_ns", "median", KES_COLUMN_DURATION, KES_ROLE_TYPICAL },
	{ "p99_ns", "99%", KES_COLUMN_DURATION, KES_ROLE_WORST },
	{ "worst_ns", "worst", KES_COLUMN_DURATION, KES_ROLE_WORST },
	{ "worst_from_ns", "from", KES_COLUMN_MOMENT, KES_ROLE_DETAIL },
	{ 0 },
};

const struct kes_analysis_type kes_analysis_block_requests = {
	.layouts = { { "block_requests", "Block requests", columns, KES_SCREEN_TOP } },
	.state_size = sizeof(struct block_requests),
	.observer = { .on_record = on_record },
	.finish = finish,
	.free = free_state,
};
