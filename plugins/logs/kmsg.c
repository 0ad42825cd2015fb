#include "logs/kmsg.h"

#include <fcntl.h>

#include "base/clock.h"
#include "base/scope.h"
#include "logs/formats.h"
#include "logs/stamps.h"

enum {
	// The kernel refuses a read that its record does not fit.
	RECORD_BYTES_MAX = 8192,
	// Without the kernel's clock, a flood's end cannot be told from its lines' times.
	RECORDS_PER_READ_MAX = 1 << 16,
};

struct kes_kmsg {
	int fd;
	clockid_t session_clock;
	bool since_boot;
	struct kes_local_clock *clock;  // null if it cannot be read
	struct kes_stamps stamps;
	uint64_t reading_ns;  // when that was last done, on the session's clock
	bool knows_sequence, has_uncounted_loss;
	uint64_t next_sequence;
	struct kes_report_tracker reports;
	struct kes_buf message;
};

static void read_clocks(struct kes_kmsg *kmsg)
{
	struct kes_clock_reading reading;
	if (kmsg->clock && kes_local_clock_read(kmsg->clock, &reading))
		kes_stamps_add_reading(&kmsg->stamps, reading);
	kmsg->reading_ns = kes_clock_ns(kmsg->session_clock);
}

int kes_kmsg_open(clockid_t session_clock, bool since_boot, struct kes_kmsg **out, struct kes_error *err)
{
	KES_AUTO(fd) int fd = open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (fd < 0) {
		kes_error_set_errno(err, "open /dev/kmsg");
		return kes_advise(err, "; the kernel's log needs %s",
				  err->code == -ENOENT || err->code == -ENXIO
					  ? "CONFIG_PRINTK, and devtmpfs on /dev"
					  : "root, or CAP_SYSLOG");
	}
	struct kes_kmsg *kmsg = *out = malloc(sizeof(*kmsg));
	if (!kmsg)
		return kes_fail_memory(err);
	*kmsg = (struct kes_kmsg){ .fd = kes_take_fd(&fd),
				   .session_clock = session_clock,
				   .since_boot = since_boot,
				   .knows_sequence = since_boot,
				   .clock = kes_local_clock_open(session_clock) };
	// Without perf, it cannot be read once another source has changed the clock of the top-level buffer.
	read_clocks(kmsg);
	return 0;
}

void kes_kmsg_free(struct kes_kmsg *kmsg)
{
	if (kmsg->clock)
		kes_local_clock_free(kmsg->clock);
	kes_close(&kmsg->fd);
	kes_buf_free(&kmsg->message);
	free(kmsg);
}

bool kes_kmsg_has_exact_times(const struct kes_kmsg *kmsg)
{
	return kmsg->clock;
}

int kes_kmsg_fd(const struct kes_kmsg *kmsg)
{
	return kmsg->fd;
}

/* Returns the record's size, or 0 when there is none for now. */
static size_t read_record(struct kes_kmsg *kmsg, char record[RECORD_BYTES_MAX])
{
	ssize_t size;
	while ((size = read(kmsg->fd, record, RECORD_BYTES_MAX)) < 0 && (errno == EPIPE || errno == EINTR))
		kmsg->has_uncounted_loss |= errno == EPIPE && !kmsg->knows_sequence;
	return size > 0 ? (size_t)size : 0;
}

/* The old lines are read, and not skipped by a seek: only the last one's number lets the first loss be
 * counted. */
static void pass_old_lines(struct kes_kmsg *kmsg)
{
	char record[RECORD_BYTES_MAX];
	struct kes_line line;
	uint64_t sequence;
	size_t size = 0;
	for (uint32_t i = 0; i < RECORDS_PER_READ_MAX && (size = read_record(kmsg, record)); i++) {
		if (kes_kmsg_parse((struct kes_str){ record, size }, &kmsg->message, &sequence, &line)) {
			kmsg->next_sequence = sequence + 1;
			kmsg->knows_sequence = true;
		}
	}
	if (size) {
		lseek(kmsg->fd, 0, SEEK_END);
		kmsg->knows_sequence = false;
	}
	kmsg->has_uncounted_loss = false;
}

void kes_kmsg_begin(struct kes_kmsg *kmsg)
{
	read_clocks(kmsg);
	kmsg->stamps.earlier = kmsg->stamps.later;
	if (!kmsg->since_boot) {
		pass_old_lines(kmsg);
	} else if (kmsg->session_clock == CLOCK_BOOTTIME) {
		const int64_t slept_ns =
			(int64_t)(kes_clock_ns(CLOCK_BOOTTIME) - kes_clock_ns(CLOCK_MONOTONIC));
		const bool has_slept = slept_ns > (int64_t)KES_NS_PER_MS;
		kmsg->stamps.earlier = (struct kes_clock_reading){ 0, kmsg->stamps.later.offset_ns -
									      (has_slept ? slept_ns : 0) };
	}
}

static void set_time(struct kes_kmsg *kmsg, struct kes_line *line)
{
	if (!kmsg->clock) {
		line->time_ns = kes_clock_ns(kmsg->session_clock);
		line->is_time_approximate = true;
		return;
	}
	if (kes_stamps_need_reading(&kmsg->stamps, line->local_ns))
		read_clocks(kmsg);
	kes_stamps_convert(&kmsg->stamps, line);
	line->is_time_approximate |= kes_stamps_need_reading(&kmsg->stamps, line->local_ns);
}

/* Returns the record's time. */
static uint64_t take_record(struct kes_kmsg *kmsg, struct kes_str record, const struct kes_line_sink *sink)
{
	struct kes_line line;
	uint64_t sequence;
	if (!kes_kmsg_parse(record, &kmsg->message, &sequence, &line))
		return 0;
	const uint64_t lost = kmsg->knows_sequence ? sequence - KES_MIN(sequence, kmsg->next_sequence) : 0;
	if (lost && kmsg->clock && kes_stamps_need_reading(&kmsg->stamps, line.local_ns))
		read_clocks(kmsg);
	if (lost)
		kes_stamps_note_loss(&kmsg->stamps);
	set_time(kmsg, &line);
	if (lost || kmsg->has_uncounted_loss)
		sink->take_loss(sink->context, lost, line.time_ns);
	kmsg->has_uncounted_loss = false;
	kmsg->knows_sequence = true;
	kmsg->next_sequence = sequence + 1;
	struct kes_str rest = line.message;
	do {
		line.message = kes_str_cut(&rest, '\n');
		line.report = kes_log_is_beside_reports(line.level, line.message)
				      ? KES_REPORT_NONE
				      : kes_report_tracker_take(&kmsg->reports, line.message, line.time_ns);
		sink->take(sink->context, &line);
	} while (rest.size);
	return line.time_ns;
}

void kes_kmsg_read(struct kes_kmsg *kmsg, const struct kes_line_sink *sink)
{
	const uint64_t began_ns = kes_clock_ns(kmsg->session_clock);
	char record[RECORD_BYTES_MAX];
	size_t size;
	for (uint32_t i = 0; (size = read_record(kmsg, record)); i++) {
		const uint64_t time_ns = take_record(kmsg, (struct kes_str){ record, size }, sink);
		if (kmsg->clock ? time_ns > began_ns : i == RECORDS_PER_READ_MAX)
			return;
	}
	if (began_ns > kmsg->reading_ns + KES_NS_PER_S)
		read_clocks(kmsg);
}
