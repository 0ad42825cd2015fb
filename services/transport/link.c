#include "transport/link.h"

#include <fcntl.h>
#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "transport/tls.h"

enum {
	// A whole TLS record, so that none is left half read where poll() cannot see it.
	READ_SIZE = 16 << 10,
	PLAIN_READ_MAX = 64 << 10,
	READS_PER_EXCHANGE = 8,
	// A small record can be read as soon as it has crossed a slow link.
	TLS_WRITE_MAX = 4 << 10,
};

struct kes_link {
	int fd;
	struct kes_tls *tls;
	uint32_t body_limit;

	struct kes_buf in;
	size_t taken;
	int read_error;

	struct kes_buf out;
	size_t sent;
	size_t unfinished_tls_write;
	bool write_failed;

	uint64_t received_ms;
	uint64_t sent_ms;
};

int kes_link_open(int fd, uint32_t body_limit, struct kes_link **out, struct kes_error *err)
{
	KES_AUTO(fd) int owned = fd;
	if (fcntl(fd, F_SETFL, O_NONBLOCK) < 0)
		return kes_fail_errno(err, "make the socket non-blocking");
	struct kes_link *link = malloc(sizeof(*link));
	if (!link)
		return kes_fail_memory(err);
	const uint64_t now_ms = kes_now_ms();
	*link = (struct kes_link){
		.fd = kes_take_fd(&owned), .body_limit = body_limit, .received_ms = now_ms, .sent_ms = now_ms
	};
	*out = link;
	return 0;
}

int kes_link_secure(struct kes_link *link, const struct kes_key *key, bool is_server, uint64_t deadline_ms,
		    struct kes_error *err)
{
	return kes_tls_open(link->fd, key, is_server, deadline_ms, &link->tls, err);
}

void kes_link_free(struct kes_link *link)
{
	if (link->tls)
		kes_tls_free(link->tls);
	kes_close(&link->fd);
	kes_buf_free(&link->in);
	kes_buf_free(&link->out);
	free(link);
}

static struct kes_buf *queue(struct kes_link *link)
{
	if (link->sent >= link->out.size / 2) {
		kes_buf_consume(&link->out, link->sent);
		link->sent = 0;
	}
	link->sent_ms = kes_now_ms();
	return &link->out;
}

void kes_link_send(struct kes_link *link, const struct kes_frame *frame)
{
	kes_frame_append(frame, queue(link));
}

void kes_link_send_now(struct kes_link *link, const struct kes_frame *frame)
{
	uint8_t header[KES_FRAME_HEADER_SIZE];
	kes_frame_header_store(frame, header);
	kes_link_send_parts_now(link, kes_str_bytes(header, sizeof(header)),
				kes_str_bytes(frame->body, frame->body_size));
}

void kes_link_send_parts_now(struct kes_link *link, struct kes_str head, struct kes_str rest)
{
	struct iovec parts[] = { { (void *)head.at, head.size }, { (void *)rest.at, rest.size } };
	const struct msghdr message = { .msg_iov = parts, .msg_iovlen = KES_COUNT(parts) };
	const bool can_send_directly =
		!link->tls && !link->write_failed && !link->out.failed && !kes_link_queued(link);
	const ssize_t put = can_send_directly ? sendmsg(link->fd, &message, MSG_NOSIGNAL) : 0;
	size_t done = put > 0 ? (size_t)put : 0;
	struct kes_buf *out = queue(link);
	for (size_t i = 0; i < KES_COUNT(parts); i++) {
		const size_t passed = KES_MIN(done, parts[i].iov_len);
		if (passed < parts[i].iov_len)
			kes_buf_add(out, (const uint8_t *)parts[i].iov_base + passed,
				    parts[i].iov_len - passed);
		done -= passed;
	}
}

void kes_link_send_control(struct kes_link *link, const ProtobufCMessage *message)
{
	kes_frame_append_control(message, queue(link));
}

void kes_link_shrink(struct kes_link *link)
{
	if (link->taken == link->in.size && !link->in.failed) {
		kes_buf_free(&link->in);
		link->taken = 0;
	}
	if (kes_link_queued(link) || link->out.failed)
		return;
	kes_buf_free(&link->out);
	link->sent = 0;
}

size_t kes_link_queued(const struct kes_link *link)
{
	return link->out.size - link->sent;
}

size_t kes_link_undelivered(const struct kes_link *link)
{
	int in_socket;
	return kes_link_queued(link) + (ioctl(link->fd, SIOCOUTQ, &in_socket) == 0 ? (size_t)in_socket : 0);
}

size_t kes_link_unread(const struct kes_link *link)
{
	return link->in.size - link->taken;
}

struct pollfd kes_link_pollfd(const struct kes_link *link)
{
	const bool writing = kes_link_queued(link) && !link->write_failed;
	return (struct pollfd){ .fd = link->fd, .events = writing ? POLLIN | POLLOUT : POLLIN };
}

static ssize_t write_some(struct kes_link *link)
{
	const uint8_t *bytes = link->out.data + link->sent;
	if (!link->tls) {
		const ssize_t put = send(link->fd, bytes, kes_link_queued(link), MSG_NOSIGNAL);
		return put < 0 ? -errno : put;
	}
	if (!link->unfinished_tls_write)
		link->unfinished_tls_write = KES_MIN(kes_link_queued(link), (size_t)TLS_WRITE_MAX);
	const ssize_t put = kes_tls_write(link->tls, bytes, link->unfinished_tls_write);
	if (put > 0)
		link->unfinished_tls_write = 0;
	return put;
}

static ssize_t read_some(struct kes_link *link)
{
	uint8_t *room = kes_buf_reserve(&link->in, READ_SIZE);
	if (!room)
		return -ENOMEM;
	if (link->tls)
		return kes_tls_read(link->tls, room, READ_SIZE);
	const ssize_t got = recv(link->fd, room,
				 KES_MIN(link->in.capacity - link->in.size - 1, (size_t)PLAIN_READ_MAX), 0);
	return got < 0 ? -errno : got;
}

void kes_link_flush(struct kes_link *link)
{
	if (link->out.failed)
		link->read_error = -ENOMEM;
	while (kes_link_queued(link) && !link->write_failed && !link->out.failed) {
		const ssize_t put = write_some(link);
		if (put == -EAGAIN || put == -EINTR)
			break;
		// What the other end said before it left is still worth reading.
		link->write_failed = put <= 0;
		link->sent += put > 0 ? (size_t)put : 0;
	}
}

void kes_link_exchange(struct kes_link *link)
{
	kes_link_flush(link);
	kes_buf_consume(&link->in, link->taken);
	link->taken = 0;
	for (uint32_t i = 0; i < READS_PER_EXCHANGE && !link->read_error; i++) {
		const ssize_t got = read_some(link);
		if (got == -EAGAIN || got == -EINTR)
			break;
		if (got > 0) {
			link->in.size += (size_t)got;
			link->received_ms = kes_now_ms();
		} else {
			link->read_error = got ? (int)got : -ECONNRESET;
		}
	}
}

int kes_link_next(struct kes_link *link, struct kes_frame *frame, struct kes_error *err)
{
	const size_t available = kes_link_unread(link);
	if (available >= KES_FRAME_HEADER_SIZE) {
		const uint8_t *header = link->in.data + link->taken;
		if (!kes_frame_header_parse(header, frame))
			return kes_fail(err, -EBADMSG,
					"the other end sent something that is not a kestrace frame");
		if (frame->body_size > link->body_limit)
			return kes_fail(err, -EBADMSG, "the other end sent a frame over the limit of %u KiB",
					link->body_limit >> 10);
		if (available - KES_FRAME_HEADER_SIZE >= frame->body_size) {
			frame->body = header + KES_FRAME_HEADER_SIZE;
			link->taken += KES_FRAME_HEADER_SIZE + frame->body_size;
			return 1;
		}
	}
	if (link->read_error == -ECONNRESET)
		return kes_fail(err, -ECONNRESET, "the connection closed");
	errno = -link->read_error;
	return link->read_error ? kes_fail_errno(err, "the connection failed") : 0;
}

static bool wait_and_exchange(struct kes_link *link, uint64_t deadline_ms)
{
	struct pollfd wanted = kes_link_pollfd(link);
	if (kes_now_ms() >= deadline_ms || poll(&wanted, 1, kes_timeout_until(deadline_ms)) == 0)
		return false;
	kes_link_exchange(link);
	return true;
}

int kes_link_await(struct kes_link *link, uint64_t deadline_ms, struct kes_frame *frame,
		   struct kes_error *err)
{
	do {
		const int result = kes_link_next(link, frame, err);
		if (result)
			return KES_MIN(result, 0);
	} while (wait_and_exchange(link, deadline_ms));
	return kes_fail(err, -ETIMEDOUT, "the other end did not answer");
}

bool kes_link_drain(struct kes_link *link, uint64_t deadline_ms)
{
	while (kes_link_queued(link) && !link->write_failed && !link->read_error &&
	       wait_and_exchange(link, deadline_ms))
		;
	return !kes_link_queued(link);
}

uint64_t kes_link_last_received_ms(const struct kes_link *link)
{
	return link->received_ms;
}

uint64_t kes_link_last_sent_ms(const struct kes_link *link)
{
	return link->sent_ms;
}
