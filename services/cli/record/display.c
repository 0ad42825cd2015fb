#include "cli/record/display.h"

#include <pthread.h>

#include "base/clock.h"
#include "base/protobuf.h"
#include "base/signals.h"
#include "client/thread_queue.h"

enum {
	QUEUE_MAX = 512 << 20,
	// The callbacks consume what they were given at least this often.
	BATCH_BYTES = 256 << 10,
};

enum call {
	CALL_STARTED,
	CALL_FRAME,
	CALL_NOTICE,
	CALL_IDLE,
	CALL_TEXT,
	CALL_LINK_LOST,
	CALL_RECONNECTED,
};

/* The head of each call's message. Its body is the frame's, the packed notice, or the text. */
struct call_head {
	struct kes_client_status status;
	struct kes_frame frame;
	enum kes_text_kind text_kind;
};

struct follower {
	struct kes_display *display;
	struct kes_client *client;
	const struct kes_client_callbacks *callbacks;
	struct kes_thread_queue *calls;
	bool lacks_memory;
	atomic_bool is_last_queued, has_failed;
	struct kes_error failure;  // of a callback; it may be read once @has_failed is set
};

/* On the link's thread. */

static void queue_call(struct follower *follower, enum call call, struct call_head head, struct kes_str body)
{
	head.status = *kes_client_status(follower->client);
	follower->lacks_memory |= !kes_thread_queue_put(
		follower->calls, call, kes_str_bytes((const uint8_t *)&head, sizeof(head)), body);
}

static void queue_text(struct follower *follower, enum call call, const char *text)
{
	queue_call(follower, call, (struct call_head){ 0 }, kes_str_of(text));
}

static int check(struct follower *follower, struct kes_error *err)
{
	if (!atomic_load(&follower->has_failed))
		return follower->lacks_memory ? kes_fail_memory(err) : 0;
	*err = follower->failure;
	return kes_error_code(err);
}

static void on_started(void *context)
{
	queue_text(context, CALL_STARTED, "");
}

static int on_frame(void *context, const struct kes_frame *frame, bool is_earlier, struct kes_error *err)
{
	(void)is_earlier;
	queue_call(context, CALL_FRAME, (struct call_head){ .frame = *frame },
		   kes_str_bytes(frame->body, frame->body_size));
	return check(context, err);
}

static void on_notice(void *context, const Kestrace__Response__Notice *notice)
{
	KES_AUTO(buf) struct kes_buf packed = { 0 };
	kes_message_pack(&notice->base, &packed);
	queue_call(context, CALL_NOTICE, (struct call_head){ 0 }, kes_buf_str(&packed));
}

static int on_idle(void *context, struct kes_error *err)
{
	struct follower *follower = context;
	struct pollfd interrupt = { .fd = follower->callbacks->interrupt_fd, .events = POLLIN };
	while (kes_thread_queue_bytes(follower->calls) > QUEUE_MAX &&
	       poll(&interrupt, 1, KES_CLIENT_TICK_MS) == 0)
		kes_client_keep_alive(follower->client);
	if (atomic_load(&follower->display->wants_stop))
		kes_client_stop(follower->client);
	if (!kes_thread_queue_bytes(follower->calls))
		queue_text(follower, CALL_IDLE, "");
	return check(follower, err);
}

static void on_text(void *context, enum kes_text_kind kind, struct kes_str text)
{
	queue_call(context, CALL_TEXT, (struct call_head){ .text_kind = kind }, text);
}

static void on_link_lost(void *context, const char *reason)
{
	queue_text(context, CALL_LINK_LOST, reason);
}

static void on_reconnected(void *context)
{
	queue_text(context, CALL_RECONNECTED, "");
}

static bool on_interrupt(void *context)
{
	const struct follower *follower = context;
	return follower->callbacks->on_interrupt(follower->callbacks->context);
}

/* On the display's thread. */

static int make_call(struct follower *follower, const struct kes_thread_message *message,
		     struct kes_error *err)
{
	const struct kes_client_callbacks *callbacks = follower->callbacks;
	struct call_head head;
	memcpy(&head, message->head.at, sizeof(head));
	follower->display->status = head.status;
	head.frame.body = (const uint8_t *)message->body.at;
	KES_AUTO(message) Kestrace__Response__Notice *notice = NULL;
	switch ((enum call)message->kind) {
	case CALL_STARTED:
		callbacks->on_started(callbacks->context);
		break;
	case CALL_FRAME:
		return callbacks->on_frame(callbacks->context, &head.frame, false, err);
	case CALL_NOTICE:
		notice = (Kestrace__Response__Notice *)protobuf_c_message_unpack(
			&kestrace__response__notice__descriptor, NULL, message->body.size, head.frame.body);
		if (!notice)
			return kes_fail_memory(err);
		callbacks->on_notice(callbacks->context, notice);
		break;
	case CALL_IDLE:
		break;
	case CALL_TEXT:
		callbacks->on_text(callbacks->context, head.text_kind, message->body);
		break;
	case CALL_LINK_LOST:
		callbacks->on_link_lost(callbacks->context, message->body.at);
		break;
	case CALL_RECONNECTED:
		callbacks->on_reconnected(callbacks->context);
		break;
	}
	return 0;
}

static int make_calls(struct follower *follower, struct kes_error *err)
{
	for (;;) {
		const bool is_last_queued = atomic_load(&follower->is_last_queued);
		for (size_t bytes = 0; bytes < BATCH_BYTES;) {
			KES_AUTO(free)
			struct kes_thread_message *message = kes_thread_queue_take(follower->calls);
			if (!message && is_last_queued)
				return 0;
			if (!message)
				break;
			bytes += message->head.size + message->body.size;
			KES_TRY(make_call(follower, message, err));
		}
		KES_TRY(follower->callbacks->on_idle(follower->callbacks->context, err));
		struct pollfd fds[] = { { .fd = kes_thread_queue_fd(follower->calls), .events = POLLIN },
					{ .fd = follower->display->has_output ? STDOUT_FILENO : -1,
					  .events = POLLOUT } };
		poll(fds, KES_COUNT(fds), atomic_load(&follower->is_last_queued) ? 0 : KES_CLIENT_TICK_MS);
	}
}

static void *run_display(void *context)
{
	struct follower *follower = context;
	if (make_calls(follower, &follower->failure) == 0)
		return NULL;
	atomic_store(&follower->has_failed, true);
	// The link's thread may be waiting for room.
	for (struct kes_thread_message *message; (message = kes_thread_queue_take(follower->calls));)
		free(message);
	return NULL;
}

/* The capture is written by now, so Ctrl-C may end a long wait. */
static void await_display(struct follower *follower, pthread_t thread)
{
	atomic_store(&follower->is_last_queued, true);
	queue_text(follower, CALL_IDLE, "");
	const struct timespec deadline = { .tv_sec = time(NULL) + 2 };
	if (pthread_timedjoin_np(thread, NULL, &deadline) == 0)
		return;
	kes_signals_release(follower->display->signals);
	pthread_join(thread, NULL);
}

int kes_display_follow(struct kes_display *display, struct kes_client *client,
		       const struct kes_client_callbacks *callbacks, struct kes_error *err)
{
	display->status = *kes_client_status(client);
	KES_AUTO(thread_queue) struct kes_thread_queue *calls = NULL;
	KES_TRY(kes_thread_queue_new(&calls, err));
	struct follower follower = {
		.display = display, .client = client, .callbacks = callbacks, .calls = calls
	};
	pthread_t thread;
	errno = pthread_create(&thread, NULL, run_display, &follower);
	if (errno)
		return kes_fail_errno(err, "start a thread");

	kes_client_set_callbacks(client,
				 &(struct kes_client_callbacks){ .context = &follower,
								 .on_started = on_started,
								 .on_frame = on_frame,
								 .on_notice = on_notice,
								 .on_idle = on_idle,
								 .on_text = on_text,
								 .on_link_lost = on_link_lost,
								 .on_reconnected = on_reconnected,
								 .interrupt_fd = callbacks->interrupt_fd,
								 .on_interrupt = on_interrupt });
	const int result = kes_client_follow(client, err);
	kes_client_set_callbacks(client, callbacks);
	await_display(&follower, thread);
	display->status = *kes_client_status(client);
	return result < 0 ? result : check(&follower, err);
}
