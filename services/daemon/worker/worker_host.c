#include "daemon/worker/worker_host.h"

#include <fcntl.h>
#include <sys/file.h>

#include "base/clock.h"
#include "base/protobuf.h"
#include "daemon/child.h"
#include "daemon/plugin.h"
#include "daemon/resident.h"
#include "packet.pb-c.h"
#include "worker.pb-c.h"

enum {
	// Larger frames compress a little better, but cost memory, and more is lost with each.
	FRAME_TARGET = 128 << 10,
	// A plain packet of this size is sent from the source's own memory.
	UNCOPIED_BYTES = 16 << 10,
	CLAIM_POLL_MS = 5,
	VARIABLE_BYTES_MAX = 64 << 10,
	// A quarter of what the socket to the session holds.
	HELD_BACK_BYTES = 16 << 10,
};

/* The table is const only for the source. */
static struct kes_worker_host *host_of(const struct kes_host *table)
{
	return (struct kes_worker_host *)table;
}

/* Waits add up, because behind a slow link there are many short ones. */
int kes_worker_host_drain(struct kes_worker_host *host)
{
	while (host->on_wait && kes_link_queued(host->session)) {
		const uint64_t began_ms = kes_now_ms();
		const bool is_sent = kes_link_drain(host->session,
						    began_ms + host->wait_interval_ms -
							    KES_MIN(host->waited_ms, host->wait_interval_ms));
		host->waited_ms += kes_now_ms() - began_ms;
		if (host->waited_ms < host->wait_interval_ms)
			return is_sent ? 0 : -EPIPE;
		host->waited_ms = 0;
		host->on_wait(host->context);
	}
	return kes_link_drain(host->session, KES_NEVER) ? 0 : -EPIPE;
}

static void label_data(struct kes_worker_host *host, struct kes_frame *frame)
{
	frame->watermark_ns = host->sent_watermark_ns = host->watermark_ns;
	frame->key = host->source_yields ? KES_DATA_KEY_YIELDS : 0;
}

int kes_worker_host_seal(struct kes_worker_host *host)
{
	struct kes_frame frame = host->open_frame;
	if (!frame.frame_class)
		return 0;
	host->open_frame = (struct kes_frame){ 0 };
	if (frame.frame_class == KES_FRAME_DATA)
		label_data(host, &frame);

	struct kes_error err;
	KES_TRY(kes_frame_writer_seal(&host->writer, &frame, &err));
	kes_link_send_now(host->session, &frame);
	if (frame.frame_class == KES_FRAME_STATE)
		host->state_bytes += KES_FRAME_HEADER_SIZE + frame.body_size;
	else
		host->data_bytes += frame.body_size;
	if (frame.frame_class == KES_FRAME_STATE && host->open_frame_is_essential)
		kes_link_send(host->session, &frame);
	return kes_worker_host_drain(host);
}

int kes_worker_host_flush(struct kes_worker_host *host, uint64_t began_ns)
{
	if (!host->source_sets_watermark)
		host->watermark_ns = began_ns;
	KES_TRY(kes_worker_host_seal(host));
	if (host->sent_watermark_ns != host->watermark_ns)
		host->open_frame.frame_class = KES_FRAME_DATA;
	return kes_worker_host_seal(host);
}

void kes_worker_host_set_idle(struct kes_worker_host *host, bool is_idle)
{
	host->is_idle = is_idle;
	atomic_store(host->job->idleness, !is_idle        ? KES_NOT_IDLE
					  : host->is_ring ? KES_IDLE_IN_RING
							  : KES_IDLE);
}

void kes_worker_host_shrink(struct kes_worker_host *host)
{
	const bool has_settled = host->shrink_due_ms != KES_NEVER && kes_now_ms() >= host->shrink_due_ms;
	if (!has_settled && (host->burst_bytes < KES_STATE_BURST_BYTES || host->open_frame.frame_class))
		return;
	host->burst_bytes = 0;
	if (!host->open_frame.frame_class)
		kes_frame_writer_free(&host->writer);
	kes_resident_trim_heap(host->session);
	if (has_settled) {
		host->shrink_due_ms = KES_NEVER;
		kes_resident_shrink();
	} else if (!host->tracks.source_has_data) {
		host->shrink_due_ms = kes_now_ms() + KES_SETTLED_AFTER_MS;
	}
}

/* For each packet of DATA. A ring sends nothing, so it may stay idle. */
static void end_idleness(struct kes_worker_host *host)
{
	if (host->is_idle && !host->is_ring)
		kes_worker_host_set_idle(host, false);
}

static int gather(struct kes_worker_host *host, const uint8_t *packet, size_t size)
{
	if (host->open_frame.frame_class == KES_FRAME_DATA)
		end_idleness(host);
	kes_frame_writer_add(&host->writer, packet, size);
	return host->writer.plain.size >= FRAME_TARGET ? kes_worker_host_seal(host) : 0;
}

static int write_state(const struct kes_host *table, const struct kes_state_label *given,
		       const uint8_t *packet, size_t size)
{
	struct kes_worker_host *host = host_of(table);
	if (size > KES_PACKET_MAX)
		return -EMSGSIZE;
	struct kes_state_label label;
	kes_copy_sized(&label, sizeof(label), given);
	const bool essential = (label.flags & KES_STATE_ESSENTIAL) != 0;

	struct kes_frame *frame = &host->open_frame;
	if (frame->frame_class != KES_FRAME_STATE || frame->key != label.key ||
	    frame->generation != label.generation || frame->first_ns != label.time_ns ||
	    host->open_frame_is_essential != essential)
		KES_TRY(kes_worker_host_seal(host));
	*frame = (struct kes_frame){ .frame_class = KES_FRAME_STATE,
				     .sequence =
					     (label.flags & KES_STATE_YIELDS) ? KES_WORKER_FRAME_YIELDS : 0,
				     .first_ns = label.time_ns,
				     .last_ns = label.time_ns,
				     .key = label.key,
				     .generation = label.generation };
	host->open_frame_is_essential = essential;
	// The session reads warnings, to show them at once, and has no decompressor.
	host->writer.stays_plain = label.key == KES_STATE_KEY_WARNINGS;
	host->burst_bytes += size;
	return gather(host, packet, size);
}

static int write_data(const struct kes_host *table, uint64_t first_ns, uint64_t last_ns,
		      const uint8_t *packet, size_t size)
{
	struct kes_worker_host *host = host_of(table);
	if (size > KES_PACKET_MAX)
		return -EMSGSIZE;
	struct kes_frame *frame = &host->open_frame;
	if (frame->frame_class != KES_FRAME_DATA || host->writer.stays_plain) {
		KES_TRY(kes_worker_host_seal(host));
		*frame = (struct kes_frame){ .frame_class = KES_FRAME_DATA, .first_ns = first_ns };
	}
	frame->first_ns = KES_MIN(frame->first_ns, first_ns);
	frame->last_ns = KES_MAX(frame->last_ns, last_ns);
	return gather(host, packet, size);
}

static int send_uncopied(struct kes_worker_host *host, struct kes_frame frame, struct kes_str packet)
{
	uint8_t head[KES_FRAME_HEAD_MAX];
	end_idleness(host);
	label_data(host, &frame);
	host->data_bytes += packet.size;
	kes_link_send_parts_now(host->session, kes_str_bytes(head, kes_frame_head_store(frame, packet, head)),
				packet);
	return kes_worker_host_drain(host);
}

/* The frame of a small packet stays open, so that the watermark of a flush can go with it. */
static int write_plain_data(const struct kes_host *table, uint64_t first_ns, uint64_t last_ns,
			    const uint8_t *packet, size_t size)
{
	struct kes_worker_host *host = host_of(table);
	if (size > KES_PACKET_MAX)
		return -EMSGSIZE;
	KES_TRY(kes_worker_host_seal(host));
	const struct kes_frame frame = { .frame_class = KES_FRAME_DATA,
					 .first_ns = first_ns,
					 .last_ns = last_ns };
	if (size >= UNCOPIED_BYTES)
		return send_uncopied(host, frame, kes_str_bytes(packet, size));
	host->open_frame = frame;
	host->writer.stays_plain = true;
	return gather(host, packet, size);
}

static uint64_t now_ns(const struct kes_host *table)
{
	return kes_clock_ns(host_of(table)->job->clock);
}

static void watermark(const struct kes_host *table, uint64_t time_ns)
{
	struct kes_worker_host *host = host_of(table);
	host->source_sets_watermark = true;
	host->watermark_ns = host->tracks.source_has_data ? KES_MAX(host->watermark_ns, time_ns) : time_ns;
}

static int watch(const struct kes_host *table, int fd, kes_callback callback)
{
	struct kes_worker_host *host = host_of(table);
	for (size_t i = 0; i < host->watches.count; i++)
		if (host->watches.at[i].fd == fd)
			host->watches.at[i] = host->watches.at[--host->watches.count];
	return !callback || KES_VEC_PUSH(&host->watches, (struct kes_watch){ fd, callback }) ? 0 : -ENOMEM;
}

static int set_timer(const struct kes_host *table, uint32_t delay_ms, kes_callback callback)
{
	struct kes_worker_host *host = host_of(table);
	for (size_t i = 0; i < host->timers.count; i++)
		if (host->timers.at[i].callback == callback)
			host->timers.at[i] = host->timers.at[--host->timers.count];
	return KES_VEC_PUSH(&host->timers, (struct kes_timer){ kes_now_ms() + delay_ms, callback }) ? 0
												    : -ENOMEM;
}

static void warn(const struct kes_host *table, const char *text)
{
	Kestrace__Warning warning = KESTRACE__WARNING__INIT;
	warning.text = kes_message_text(text);
	KES_AUTO(buf) struct kes_buf bytes = { 0 };
	kes_message_pack(&KES_PACKET(WARNING, warning, &warning)->base, &bytes);
	const struct kes_state_label label = { .size = sizeof(label),
					       .key = KES_STATE_KEY_WARNINGS,
					       .time_ns = now_ns(table) };
	write_state(table, &label, bytes.data, bytes.size);
}

static void trigger(const struct kes_host *table, uint64_t time_ns, const char *cause)
{
	struct kes_worker_trigger message = { .time_ns = time_ns };
	kes_str_copy(message.cause, sizeof(message.cause), kes_str_of(cause));
	// The pipe can be full only of earlier triggers, and the first alone counts.
	if (write(host_of(table)->job->trigger_fd, &message, sizeof(message)) < 0)
		return;
}

static void while_waiting(const struct kes_host *table, uint32_t interval_ms, void (*callback)(void *context))
{
	struct kes_worker_host *host = host_of(table);
	host->on_wait = callback;
	host->wait_interval_ms = KES_MAX(interval_ms, 1U);
}

/* Unread bytes alone do not tell: on a busy CPU, the session may just not have run yet. */
static bool is_held_back(const struct kes_host *table)
{
	const struct kes_worker_host *host = host_of(table);
	return atomic_load_explicit(&host->job->spool->is_full, memory_order_relaxed) &&
	       kes_link_undelivered(host->session) > HELD_BACK_BYTES;
}

static bool has_spare_room(const struct kes_host *table)
{
	return atomic_load_explicit(&host_of(table)->job->spool->has_spare_room, memory_order_relaxed);
}

static void set_idle(const struct kes_host *table, bool is_idle)
{
	kes_worker_host_set_idle(host_of(table), is_idle);
}

static bool is_ring(const struct kes_host *table)
{
	return host_of(table)->is_ring;
}

static bool is_cached(const struct kes_host *table, uint64_t id)
{
	struct kes_worker_host *host = host_of(table);
	bool is_listed = false;
	for (size_t i = 0; i < host->job->cached.count; i++)
		is_listed |= host->job->cached.at[i] == id;
	if (!is_listed || host->cache_is_gone || host->tracks.source_has_data)
		return false;
	if (!host->uses_cache) {
		Kestrace__WorkerStatus status = KESTRACE__WORKER_STATUS__INIT;
		KES_SET(&status, uses_cache, true);
		kes_link_send_control(host->session, &status.base);
	}
	return host->uses_cache = true;
}

static void want_frame_rules(const struct kes_host *table, const uint8_t *request, size_t size)
{
	if (size > KES_PACKET_MAX)
		return;
	Kestrace__WorkerStatus status = KESTRACE__WORKER_STATUS__INIT;
	KES_SET(&status, frame_rules, kes_message_bytes(kes_str_bytes(request, size)));
	kes_link_send_control(host_of(table)->session, &status.base);
	kes_link_flush(host_of(table)->session);
}

static int set_command_variable(const struct kes_host *table, const char *name, const char *value)
{
	struct kes_worker_host *host = host_of(table);
	if (!name[0] || strchr(name, '=') || host->is_prepared)
		return -EINVAL;
	KES_AUTO(buf) struct kes_buf text = { 0 };
	kes_buf_printf(&text, "%s=%s", name, value);
	Kestrace__WorkerStatus status = KESTRACE__WORKER_STATUS__INIT;
	status.command_variable = kes_message_text(kes_buf_text(&text));
	if (text.failed || text.size > VARIABLE_BYTES_MAX)
		return text.failed ? -ENOMEM : -EMSGSIZE;
	kes_link_send_control(host->session, &status.base);
	return kes_worker_host_drain(host);
}

static int counter(const struct kes_host *table, const char *track, const char *unit, uint64_t time_ns,
		   double value)
{
	return kes_track_write_counter(&host_of(table)->tracks, track, unit, time_ns, value);
}

static int slice(const struct kes_host *table, const char *track, const char *name, uint64_t begin_ns,
		 uint64_t end_ns)
{
	return kes_track_write_slice(&host_of(table)->tracks, track, name, begin_ns, end_ns);
}

static int instant(const struct kes_host *table, const char *track, const char *name, uint64_t time_ns)
{
	return kes_track_write_instant(&host_of(table)->tracks, track, name, time_ns);
}

static int undo_note(const struct kes_host *table, enum kes_undo_kind kind, const char *path,
		     const char *text)
{
	struct kes_error err;
	struct kes_worker_host *host = host_of(table);
	const int result = kes_journal_note(&host->journal, kind, path, text, &err);
	if (result < 0)
		kes_log("%s", err.text);
	else if (result == 0 && host->job->guard_fd < 0)
		kes_guard_start(&host->guard, host->job->daemon->state_dir, 0);
	return result;
}

static int undo_now(const struct kes_host *table, int step)
{
	struct kes_error err;
	return kes_journal_undo(&host_of(table)->journal, step, &err);
}

static int undo_cancel(const struct kes_host *table, int step)
{
	return kes_journal_cancel(&host_of(table)->journal, step);
}

static int claim(const struct kes_host *table, const char *name, uint32_t wait_ms)
{
	struct kes_worker_host *host = host_of(table);
	struct kes_claim held;
	if (strlen(name) >= sizeof(held.name) || strchr(name, '/'))
		return -EINVAL;
	for (size_t i = 0; i < host->claims.count; i++)
		if (strcmp(host->claims.at[i].name, name) == 0)
			return 0;

	KES_AUTO(buf) struct kes_buf path = { 0 };
	kes_buf_printf(&path, "%s/claim-%s", host->job->daemon->state_dir, name);
	KES_AUTO(fd) int fd = open(kes_buf_text(&path), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
	if (fd < 0)
		return -errno;
	for (const uint64_t deadline_ms = kes_now_ms() + wait_ms; flock(fd, LOCK_EX | LOCK_NB) < 0;
	     kes_sleep_ms(CLAIM_POLL_MS))
		if (errno != EWOULDBLOCK || kes_now_ms() >= deadline_ms)
			return errno == EWOULDBLOCK ? -EBUSY : -errno;
	// The last claimant may have died with the setting still changed.
	kes_journal_recover(host->job->daemon->state_dir);

	held.fd = fd;
	kes_str_copy(held.name, sizeof(held.name), kes_str_of(name));
	if (!KES_VEC_PUSH(&host->claims, held))
		return -ENOMEM;
	kes_take_fd(&fd);
	return 0;
}

static void unclaim(const struct kes_host *table, const char *name)
{
	struct kes_worker_host *host = host_of(table);
	for (size_t i = 0; i < host->claims.count; i++) {
		if (strcmp(host->claims.at[i].name, name) == 0) {
			close(host->claims.at[i].fd);
			host->claims.at[i] = host->claims.at[--host->claims.count];
		}
	}
}

void kes_worker_host_init(struct kes_worker_host *host, const struct kes_worker_job *job,
			  struct kes_link *session)
{
	*host = (struct kes_worker_host){
		.table = { .size = sizeof(host->table),
			   .now_ns = now_ns,
			   .write_state = write_state,
			   .write_data = write_data,
			   .write_plain_data = write_plain_data,
			   .watermark = watermark,
			   .watch = watch,
			   .set_timer = set_timer,
			   .warn = warn,
			   .undo_note = undo_note,
			   .undo_now = undo_now,
			   .undo_cancel = undo_cancel,
			   .claim = claim,
			   .unclaim = unclaim,
			   .trigger = trigger,
			   .while_waiting = while_waiting,
			   .is_held_back = is_held_back,
			   .has_spare_room = has_spare_room,
			   .set_idle = set_idle,
			   .is_ring = is_ring,
			   .is_cached = is_cached,
			   .want_frame_rules = want_frame_rules,
			   .set_command_variable = set_command_variable,
			   .counter = counter,
			   .slice = slice,
			   .instant = instant },
		.job = job,
		.shrink_due_ms = KES_NEVER,
		.tracks = { .host = &host->table, .source_name = job->source_name },
		.session = session,
		.journal = KES_JOURNAL_INIT(job->daemon->state_dir),
	};
}

void kes_worker_host_finish(struct kes_worker_host *host)
{
	struct kes_error err;
	if (kes_journal_finish(&host->journal, &err) < 0)
		warn(&host->table, err.text);
	kes_guard_dismiss(&host->guard);
	for (size_t i = 0; i < host->claims.count; i++)
		close(host->claims.at[i].fd);
	kes_worker_host_seal(host);
	KES_VEC_FREE(&host->claims);
	KES_VEC_FREE(&host->watches);
	KES_VEC_FREE(&host->timers);
	kes_frame_writer_free(&host->writer);
}
