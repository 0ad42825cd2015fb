#include "logs/syslog_memory.h"

#include <sys/shm.h>

#include "base/clock.h"
#include "base/scope.h"
#include "logs/formats.h"

enum {
	BUSYBOX_KEY = 0x414e4547
};

/* Each line ends with "\n" and a zero byte, and may wrap around the ring's end. */
struct segment {
	uint32_t size, tail;
	char ring[];
};

static void detach(struct kes_syslog_memory *memory)
{
	if (memory->segment)
		shmdt(memory->segment);
	memory->segment = NULL;
}

/* Any user can make a segment with that key, so it must be root's or ours. */
static void attach(struct kes_syslog_memory *memory, int id)
{
	struct shmid_ds status;
	if (id < 0 || shmctl(id, IPC_STAT, &status) < 0 || status.shm_segsz <= sizeof(struct segment) ||
	    (status.shm_perm.cuid && status.shm_perm.cuid != geteuid()))
		return;
	const struct segment *segment = shmat(id, NULL, SHM_RDONLY);
	if ((intptr_t)segment == -1)
		return;
	memory->segment = segment;
	memory->id = id;
	memory->size = segment->size;
	memory->position = 0;
	memset(memory->mark, 0, sizeof(memory->mark));
	if (memory->size <= KES_SYSLOG_MARK_BYTES || memory->size > status.shm_segsz - sizeof(*segment))
		detach(memory);
}

static uint32_t tail_of(const struct kes_syslog_memory *memory)
{
	const struct segment *segment = memory->segment;
	return __atomic_load_n(&segment->tail, __ATOMIC_ACQUIRE) % memory->size;
}

static void copy_mark(const struct kes_syslog_memory *memory, char mark[KES_SYSLOG_MARK_BYTES])
{
	const struct segment *segment = memory->segment;
	for (uint32_t i = 0; i < KES_SYSLOG_MARK_BYTES; i++)
		mark[i] = segment->ring[(memory->position + memory->size - 1 - i) % memory->size];
}

void kes_syslog_memory_begin(struct kes_syslog_memory *memory)
{
	detach(memory);
	attach(memory, shmget(BUSYBOX_KEY, 0, 0));
	if (!memory->segment)
		return;
	memory->position = tail_of(memory);
	copy_mark(memory, memory->mark);
}

static void read_new(struct kes_syslog_memory *memory, const struct kes_line_sink *sink)
{
	const struct segment *segment = memory->segment;
	const uint64_t time_ns = kes_clock_ns(memory->clock);
	const uint32_t tail = tail_of(memory);
	char mark[KES_SYSLOG_MARK_BYTES];
	copy_mark(memory, mark);
	const bool has_gone_round = memcmp(mark, memory->mark, sizeof(mark)) != 0;
	const uint32_t from = has_gone_round ? (tail + 1) % memory->size : memory->position;
	memory->text.size = 0;
	kes_buf_add(&memory->text, segment->ring + from, (from <= tail ? tail : memory->size) - from);
	kes_buf_add(&memory->text, segment->ring, from <= tail ? 0 : tail);
	struct kes_str rest = kes_buf_str(&memory->text);
	if (has_gone_round) {
		sink->take_loss(sink->context, 0, time_ns);
		kes_str_cut(&rest, '\0');
	}
	// A line that wraps is written in two steps.
	while (memchr(rest.at, '\0', rest.size)) {
		struct kes_str text = kes_str_cut(&rest, '\0');
		text.size = KES_MIN(text.size - kes_str_ends(text, "\n"), (size_t)KES_LOG_LINE_MAX);
		struct kes_line line;
		if (!text.size || (kes_syslog_parse(text, &line) && memory->skips_kernel))
			continue;
		line.time_ns = time_ns;
		line.is_time_approximate = true;
		sink->take(sink->context, &line);
	}
	memory->position = (tail + memory->size - (uint32_t)rest.size) % memory->size;
	copy_mark(memory, memory->mark);
}

void kes_syslog_memory_read(struct kes_syslog_memory *memory, const struct kes_line_sink *sink)
{
	const int id = shmget(BUSYBOX_KEY, 0, 0);
	if (memory->segment)
		read_new(memory, sink);
	if (memory->segment && id == memory->id)
		return;
	detach(memory);
	attach(memory, id);
	if (memory->segment)
		read_new(memory, sink);
}

void kes_syslog_memory_free(struct kes_syslog_memory *memory)
{
	detach(memory);
	kes_buf_free(&memory->text);
}
