#include "client/target.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>

#include "base/clock.h"
#include "client/agent.h"
#include "client/ssh.h"
#include "transport/address.h"

enum {
	CONNECT_MS = 8000,
	HANDSHAKE_MS = 15000,
};

enum route {
	ROUTE_SOCKET,
	ROUTE_SSH,
	ROUTE_EXEC,
	ROUTE_LOCAL,  // a daemon that we start
};

struct kes_target {
	struct kes_target_options options;
	struct kes_login_callbacks callbacks;
	struct kes_text_listener listener;
	enum route route;
	const char *name;
	struct kes_address address;
	struct kes_key key;
	struct kes_ssh ssh;
	struct kes_carrier carrier;
	bool is_quiet;
};

KES_DEFINE_AUTO(addresses, struct addrinfo, freeaddrinfo)

bool kes_looks_like_target(const char *word)
{
	const struct kes_str text = kes_str_of(word);
	return kes_str_find(text, "://", NULL) || kes_str_starts(text, "unix:") ||
	       kes_str_starts(text, "exec:");
}

static int parse_route(struct kes_target *target, struct kes_error *err)
{
	const char *text = target->options.text;
	struct kes_str rest = kes_str_of(text);
	if (!text) {
		// Use the daemon that listens on this machine, if there is one. Otherwise start our own.
		KES_TRY(kes_address_parse(KES_DEFAULT_ADDRESS, &target->address, err));
		KES_AUTO(fd)
		int fd =
			target->options.uses_sudo ? -ENOENT : kes_address_connect_unix(&target->address, err);
		target->route = fd == -ENOENT || fd == -ECONNREFUSED ? ROUTE_LOCAL : ROUTE_SOCKET;
		target->name = target->route == ROUTE_LOCAL ? "this machine" : KES_DEFAULT_ADDRESS;
		return 0;
	}
	if (kes_str_starts(rest, "ssh://")) {
		target->route = ROUTE_SSH;
		target->ssh.uses_sudo = target->options.uses_sudo;
		target->ssh.terminal_lock = target->options.terminal_lock;
		target->ssh.agent = target->options.agent;
		return kes_ssh_host_parse(rest, &target->ssh.host, err);
	}
	if (kes_str_eat(&rest, "exec:")) {
		target->route = ROUTE_EXEC;
		return kes_str_trim(rest).size
			       ? 0
			       : kes_fail(err, -EINVAL,
					  "exec: needs a command, as in 'exec:adb shell kestraced --stdio'");
	}
	if (!kes_str_starts(rest, "tcp://") && !kes_str_starts(rest, "unix:"))
		return kes_fail(err, -EINVAL,
				"\"%s\" is not a target; write tcp://HOST[:PORT], ssh://[USER@]HOST[:PORT], "
				"unix:PATH or exec:COMMAND",
				text);
	return kes_address_parse(text, &target->address, err);
}

int kes_target_new(const struct kes_target_options *options, const struct kes_login_callbacks *callbacks,
		   struct kes_target **out, struct kes_error *err)
{
	KES_AUTO(target) struct kes_target *target = malloc(sizeof(*target));
	if (!target)
		return kes_fail_memory(err);
	*target = (struct kes_target){ .options = *options,
				       .callbacks = *callbacks,
				       .name = options->text,
				       .carrier = KES_CARRIER_INIT };
	KES_TRY(parse_route(target, err));
	if (options->agent && target->route != ROUTE_SSH)
		return kes_fail(err, -EINVAL, "--agent goes with an ssh:// target");
	if (options->uses_sudo && target->route != ROUTE_SSH && options->text)
		return kes_fail(err, -EINVAL, "--sudo goes with an ssh:// target, or with none");
	*out = KES_TAKE(target);
	return 0;
}

void kes_target_free(struct kes_target *target)
{
	kes_carrier_end(&target->carrier);
	kes_strings_free(&target->ssh.command);
	explicit_bzero(target, sizeof(*target));  // it may hold a key and a password
	free(target);
}

const struct kes_target_options *kes_target_get_options(const struct kes_target *target)
{
	return &target->options;
}

const char *kes_target_name(const struct kes_target *target)
{
	return target->name;
}

bool kes_target_needs_key(const struct kes_target *target)
{
	return target->address.is_tcp;
}

int kes_target_load_key(struct kes_target *target, struct kes_error *err)
{
	return kes_key_load(target->options.key_file, &target->key, err);
}

void kes_target_set_listener(struct kes_target *target, struct kes_text_listener listener)
{
	target->listener = listener;
}

int kes_target_pass_texts(struct kes_target *target)
{
	return kes_carrier_pass_texts(&target->carrier);
}

void kes_target_set_quiet(struct kes_target *target)
{
	target->is_quiet = true;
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

static int connect_socket(const struct kes_target *target, int cancel_fd, struct kes_error *err)
{
	const bool is_tcp = target->address.is_tcp;
	const int fd = is_tcp ? connect_tcp(&target->address, cancel_fd, err)
			      : kes_address_connect_unix(&target->address, err);
	if (fd == -ECONNREFUSED || fd == -ENOENT)
		return kes_advise(err, "; start `kestraced --listen %s` %s",
				  is_tcp ? "tcp://0.0.0.0 --key-file FILE" : target->name,
				  is_tcp ? "on the device" : "here, or name another target");
	if (fd == -EACCES && !is_tcp)
		return kes_advise(
			err, "; the socket is for root, and for the group that kestraced's --group names");
	return fd;
}

static int start_carrier(struct kes_target *target, struct kes_error *err)
{
	struct kes_carrier *carrier = &target->carrier;
	if (target->route == ROUTE_SSH) {
		carrier->name = "ssh";
		return kes_ssh_reach(&target->ssh, carrier, err);
	}
	if (target->route == ROUTE_EXEC) {
		carrier->name = "the command";
		return kes_carrier_start(
			carrier,
			(const char *const[]){ "/bin/sh", "-c", target->name + strlen("exec:"), NULL }, err);
	}
	KES_AUTO(buf) struct kes_buf path = { 0 };
	kes_agent_find_local(&path);
	const char *const argv[] = { "sudo", kes_buf_text(&path), "--stdio", NULL };
	carrier->name = target->options.uses_sudo ? "sudo" : "kestraced";
	return kes_carrier_start(carrier, argv + !target->options.uses_sudo, err);
}

static int connect_carrier(struct kes_target *target, int cancel_fd, struct kes_error *err)
{
	struct kes_carrier *carrier = &target->carrier;
	const bool is_kept = kes_carrier_shows_console(carrier);
	if (!is_kept)
		kes_carrier_end(carrier);
	carrier->callbacks = &target->callbacks;
	carrier->listener = &target->listener;
	carrier->may_be_console = target->route == ROUTE_EXEC;
	carrier->cancel_fd = cancel_fd;
	carrier->is_quiet = target->is_quiet;
	const int fd = !is_kept && start_carrier(target, err) < 0 ? -1 : kes_carrier_connect(carrier, err);
	if (fd >= 0)
		return fd;
	if (!kes_carrier_shows_console(carrier))
		kes_carrier_end(carrier);
	if (target->route == ROUTE_EXEC && !target->is_quiet)
		return kes_advise(err, "; its input and output must lead to a `kestraced --stdio`");
	return kes_error_code(err);
}

int kes_target_connect(struct kes_target *target, int cancel_fd, struct kes_link **out, struct kes_error *err)
{
	const int fd = target->route == ROUTE_SOCKET ? connect_socket(target, cancel_fd, err)
						     : connect_carrier(target, cancel_fd, err);
	KES_TRY(fd);
	KES_AUTO(link) struct kes_link *link = NULL;
	KES_TRY(kes_link_open(fd, KES_FRAME_BODY_MAX, &link, err));
	if (target->address.is_tcp &&
	    kes_link_secure(link, &target->key, false, kes_now_ms() + HANDSHAKE_MS, err) < 0) {
		if (err->code == -ECONNRESET)
			kes_error_append(err, "; is kestraced listening there?");
		return kes_wrap(err, "%s", target->name);
	}
	*out = KES_TAKE(link);
	return 0;
}
