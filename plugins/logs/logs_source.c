#include "logs/logs_source.h"

#include <fnmatch.h>
#include <stdio.h>
#include <sys/inotify.h>

#include "base/clock.h"
#include "base/scope.h"
#include "common/emit.h"
#include "logs/followed_file.h"
#include "logs/journal.h"
#include "logs/kmsg.h"
#include "logs/line_queue.h"
#include "logs/syslog_memory.h"

enum {
	FILES_MAX = 16,
	BUFFER_KB_MIN = 64,
	BUFFER_KB_MAX = 1 << 20,
	// All of a boot's lines are read at once.
	BOOT_BUFFER_KB = 8192,
	// The kernel stamps a line before it stores it, and a syslog daemon passes one on a little later.
	SHORT_DELAY_MS = 50,
	// Whether there is spare room is known only a little later, so writing pauses after so much.
	BYTES_PER_TURN = 256 << 10,
	READ_WHILE_WAITING_MS = 20,
	// A flood is read in batches, so that it does not wake this process for each line.
	PAUSE_MS = 1,
	PAUSE_AFTER_WAKES = 100,
};

/* The origins. The further files follow. */
enum {
	KERNEL,
	JOURNAL,
	SYSLOG,
	FIRST_FILE,
	ORIGINS_MAX = FIRST_FILE + FILES_MAX,
};

struct origin {
	struct source *source;
	struct kes_line_sink sink;
	struct kes_followed_file *file;  // null unless it is one
};

struct source {
	const struct kes_host *host;
	const Kestrace__LogsConfig *config;
	clockid_t clock;
	const char *names[ORIGINS_MAX];
	struct origin origins[ORIGINS_MAX];
	size_t origin_count;
	struct kes_kmsg *kmsg;
	struct kes_journal_reader *journal;
	struct kes_syslog_memory syslog_memory;  // read if the origin SYSLOG has a file
	bool has_lost_journal;
	int inotify_fd;
	struct kes_line_queue *queue;
	struct kes_packed_lines packed;
	uint64_t from_ns, to_ns;
	uint32_t wakes;  // since the last flush
	bool has_triggered;
};

static bool fires_trigger(struct source *source, const struct kes_line *line)
{
	if (!source->config->n_triggers || source->has_triggered || line->time_ns < source->from_ns)
		return false;
	// A glob may match the message alone, or with its tag as a report shows it.
	static const char prefix[] = "the log line ";
	char cause[sizeof(prefix) + 2 * (size_t)KES_LOG_LINE_MAX];
	snprintf(cause, sizeof(cause), "%s%.*s%s", prefix, (int)line->tag.size,
		 line->tag.size ? line->tag.at : "", line->tag.size ? ": " : "");
	char *const message = cause + strlen(cause);
	kes_str_copy(message, KES_LOG_LINE_MAX + 1, line->message);
	for (size_t i = 0; !source->has_triggered && i < source->config->n_triggers; i++)
		source->has_triggered = fnmatch(source->config->triggers[i], message, 0) == 0 ||
					(line->tag.size && fnmatch(source->config->triggers[i],
								   cause + strlen(prefix), 0) == 0);
	if (source->has_triggered)
		source->host->trigger(source->host, line->time_ns, cause);
	return source->has_triggered;
}

static void take_line(void *context, const struct kes_line *line)
{
	const struct origin *origin = context;
	struct source *source = origin->source;
	const size_t index = (size_t)(origin - source->origins);
	kes_line_queue_add(source->queue, index, line, fires_trigger(source, line));
}

static void take_loss(void *context, uint64_t count, uint64_t time_ns)
{
	const struct origin *origin = context;
	kes_line_queue_add_loss(origin->source->queue, (size_t)(origin - origin->source->origins), count,
				time_ns);
}

static void read_journal(struct source *source)
{
	if (!source->journal || kes_journal_reader_read(source->journal, source->from_ns, source->to_ns,
							&source->origins[JOURNAL].sink))
		return;
	source->host->watch(source->host, kes_journal_reader_fd(source->journal), NULL);
	kes_journal_reader_free(KES_TAKE(source->journal));
	source->has_lost_journal = true;
	take_loss(&source->origins[JOURNAL], 0, source->host->now_ns(source->host));
}

static void read_kernel(struct source *source)
{
	if (source->kmsg)
		kes_kmsg_read(source->kmsg, &source->origins[KERNEL].sink);
}

/* Returns true if a file has more. */
static bool read_all(struct source *source)
{
	read_kernel(source);
	read_journal(source);
	if (source->origins[SYSLOG].file)
		kes_syslog_memory_read(&source->syslog_memory, &source->origins[SYSLOG].sink);
	char events[4096];
	if (source->inotify_fd >= 0 && read(source->inotify_fd, events, sizeof(events)) < 0)
		events[0] = 0;
	bool has_more = false;
	for (struct origin *origin = source->origins; origin < source->origins + source->origin_count;
	     origin++)
		has_more |= origin->file && kes_followed_file_read(origin->file, &origin->sink);
	return has_more;
}

static void read_while_waiting(void *context)
{
	const uint64_t until_ms = kes_now_ms() + READ_WHILE_WAITING_MS;
	while (read_all(context) && kes_now_ms() < until_ms)
		;
}

static int write_lines(struct source *source, uint64_t until_ns, size_t most_bytes, struct kes_error *err)
{
	struct kes_packed_lines *packed = &source->packed;
	for (size_t bytes = 0; bytes < most_bytes && kes_line_queue_pack(source->queue, until_ns, packed);
	     bytes += packed->packet.size) {
		KES_TRY(kes_buf_check(&packed->packet, err));
		KES_TRY(kes_emit_result(source->host->write_data(source->host, packed->first_ns,
								 packed->last_ns, packed->packet.data,
								 packed->packet.size),
					err));
	}
	return 0;
}

static int on_readable(void *context, struct kes_error *err);

/* A ring takes no lines until it is saved. */
static bool is_idle(const struct source *source)
{
	for (size_t i = 0; i < source->origin_count; i++)
		if (source->origins[i].file && kes_followed_file_needs_polling(source->origins[i].file))
			return false;
	return !source->syslog_memory.segment &&
	       (source->host->is_ring(source->host) || kes_line_queue_is_empty(source->queue));
}

static int take_turn(struct source *source, bool is_flush, struct kes_error *err)
{
	const struct kes_host *host = source->host;
	const uint64_t delay_ns = (source->journal ? KES_JOURNAL_DELAY_MS : SHORT_DELAY_MS) * KES_NS_PER_MS;
	const uint64_t now_ns = host->now_ns(host), settled_ns = now_ns - KES_MIN(now_ns, delay_ns);
	if (read_all(source))
		KES_TRY(kes_emit_result(host->set_timer(host, 0, on_readable), err));
	// It is better that a straggler gets an approximate time than that lines are dropped.
	const bool is_urgent = kes_line_queue_is_half_full(source->queue);
	if ((is_flush || is_urgent) && host->has_spare_room(host))
		KES_TRY(write_lines(source, is_urgent ? UINT64_MAX : settled_ns, BYTES_PER_TURN, err));
	if (is_flush)
		host->watermark(host, settled_ns);
	if (is_flush || !is_idle(source))
		host->set_idle(host, is_idle(source));
	return 0;
}

static int on_readable(void *context, struct kes_error *err)
{
	struct source *source = context;
	if (++source->wakes > PAUSE_AFTER_WAKES)
		kes_sleep_ms(PAUSE_MS);
	return take_turn(source, false, err);
}

static int flush(void *context, struct kes_error *err)
{
	struct source *source = context;
	source->wakes = 0;
	return take_turn(source, true, err);
}

static int enable(void *context, struct kes_error *err)
{
	struct source *source = context;
	const struct kes_host *host = source->host;
	source->from_ns = host->now_ns(host);
	if (source->kmsg)
		kes_kmsg_begin(source->kmsg);
	if (source->origins[SYSLOG].file)
		kes_syslog_memory_begin(&source->syslog_memory);
	for (size_t i = 0; i < source->origin_count; i++)
		if (source->origins[i].file)
			kes_followed_file_begin(source->origins[i].file);
	const int fds[] = { source->kmsg ? kes_kmsg_fd(source->kmsg) : -1,
			    source->journal ? kes_journal_reader_fd(source->journal) : -1,
			    source->inotify_fd };
	for (size_t i = 0; i < KES_COUNT(fds); i++)
		if (fds[i] >= 0)
			KES_TRY(kes_emit_result(host->watch(host, fds[i], on_readable), err));
	host->while_waiting(host, READ_WHILE_WAITING_MS, read_while_waiting);
	return 0;
}

/* The command's last lines are still on their way through the system's daemon. */
static void await_system_log(struct source *source)
{
	const uint64_t until_ms = kes_now_ms() + KES_JOURNAL_DELAY_MS;
	while (source->journal && kes_now_ms() < until_ms) {
		struct pollfd wanted = { .fd = kes_journal_reader_fd(source->journal), .events = POLLIN };
		poll(&wanted, 1, kes_timeout_until(until_ms));
		read_journal(source);
	}
	if (source->journal &&
	    poll(&(struct pollfd){ .fd = kes_journal_reader_fd(source->journal), .events = POLLIN }, 1, 0) >
		    0)
		take_loss(&source->origins[JOURNAL], 0, source->to_ns);
	if (!source->origins[SYSLOG].file)
		return;
	kes_sleep_ms(SHORT_DELAY_MS);
	kes_syslog_memory_read(&source->syslog_memory, &source->origins[SYSLOG].sink);
}

static int stop(void *context, struct kes_error *err)
{
	struct source *source = context;
	const struct kes_host *host = source->host;
	source->to_ns = host->now_ns(host);
	read_kernel(source);
	await_system_log(source);
	// A trigger may have been the first line of an oops.
	read_kernel(source);
	for (size_t i = 0; i < source->origin_count; i++) {
		struct origin *origin = &source->origins[i];
		if (!origin->file)
			continue;
		kes_followed_file_end(origin->file, &origin->sink);
		if (i >= FIRST_FILE && !kes_followed_file_has_existed(origin->file))
			kes_emit_warning(host, "the log %s never existed on the device", source->names[i]);
	}
	if (source->has_lost_journal)
		kes_emit_warning(
			host,
			"journalctl ended before the session, so the journal's later lines are missing");
	return write_lines(source, UINT64_MAX, SIZE_MAX, err);
}

static int follow(struct source *source, size_t origin, const char *path, struct kes_error *err)
{
	const struct kes_file_request request = { path, source->clock, source->inotify_fd,
						  source->kmsg != NULL };
	return kes_followed_file_open(&request, &source->origins[origin].file, err);
}

static const char *syslog_path(void)
{
	// Where there are both, the first has more.
	return access("/var/log/syslog", F_OK) == 0 ? "/var/log/syslog" : "/var/log/messages";
}

/* A log that is not to be had is only a warning: the others, and the events, are still worth recording. */
static void open_system_log(struct source *source)
{
	struct kes_error err;
	if (kes_journald_runs()) {
		if (kes_journal_reader_open(source->host, source->kmsg != NULL, &source->journal, &err) == 0)
			return;
		kes_emit_warning(source->host, "the journal is not recorded: %s", err.text);
	}
	source->syslog_memory =
		(struct kes_syslog_memory){ .clock = source->clock, .skips_kernel = source->kmsg != NULL };
	if (follow(source, SYSLOG, syslog_path(), &err) < 0)
		kes_emit_warning(source->host, "the system's log is not recorded: %s", err.text);
}

static void open_kernel_log(struct source *source)
{
	struct kes_error err;
	if (kes_kmsg_open(source->clock, source->config->since_boot, &source->kmsg, &err) < 0)
		kes_emit_warning(source->host, "the kernel's log is not recorded: %s", err.text);
	else if (!kes_kmsg_has_exact_times(source->kmsg))
		kes_emit_warning(source->host,
				 "the kernel's lines have their time of arrival: its clock moves only at "
				 "each tick, or cannot be read. That needs CONFIG_PERF_EVENTS, or tracefs "
				 "with its trace_clock at local");
}

static int open_files(struct source *source, struct kes_error *err)
{
	for (size_t i = 0; i < source->config->n_files; i++) {
		const char *path = source->config->files[i];
		bool is_followed = source->origins[SYSLOG].file && strcmp(path, syslog_path()) == 0;
		for (size_t j = FIRST_FILE; j < source->origin_count; j++)
			is_followed |= strcmp(path, source->names[j]) == 0;
		if (is_followed)
			continue;
		source->names[source->origin_count] = path;
		KES_TRY(follow(source, source->origin_count++, path, err));
	}
	return 0;
}

static int prepare(const struct kes_setup *setup, void **context, struct kes_error *err)
{
	const Kestrace__LogsConfig *config = (const Kestrace__LogsConfig *)setup->config;
	if (!KES_HOST_HAS(setup->host, is_ring))
		return kes_fail(err, -ENOTSUP,
				"this kestraced is older than its plugin logs; install both together");
	if (config->n_files > FILES_MAX)
		return kes_fail(err, -E2BIG, "a session follows at most %d files", FILES_MAX);
	if (config->buffer_size_kb < BUFFER_KB_MIN || config->buffer_size_kb > BUFFER_KB_MAX)
		return kes_fail(err, -EINVAL, "buffer_size_kb must be from %d to %d", BUFFER_KB_MIN,
				BUFFER_KB_MAX);
	struct source *source = *context = malloc(sizeof(*source));
	if (!source)
		return kes_fail_memory(err);
	*source = (struct source){ .host = setup->host,
				   .config = config,
				   .clock = setup->clock_id,
				   .names = { "kernel", "journal", "syslog" },
				   .origin_count = FIRST_FILE,
				   .inotify_fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC),
				   .to_ns = UINT64_MAX };
	for (struct origin *origin = source->origins; origin < source->origins + ORIGINS_MAX; origin++)
		*origin = (struct origin){ source, { take_line, take_loss, origin }, NULL };
	const bool names_none = !config->has_kernel && !config->has_system && !config->n_files;
	if (names_none || config->kernel)
		open_kernel_log(source);
	if (names_none || config->system)
		open_system_log(source);
	KES_TRY(open_files(source, err));
	const size_t size_kb =
		config->since_boot && !config->has_buffer_size_kb ? BOOT_BUFFER_KB : config->buffer_size_kb;
	source->queue = kes_line_queue_new(source->names, source->origin_count, size_kb << 10);
	return source->queue ? 0 : kes_fail_memory(err);
}

static void release(void *context)
{
	struct source *source = context;
	if (source->kmsg)
		kes_kmsg_free(source->kmsg);
	if (source->journal)
		kes_journal_reader_free(source->journal);
	kes_syslog_memory_free(&source->syslog_memory);
	for (size_t i = 0; i < source->origin_count; i++)
		if (source->origins[i].file)
			kes_followed_file_free(source->origins[i].file);
	if (source->queue)
		kes_line_queue_free(source->queue);
	kes_buf_free(&source->packed.packet);
	kes_close(&source->inotify_fd);
	free(source);
}

const struct kes_source kes_logs_source = {
	.size = sizeof(kes_logs_source),
	.flags = KES_SOURCE_HAS_DATA | KES_SOURCE_YIELDS,
	.name = "logs",
	.description = "the kernel's log, the system's, and further files",
	.config_type = &kestrace__logs_config__descriptor,
	.prepare = prepare,
	.enable = enable,
	.flush = flush,
	.stop = stop,
	.release = release,
};
