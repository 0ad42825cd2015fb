#include "cli/serving.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>

#include "base/signals.h"
#include "cli/command.h"
#include "cli/quantity.h"

enum flag {
	PORT = KES_SERVING_FLAGS_FROM,
	NO_BROWSER,
};

const struct kes_flag kes_serving_flags[] = {
	{ PORT, 0, "port", "N", "listen on this port of 127.0.0.1 (default: any free one)" },
	{ NO_BROWSER, 0, "no-browser", NULL, "only print the page's address" },
	{ 0 },
};

int kes_serving_flags_take(struct kes_serving_options *options, const struct kes_argument *argument,
			   struct kes_error *err)
{
	if (argument->id == NO_BROWSER) {
		options->skips_browser = true;
		return 0;
	}
	int64_t port;
	KES_TRY(kes_parse_integer(argument, 1, UINT16_MAX, &port, err));
	options->port = (uint16_t)port;
	return 0;
}

/* The browser gets a session of its own, so that Ctrl-C does not end it. Returns an errno, or 0. */
static int open_browser(const char *address)
{
	posix_spawn_file_actions_t files;
	posix_spawnattr_t attributes;
	sigset_t none, all;
	sigemptyset(&none);
	sigfillset(&all);
	posix_spawn_file_actions_init(&files);
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		posix_spawn_file_actions_addopen(&files, fd, "/dev/null", O_RDWR, 0);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setsigdefault(&attributes, &all);
	posix_spawnattr_setflags(&attributes,
				 POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
	char *const words[] = { "xdg-open", (char *)address, NULL };
	const int result = posix_spawnp(NULL, words[0], &files, &attributes, words, environ);
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&files);
	return result;
}

int kes_serving_announce(const struct kes_server *server, const struct kes_serving_options *options,
			 struct kes_error *err)
{
	KES_AUTO(buf) struct kes_buf line = { 0 };
	kes_buf_printf(&line, "%s\n", kes_server_address(server));
	KES_TRY(kes_print_text(&line, err));
	const int failure = options->skips_browser ? 0 : open_browser(kes_server_single_use_address(server));
	if (failure)
		kes_tell("cannot run xdg-open (%s), so open that address yourself", strerror(failure));
	return 0;
}

int kes_serving_start(struct kes_viewer *viewer, const struct kes_serving_options *options,
		      struct kes_server **out, struct kes_error *err)
{
	KES_AUTO(server) struct kes_server *server = NULL;
	KES_TRY(kes_server_start(viewer, options->port, &server, err));
	KES_TRY(kes_serving_announce(server, options, err));
	*out = KES_TAKE(server);
	return 0;
}

void kes_serving_wait(int signals)
{
	kes_tell("serving the page; press Ctrl-C to end");
	for (int number = 0; !number || number == SIGUSR1; number = kes_signals_next(signals))
		poll(&(struct pollfd){ .fd = signals, .events = POLLIN }, 1, -1);
	// A thread that is loading a large file is slow to end, so another Ctrl-C does not wait for it.
	kes_signals_release(signals);
}
