#include "client/ssh.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/scope.h"
#include "base/units.h"
#include "client/agent.h"
#include "client/sha256.h"
#include "ssh_device.h"
#include "transport/protocol.h"

/* The login shell may be csh or fish, so it is given only these fixed words, which start a POSIX shell. */
#define SHELL "sh -c 'echo; echo \"" KES_CARRIER_MARK "shell\"; exec sh'"
#define SUDO_SHELL                                                                                           \
	"sh -c 'exec sudo -S -p \"$(printf \"\\n" KES_CARRIER_MARK "password\\n \")\" \"$@\"' sudo " SHELL

enum {
	PLACES_MAX = 16
};

static int give_password(struct kes_ssh *ssh, struct kes_carrier *carrier, bool is_first,
			 struct kes_error *err)
{
	const bool must_ask = !is_first || !ssh->password[0];
	if (must_ask &&
	    (carrier->is_quiet ||
	     !carrier->callbacks->ask_password(ssh->host.destination, ssh->password, sizeof(ssh->password))))
		return kes_fail(err, -EACCES,
				"sudo wants a password, and there is no terminal to ask on; give the user "
				"NOPASSWD in the device's sudoers, or log in as root");
	KES_TRY(kes_carrier_send(carrier, kes_str_of(ssh->password), err));
	return kes_carrier_send(carrier, kes_str_of("\n"), err);
}

static int start_ssh(struct kes_ssh *ssh, struct kes_carrier *carrier, bool may_ask, struct kes_error *err)
{
	if (!ssh->command.count)
		KES_TRY(kes_ssh_command(&ssh->host, carrier, &ssh->command, err));
	KES_AUTO(free) const char **argv = calloc(ssh->command.count + 3, sizeof(*argv));
	if (!argv)
		return kes_fail_memory(err);
	size_t count = 0;
	for (size_t i = 0; i < ssh->command.count; i++) {
		argv[count++] = ssh->command.at[i];
		if (!i && !may_ask)
			argv[count++] = "-oBatchMode=yes";
	}
	argv[count] = ssh->uses_sudo ? SUDO_SHELL : SHELL;
	return kes_carrier_start(carrier, argv, err);
}

static int log_in(struct kes_ssh *ssh, struct kes_carrier *carrier, bool may_ask, struct kes_error *err)
{
	const struct kes_ssh_host *host = &ssh->host;
	KES_TRY(start_ssh(ssh, carrier, may_ask, err));
	KES_AUTO(buf) struct kes_buf answer = { 0 };
	for (bool is_first = true;; is_first = false) {
		if (kes_carrier_await(carrier, &answer, err) < 0)
			return carrier->is_quiet ? kes_error_code(err)
						 : kes_advise(err, "; see that `ssh %s%s%s%s %strue` works",
							      host->port[0] ? "-p " : "", host->port,
							      host->port[0] ? " " : "", host->destination,
							      ssh->uses_sudo ? "-t sudo " : "");
		if (kes_str_is(kes_buf_str(&answer), "shell"))
			return 0;
		if (!ssh->uses_sudo || !kes_str_is(kes_buf_str(&answer), "password"))
			return kes_fail(err, -EPROTO, "the device's shell answered \"%.100s\"",
					kes_buf_text(&answer));
		KES_TRY(give_password(ssh, carrier, is_first, err));
	}
}

static void lock_terminal(const struct kes_ssh *ssh, short type)
{
	fcntl(ssh->terminal_lock, F_SETLKW, &(struct flock){ .l_type = type });
}

/* Logins that need nobody go on side by side. One that needs an answer is repeated when its turn comes. */
static int log_in_beside_others(struct kes_ssh *ssh, struct kes_carrier *carrier, struct kes_error *err)
{
	const struct kes_carrier fresh = *carrier;
	carrier->is_quiet = true;
	const int first = log_in(ssh, carrier, false, err);
	carrier->is_quiet = false;
	const struct kes_str said = kes_str_of(carrier->last_line);
	if (first == 0 || (first != -EACCES && !kes_str_find(said, "Permission denied", NULL) &&
			   !kes_str_find(said, "Host key verification failed", NULL)))
		return first;
	kes_carrier_end(carrier);
	*carrier = fresh;
	lock_terminal(ssh, F_WRLCK);
	const int second = log_in(ssh, carrier, true, err);
	lock_terminal(ssh, F_UNLCK);
	return second;
}

/* A shell reads ahead, so nothing may follow @text until the answer has come. */
static int call(struct kes_carrier *carrier, const char *text, struct kes_buf *answer, struct kes_error *err)
{
	KES_TRY(kes_carrier_send(carrier, kes_str_of(text), err));
	return kes_carrier_await(carrier, answer, err);
}

static int copy_agent(struct kes_carrier *carrier, const char *path, struct kes_error *err)
{
	KES_AUTO(buf) struct kes_buf bytes = { 0 }, answer = { 0 }, size = { 0 };
	KES_TRY(kes_agent_read(path, &bytes, err));
	const struct kes_sha256 sum = kes_sha256_of(kes_buf_str(&bytes));
	char text[128];
	snprintf(text, sizeof(text), "find_copy %s\n", sum.hex);
	KES_TRY(call(carrier, text, &answer, err));

	kes_add_size(&size, bytes.size);
	snprintf(text, sizeof(text), "receive %s %zu\n", sum.hex, bytes.size);
	for (uint32_t tries = 0; !kes_str_is(kes_buf_str(&answer), "ready"); tries++) {
		if (kes_str_is(kes_buf_str(&answer), "refused"))
			return kes_fail(
				err, -ENOEXEC,
				"the device cannot run %s; name one that is built for it with --agent FILE",
				path);
		if (kes_str_is(kes_buf_str(&answer), "changed"))
			return kes_fail(
				err, -EIO,
				"the device's copy of %s is not what was sent, and was removed; its storage "
				"may be failing",
				path);
		KES_TRY(call(carrier, "next_place\n", &answer, err));
		struct kes_str place = kes_buf_str(&answer);
		if (!kes_str_eat(&place, "place ") || tries == PLACES_MAX)
			return kes_fail(
				err, -ENOSPC,
				"the device has no folder that takes a program of %s: /tmp, /run, /dev/shm, "
				"/var/tmp, the home folder and /dev are each read-only, full or noexec; "
				"mount a tmpfs on one, or install kestraced there",
				kes_buf_text(&size));
		kes_carrier_tell(carrier, "copying kestraced (%s) to the device's %.*s", kes_buf_text(&size),
				 KES_STR_ARG(place));
		KES_TRY(call(carrier, text, &answer, err));
		KES_TRY(kes_carrier_send(carrier, kes_buf_str(&bytes), err));
		KES_TRY(kes_carrier_await(carrier, &answer, err));
	}
	return 0;
}

int kes_ssh_reach(struct kes_ssh *ssh, struct kes_carrier *carrier, struct kes_error *err)
{
	KES_AUTO(buf) struct kes_buf answer = { 0 }, path = { 0 };
	KES_TRY(ssh->terminal_lock && carrier->callbacks->is_interactive && !carrier->is_quiet
			? log_in_beside_others(ssh, carrier, err)
			: log_in(ssh, carrier, true, err));
	KES_TRY(kes_carrier_send(carrier, kes_str_bytes(kes_ssh_device, sizeof(kes_ssh_device)), err));
	char find_installed[32];
	snprintf(find_installed, sizeof(find_installed), "find_installed %u\n", KES_PROTOCOL_VERSION);
	KES_TRY(call(carrier, find_installed, &answer, err));
	struct kes_str words = kes_buf_str(&answer);
	const bool is_installed = kes_str_is(kes_str_word(&words), "installed");
	const struct kes_str order = kes_str_word(&words);
	if (!ssh->agent && !is_installed)
		KES_TRY(kes_agent_find(kes_str_trim(words), order, &path, err));
	if (ssh->agent || !is_installed)
		KES_TRY(copy_agent(carrier, ssh->agent ? ssh->agent : kes_buf_text(&path), err));
	return call(carrier, "serve\n", &answer, err);
}
