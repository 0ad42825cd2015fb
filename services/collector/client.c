#include "collector/client.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/protobuf.h"
#include "collector/command.h"
#include "wire/tls.h"

enum {
	CONNECT_MS = 8000,
	HANDSHAKE_MS = 15000,
};

KES_DEFINE_AUTO(addresses, struct addrinfo, freeaddrinfo)

bool kes_looks_like_target(const char *word)
{
	const struct kes_str text = kes_str_of(word);
	return kes_str_find(text, "://", NULL) || kes_str_starts(text, "unix:") ||
	       kes_str_starts(text, "exec:");
}

int kes_target_parse(const char *text, const char *key_file, struct kes_target *out, struct kes_error *err)
{
	out->text = text ? text : KES_DEFAULT_ADDRESS;
	if (kes_address_parse(out->text, &out->address, err) < 0)
		return kes_wrong_usage(err);
	if (!out->address.is_tcp)
		return 0;
	KES_TRY(kes_tls_available(err));
	if (!key_file)
		return kes_fail(err, KES_WRONG_USAGE,
				"%s needs --key-file, with the key that its kestraced was started with",
				text);
	return kes_key_load(key_file, &out->key, err);
}

/* Returns the socket, or -errno. */
static int connect_to(const struct addrinfo *address, int cancel_fd)
{
	KES_AUTO(fd) int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (fd < 0 || (connect(fd, address->ai_addr, address->ai_addrlen) < 0 && errno != EINPROGRESS))
		return -errno;
	int problem = ETIMEDOUT;
	struct pollfd fds[] = { { .fd = fd, .events = POLLOUT }, { .fd = cancel_fd, .events = POLLIN } };
	if (poll(fds, KES_COUNT(fds), CONNECT_MS) > 0 && fds[0].revents)
		getsockopt(fd, SOL_SOCKET, SO_ERROR, &problem, &(socklen_t){ sizeof(problem) });
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	return problem ? -problem : kes_take_fd(&fd);
}

static int connect_tcp(const struct kes_address *address, int cancel_fd, struct kes_error *err)
{
	char port[8];
	snprintf(port, sizeof(port), "%u", address->port);
	KES_AUTO(addresses) struct addrinfo *found = NULL;
	const int problem =
		getaddrinfo(address->host, port, &(struct addrinfo){ .ai_socktype = SOCK_STREAM }, &found);
	if (problem)
		return kes_fail(err, -EHOSTUNREACH, "find the host %s: %s", address->host,
				gai_strerror(problem));
	int fd = -EHOSTUNREACH;
	for (const struct addrinfo *each = found; each && fd < 0; each = each->ai_next)
		fd = connect_to(each, cancel_fd);
	return fd < 0 ? kes_fail(err, fd, "connect to %s port %s: %s", address->host, port, strerror(-fd))
		      : fd;
}

int kes_target_connect(const struct kes_target *target, int cancel_fd, struct kes_link **out,
		       struct kes_error *err)
{
	const bool is_tcp = target->address.is_tcp;
	const int fd = is_tcp ? connect_tcp(&target->address, cancel_fd, err)
			      : kes_address_connect_unix(&target->address, err);
	if (fd == -ECONNREFUSED || fd == -ENOENT)
		return kes_advise(err, "; start `kestraced --listen %s` %s",
				  is_tcp ? "tcp://0.0.0.0 --key-file FILE" : target->text,
				  is_tcp ? "on the device" : "here, or name another target");
	if (fd == -EACCES && !is_tcp)
		return kes_advise(
			err, "; the socket is for root, and for the group that kestraced's --group names");
	KES_TRY(fd);

	KES_AUTO(link) struct kes_link *link = NULL;
	KES_TRY(kes_link_open(fd, KES_FRAME_BODY_MAX, &link, err));
	if (is_tcp && kes_link_secure(link, &target->key, false, kes_now_ms() + HANDSHAKE_MS, err) < 0) {
		if (err->code == -ECONNRESET)
			kes_error_append(err, "; is kestraced listening there?");
		return kes_wrap(err, "%s", target->text);
	}
	*out = KES_TAKE(link);
	return 0;
}

int kes_response_of(const struct kes_frame *frame, Kestrace__Response **out, struct kes_error *err)
{
	KES_AUTO(message)
	Kestrace__Response *response =
		(Kestrace__Response *)kes_frame_control(frame, &kestrace__response__descriptor);
	if (!response)
		return kes_fail(err, -EBADMSG, "the device sent a response that cannot be read");
	if (response->kind_case == KESTRACE__RESPONSE__KIND_FAILURE)
		return kes_fail(err, -EREMOTE, "%s", kes_str_of(response->failure->text).at);
	*out = KES_TAKE(response);
	return 0;
}

int kes_client_ask(struct kes_link *link, const Kestrace__Request *request,
		   Kestrace__Response__KindCase wanted, Kestrace__Response **out, struct kes_error *err)
{
	kes_link_send_control(link, &request->base);
	struct kes_frame frame;
	// A long answer on a slow link may take longer than the limit, so long as it keeps coming.
	for (uint64_t since_ms = kes_now_ms();
	     kes_link_await(link, since_ms + KES_LINK_SILENCE_MS, &frame, err) < 0;
	     since_ms = kes_link_heard_ms(link))
		if (err->code != -ETIMEDOUT || kes_link_heard_ms(link) <= since_ms)
			return kes_error_code(err);

	KES_AUTO(message) Kestrace__Response *response = NULL;
	KES_TRY(kes_response_of(&frame, &response, err));
	if (response->kind_case != wanted)
		return kes_fail(err, -EPROTO, "the device answered another question than was asked");
	*out = KES_TAKE(response);
	return 0;
}

int kes_client_open(const struct kes_target *target, struct kes_link **link,
		    Kestrace__Response **capabilities, struct kes_error *err)
{
	KES_AUTO(link) struct kes_link *opened = NULL;
	KES_TRY(kes_target_connect(target, -1, &opened, err));
	Kestrace__Request__Capabilities question = KESTRACE__REQUEST__CAPABILITIES__INIT;
	if (kes_client_ask(opened, KES_REQUEST(CAPABILITIES, capabilities, &question),
			   KESTRACE__RESPONSE__KIND_CAPABILITIES, capabilities, err) < 0)
		return kes_wrap(err, "%s", target->text);
	*link = KES_TAKE(opened);
	return 0;
}
