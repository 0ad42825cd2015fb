#include "logs/line_queue.h"

#include "base/protobuf.h"
#include "base/scope.h"
#include "packet.pb-c.h"

enum {
	LINES_PER_PACKET = 128,
	// A line that is more out of order than this takes a neighbour's time, so that adding takes bounded
	// time.
	REORDER_STEPS_MAX = 256,
};

enum importance {
	ORDINARY,
	ERROR,
	KERNEL_WARNING,
	OOPS,
	TRIGGER,
	IMPORTANCES,
};

struct entry {
	struct entry *older, *newer;
	uint64_t number;       // keeps the order of lines with the same time
	struct kes_line line;  // its texts are in @text
	bool is_loss;
	uint64_t lost;
	char text[];
};

/* What it has dropped is older than all that it holds. */
struct lane {
	struct entry *oldest, *newest;
	size_t bytes;
	uint64_t dropped, dropped_until_ns;
	bool has_uncounted_loss;
};

struct kes_line_queue {
	const char *const *origins;
	size_t bytes, limit_bytes;
	uint64_t added, packed_until_ns;
	size_t lane_count;
	struct lane lanes[];
};

struct kes_line_queue *kes_line_queue_new(const char *const *origins, size_t count, size_t limit_bytes)
{
	struct kes_line_queue *queue = calloc(1, sizeof(*queue) + count * IMPORTANCES * sizeof(struct lane));
	if (queue) {
		queue->origins = origins;
		queue->limit_bytes = limit_bytes;
		queue->lane_count = count * IMPORTANCES;
	}
	return queue;
}

static size_t size_of(const struct kes_line *line)
{
	return sizeof(struct entry) + line->tag.size + line->message.size;
}

static struct entry *take_oldest(struct kes_line_queue *queue, struct lane *lane)
{
	struct entry *entry = lane->oldest;
	lane->oldest = entry->newer;
	*(lane->oldest ? &lane->oldest->older : &lane->newest) = NULL;
	lane->bytes -= size_of(&entry->line);
	queue->bytes -= size_of(&entry->line);
	return entry;
}

void kes_line_queue_free(struct kes_line_queue *queue)
{
	for (size_t i = 0; i < queue->lane_count; i++)
		while (queue->lanes[i].oldest)
			free(take_oldest(queue, &queue->lanes[i]));
	free(queue);
}

static void count_dropped(struct lane *lane, const struct entry *entry)
{
	lane->dropped += entry->is_loss ? entry->lost : 1;
	lane->has_uncounted_loss |= entry->is_loss && !entry->lost;
	lane->dropped_until_ns = KES_MAX(lane->dropped_until_ns, entry->line.time_ns);
}

static void trim(struct kes_line_queue *queue)
{
	while (queue->bytes > queue->limit_bytes) {
		struct lane *fullest = &queue->lanes[0];
		for (size_t i = 1; i < queue->lane_count; i++)
			if (queue->lanes[i].bytes > fullest->bytes)
				fullest = &queue->lanes[i];
		KES_AUTO(free) struct entry *entry = take_oldest(queue, fullest);
		count_dropped(fullest, entry);
	}
}

static void delay_to(struct kes_line *line, uint64_t time_ns)
{
	line->is_time_approximate |= line->time_ns < time_ns;
	line->time_ns = KES_MAX(line->time_ns, time_ns);
}

static void insert(struct kes_line_queue *queue, struct lane *lane, const struct entry *given)
{
	const struct kes_line *line = &given->line;
	struct entry *entry = malloc(size_of(line));
	if (!entry) {
		count_dropped(lane, given);
		return;
	}
	*entry = *given;
	entry->number = ++queue->added;
	entry->line.tag.at = line->tag.size ? memcpy(entry->text, line->tag.at, line->tag.size) : "";
	entry->line.message.at = line->message.size ? memcpy(entry->text + line->tag.size, line->message.at,
							     line->message.size)
						    : "";
	delay_to(&entry->line, queue->packed_until_ns);
	struct entry *older = lane->newest;
	for (size_t i = 0; older && older->line.time_ns > entry->line.time_ns && i < REORDER_STEPS_MAX; i++)
		older = older->older;
	delay_to(&entry->line, older ? older->line.time_ns : 0);
	entry->older = older;
	entry->newer = older ? older->newer : lane->oldest;
	*(older ? &older->newer : &lane->oldest) = entry;
	*(entry->newer ? &entry->newer->older : &lane->newest) = entry;
	lane->bytes += size_of(line);
	queue->bytes += size_of(line);
	trim(queue);
}

void kes_line_queue_add(struct kes_line_queue *queue, size_t origin, const struct kes_line *line,
			bool is_trigger)
{
	const enum importance importance = is_trigger                           ? TRIGGER
					   : line->report == KES_REPORT_OOPS    ? OOPS
					   : line->report == KES_REPORT_WARNING ? KERNEL_WARNING
					   : line->level <= KES_LEVEL_ERR       ? ERROR
										: ORDINARY;
	insert(queue, &queue->lanes[origin * IMPORTANCES + importance], &(struct entry){ .line = *line });
}

void kes_line_queue_add_loss(struct kes_line_queue *queue, size_t origin, uint64_t count, uint64_t time_ns)
{
	insert(queue, &queue->lanes[origin * IMPORTANCES + ORDINARY],
	       &(struct entry){ .line.time_ns = time_ns, .is_loss = true, .lost = count });
}

bool kes_line_queue_is_empty(const struct kes_line_queue *queue)
{
	return !queue->bytes;
}

bool kes_line_queue_is_half_full(const struct kes_line_queue *queue)
{
	return queue->bytes > queue->limit_bytes / 2;
}

static bool has_dropped(const struct lane *lane)
{
	return lane->dropped || lane->has_uncounted_loss;
}

static uint64_t next_time_ns(const struct lane *lane)
{
	return has_dropped(lane) ? lane->dropped_until_ns : lane->oldest->line.time_ns;
}

static uint64_t next_number(const struct lane *lane)
{
	return has_dropped(lane) ? 0 : lane->oldest->number;
}

static struct lane *earliest_lane(struct kes_line_queue *queue, uint64_t until_ns)
{
	struct lane *earliest = NULL;
	for (struct lane *lane = queue->lanes; lane < queue->lanes + queue->lane_count; lane++) {
		if ((!lane->oldest && !has_dropped(lane)) || next_time_ns(lane) > until_ns)
			continue;
		if (!earliest || next_time_ns(lane) < next_time_ns(earliest) ||
		    (next_time_ns(lane) == next_time_ns(earliest) &&
		     next_number(lane) < next_number(earliest)))
			earliest = lane;
	}
	return earliest;
}

static void describe(const struct entry *entry, Kestrace__LogLines__Line *out)
{
	const struct kes_line *line = &entry->line;
	if (entry->is_loss) {
		KES_SET(out, dropped, entry->lost);
		return;
	}
	KES_SET(out, message, kes_message_bytes(line->message));
	if (line->level != KES_LEVEL_UNKNOWN)
		KES_SET(out, level, line->level);
	if (line->pid)
		KES_SET(out, pid, line->pid);
	if (line->tag.size)
		KES_SET(out, tag, kes_message_bytes(line->tag));
	if (line->is_time_approximate)
		KES_SET(out, is_time_approximate, true);
	if (line->is_kernels)
		KES_SET(out, local_ns, line->local_ns);
}

/* Returns the entry that @out views, which the caller frees; or null. */
static struct entry *take_next(struct kes_line_queue *queue, struct lane *lane, Kestrace__LogLines__Line *out)
{
	*out = (Kestrace__LogLines__Line)KESTRACE__LOG_LINES__LINE__INIT;
	queue->packed_until_ns = KES_MAX(queue->packed_until_ns, next_time_ns(lane));
	KES_SET(out, time_ns, queue->packed_until_ns);
	KES_SET(out, origin,
		kes_message_bytes(kes_str_of(queue->origins[(size_t)(lane - queue->lanes) / IMPORTANCES])));
	if (has_dropped(lane)) {
		KES_SET(out, dropped, lane->dropped);
		lane->has_uncounted_loss &= lane->dropped != 0;
		lane->dropped = 0;
		return NULL;
	}
	struct entry *entry = take_oldest(queue, lane);
	delay_to(&entry->line, queue->packed_until_ns);
	describe(entry, out);
	return entry;
}

bool kes_line_queue_pack(struct kes_line_queue *queue, uint64_t until_ns, struct kes_packed_lines *out)
{
	Kestrace__LogLines__Line lines[LINES_PER_PACKET], *pointers[LINES_PER_PACKET];
	struct entry *entries[LINES_PER_PACKET];
	size_t count = 0;
	for (struct lane *lane; count < LINES_PER_PACKET && (lane = earliest_lane(queue, until_ns)); count++)
		entries[count] = take_next(queue, lane, pointers[count] = &lines[count]);
	if (!count)
		return false;
	Kestrace__LogLines message = KESTRACE__LOG_LINES__INIT;
	message.n_lines = count;
	message.lines = pointers;
	out->packet.size = 0;
	kes_message_pack(&KES_PACKET(LOG_LINES, log_lines, &message)->base, &out->packet);
	out->first_ns = lines[0].time_ns;
	out->last_ns = lines[count - 1].time_ns;
	while (count)
		free(entries[--count]);
	return true;
}
