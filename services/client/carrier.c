#include "client/carrier.h"

#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/signals.h"
#include "base/thread.h"
#include "client/console.h"
#include "transport/link.h"

enum {
	// Someone may have a password to type.
	PROMPT_MS = 120000,
	LINGER_MS = 2000,
	EXIT_MS = 1000,
	TEXT_LINE_MAX = 1024,
	OUTPUT_MAX = 1 << 20,
	QUEUED_TEXT_MAX = 16 << 20,
	STATUS_CANNOT_RUN = 127,
};

static void run_command(const char *const *argv, const int streams[3])
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		dup2(streams[fd], fd);
	// It stays in our process group, to be able to ask for a password, but it must ignore a Ctrl-C.
	kes_signals_reset();
	signal(SIGINT, SIG_IGN);
	signal(SIGUSR1, SIG_IGN);
	prctl(PR_SET_PDEATHSIG, SIGHUP);
	execvp(argv[0], (char *const *)argv);
	// This goes into the pipe, as the command's own errors would.
	dprintf(STDERR_FILENO, "cannot run it: %s\n",
		errno == ENOENT ? "it is not installed, or not in PATH" : strerror(errno));
	_exit(STATUS_CANNOT_RUN);
}

int kes_carrier_start(struct kes_carrier *carrier, const char *const *argv, struct kes_error *err)
{
	KES_AUTO(fd) int input = -1, output = -1, errors = -1;
	KES_TRY(kes_pipe_open(&input, &carrier->to, err));
	KES_TRY(kes_pipe_open(&carrier->from, &output, err));
	KES_TRY(kes_pipe_open(&carrier->errors, &errors, err));
	fcntl(carrier->to, F_SETFL, O_NONBLOCK);
	fcntl(carrier->from, F_SETFL, O_NONBLOCK);
	fcntl(carrier->errors, F_SETFL, O_NONBLOCK);
	signal(SIGPIPE, SIG_IGN);
	const pid_t pid = fork();
	if (pid == 0)
		run_command(argv, (const int[]){ input, output, errors });
	carrier->command = KES_MAX(pid, 0);
	return pid < 0 ? kes_fail_errno(err, "start %s", carrier->name) : 0;
}

static void pass_text(const struct kes_carrier *carrier, enum kes_text_kind kind, struct kes_str text)
{
	char message[2 * TEXT_LINE_MAX];
	kes_str_copy(message, sizeof(message), text);
	if (carrier->listener->on_text)
		carrier->listener->on_text(carrier->listener->context, kind, text);
	else if (kind == KES_TEXT_MESSAGE)
		carrier->callbacks->on_message(message);
}

/* The relay leaves this to the thread that started it. */
static void offer_text(const struct kes_carrier *carrier, enum kes_text_kind kind, struct kes_str text)
{
	if (!carrier->is_relaying)
		pass_text(carrier, kind, text);
	else if (kes_thread_queue_bytes(carrier->texts) < QUEUED_TEXT_MAX)
		kes_thread_queue_put(carrier->texts, kind, kes_str_of(""), text);
}

int kes_carrier_pass_texts(struct kes_carrier *carrier)
{
	if (!carrier->texts)
		return -1;
	for (struct kes_thread_message *message; (message = kes_thread_queue_take(carrier->texts));
	     free(message))
		pass_text(carrier, message->kind, message->body);
	return kes_thread_queue_fd(carrier->texts);
}

void kes_carrier_tell(const struct kes_carrier *carrier, const char *fmt, ...)
{
	char text[2 * TEXT_LINE_MAX];
	va_list arguments;
	va_start(arguments, fmt);
	vsnprintf(text, sizeof(text), fmt, arguments);
	va_end(arguments);
	offer_text(carrier, KES_TEXT_MESSAGE, kes_str_of(text));
}

/* Adds to @line up to its end, a byte at a time so that nothing after it is taken. True once it is whole. */
static bool read_line(int *fd, struct kes_buf *line)
{
	for (size_t count = 0; *fd >= 0 && count < TEXT_LINE_MAX; count++) {
		char byte;
		const ssize_t got = read(*fd, &byte, 1);
		if (got < 0 && (errno == EAGAIN || errno == EINTR))
			return false;
		if (got <= 0)
			kes_close(fd);
		else if (byte != '\n' && byte != '\r' && line->size < TEXT_LINE_MAX)
			kes_buf_add_char(line, byte);
		if (line->size && (got <= 0 || byte == '\n'))
			return true;
	}
	return false;
}

static void note_text(struct kes_carrier *carrier, struct kes_str text)
{
	if (!kes_str_starts(text, "#") && kes_str_trim(text).size)
		kes_str_copy(carrier->last_line, sizeof(carrier->last_line), kes_str_trim(text));
}

/*
 * Takes a line of one stream, if there is one. True if @marked is not null and the line has KES_CARRIER_MARK;
 * what follows the mark is then added to @marked.
 */
static bool take_line(struct kes_carrier *carrier, int *fd, struct kes_buf *marked)
{
	const bool is_error = fd == &carrier->errors;
	struct kes_buf *partial = is_error ? &carrier->partial_errors : &carrier->partial_output;
	if (!read_line(fd, partial))
		return false;
	struct kes_str text = kes_buf_str(partial);
	const bool is_marked = marked && kes_str_find(text, KES_CARRIER_MARK, &text);
	if (is_marked)
		kes_buf_add_str(marked, text);
	else if (is_error && (carrier->is_relaying || !carrier->is_quiet))
		kes_carrier_tell(carrier, "%s: %.*s", carrier->name, KES_STR_ARG(text));
	else
		note_text(carrier, text);
	partial->size = 0;
	return is_marked;
}

/* True once *@pid has been reaped. */
static bool reap(pid_t *pid, uint32_t wait_ms, int *status)
{
	for (const uint64_t deadline_ms = kes_now_ms() + wait_ms; *pid; kes_sleep_ms(*pid ? 2 : 0)) {
		if (waitpid(*pid, status, WNOHANG) != 0)
			*pid = 0;
		else if (kes_now_ms() >= deadline_ms)
			return false;
	}
	return true;
}

static int add_last_line(const struct kes_carrier *carrier, struct kes_error *err)
{
	return carrier->last_line[0] ? kes_advise(err, "; it last said \"%s\"", carrier->last_line)
				     : kes_error_code(err);
}

static int fail_ended(struct kes_carrier *carrier, struct kes_error *err)
{
	int status = 0;
	kes_close(&carrier->to);
	const bool has_exited = reap(&carrier->command, EXIT_MS, &status) && WIFEXITED(status);
	struct pollfd more = { .fd = carrier->errors, .events = POLLIN };
	for (size_t lines = 0; lines < 100 && carrier->errors >= 0 && poll(&more, 1, 0) > 0; lines++)
		take_line(carrier, &carrier->errors, NULL);
	kes_error_set(err, -ECONNRESET, "%s ended", carrier->name);
	if (has_exited)
		kes_error_append(err, " with status %d", WEXITSTATUS(status));
	kes_error_append(err, " before kestraced answered");
	return add_last_line(carrier, err);
}

static uint64_t timeout_ms(const struct kes_carrier *carrier)
{
	return !carrier->is_quiet && carrier->callbacks->is_interactive ? PROMPT_MS : KES_LINK_SILENCE_MS;
}

/* Waits for @count of @fds, which has room for two more, or for standard error. */
static int wait_for(const struct kes_carrier *carrier, struct pollfd *fds, size_t count, uint64_t wake_ms,
		    uint64_t since_ms, struct kes_error *err)
{
	const uint64_t deadline_ms = since_ms + timeout_ms(carrier);
	fds[count] = (struct pollfd){ .fd = carrier->cancel_fd, .events = POLLIN };
	fds[count + 1] = (struct pollfd){ .fd = carrier->errors, .events = POLLIN };
	poll(fds, count + 2, kes_timeout_until(KES_MIN(wake_ms, deadline_ms)));
	if (fds[count].revents)
		return kes_fail(err, -EINTR, "interrupted while waiting for %s", carrier->name);
	if (kes_now_ms() < deadline_ms)
		return 0;
	kes_error_set(err, -ETIMEDOUT, "no kestraced answered through %s in %u s", carrier->name,
		      (uint32_t)(timeout_ms(carrier) / 1000));
	return add_last_line(carrier, err);
}

int kes_carrier_send(struct kes_carrier *carrier, struct kes_str bytes, struct kes_error *err)
{
	for (uint64_t since_ms = kes_now_ms(); bytes.size;) {
		struct pollfd fds[3] = { { .fd = carrier->to, .events = POLLOUT } };
		KES_TRY(wait_for(carrier, fds, 1, KES_NEVER, since_ms, err));
		take_line(carrier, &carrier->errors, NULL);
		const ssize_t put = write(carrier->to, bytes.at, bytes.size);
		if (put < 0 && errno != EAGAIN && errno != EINTR)
			return fail_ended(carrier, err);
		if (put > 0) {
			bytes = kes_str_skip(bytes, (size_t)put);
			since_ms = kes_now_ms();
		}
	}
	return 0;
}

int kes_carrier_await(struct kes_carrier *carrier, struct kes_buf *marked, struct kes_error *err)
{
	marked->size = 0;
	for (const uint64_t since_ms = kes_now_ms(); carrier->from >= 0;) {
		struct pollfd fds[3] = { { .fd = carrier->from, .events = POLLIN } };
		KES_TRY(wait_for(carrier, fds, 1, KES_NEVER, since_ms, err));
		if (take_line(carrier, &carrier->errors, marked) ||
		    take_line(carrier, &carrier->from, marked))
			return kes_buf_check(marked, err);
	}
	return fail_ended(carrier, err);
}

static int read_to_end(struct kes_carrier *carrier, struct kes_buf *output, struct kes_error *err)
{
	for (const uint64_t since_ms = kes_now_ms(); output->size < OUTPUT_MAX;) {
		struct pollfd fds[3] = { { .fd = carrier->from, .events = POLLIN } };
		KES_TRY(wait_for(carrier, fds, 1, KES_NEVER, since_ms, err));
		if (read_line(&carrier->errors, &carrier->partial_errors))
			carrier->partial_errors.size = 0;
		char bytes[4096];
		const ssize_t got = read(carrier->from, bytes, sizeof(bytes));
		if (got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR))
			break;
		kes_buf_add(output, bytes, got > 0 ? (size_t)got : 0);
	}
	return kes_buf_check(output, err);
}

int kes_carrier_read_output(const struct kes_carrier *carrier, const char *const *argv,
			    struct kes_buf *output, struct kes_error *err)
{
	struct kes_carrier other = KES_CARRIER_INIT;
	other.name = carrier->name;
	other.callbacks = carrier->callbacks;
	other.cancel_fd = carrier->cancel_fd;
	output->size = 0;
	int result = kes_carrier_start(&other, argv, err), status = 0;
	kes_close(&other.to);
	if (result == 0)
		result = read_to_end(&other, output, err);
	if (result == 0 && (!reap(&other.command, KES_LINK_SILENCE_MS, &status) || status))
		output->size = 0;
	kes_carrier_end(&other);
	return result;
}

static void on_line_text(void *context, struct kes_str line)
{
	struct kes_carrier *carrier = context;
	const struct kes_str text = kes_console_text_of(line);
	note_text(carrier, text);
	if (!carrier->may_be_console || !kes_str_trim(text).size)
		return;
	carrier->console_ms = kes_now_ms();
	offer_text(carrier, KES_TEXT_CONSOLE, text);
}

static void *run_relay(void *context)
{
	struct kes_carrier *carrier = context;
	struct kes_line *line = &carrier->line;
	while (!line->has_ended && line->socket >= 0) {
		struct pollfd fds[1 + KES_LINE_FDS] = { { .fd = carrier->errors, .events = POLLIN } };
		poll(fds, KES_COUNT(fds), kes_timeout_until(kes_line_poll(line, fds + 1)));
		if (fds[0].revents)
			take_line(carrier, &carrier->errors, NULL);
		kes_line_serve(line);
	}
	kes_line_disconnect(line);
	return NULL;
}

static int start_relay(struct kes_carrier *carrier, struct kes_error *err)
{
	if (!carrier->texts)
		KES_TRY(kes_thread_queue_new(&carrier->texts, err));
	carrier->was_connected = carrier->is_relaying = true;
	const int result = kes_thread_start(&carrier->relay, run_relay, carrier, err);
	if (result < 0)
		carrier->is_relaying = false;
	return result;
}

static void await_relay(struct kes_carrier *carrier)
{
	if (carrier->is_relaying)
		pthread_join(carrier->relay, NULL);
	carrier->is_relaying = false;
	kes_carrier_pass_texts(carrier);
}

int kes_carrier_connect(struct kes_carrier *carrier, struct kes_error *err)
{
	int pair[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
		return kes_fail_errno(err, "socketpair");
	KES_AUTO(fd) int ours = pair[0];
	struct kes_line *line = &carrier->line;
	line->in = carrier->from;
	line->out = carrier->to;
	line->on_text = on_line_text;
	line->context = carrier;
	line->linger_ms = LINGER_MS;
	line->only_answers = carrier->may_be_console;
	carrier->console_ms = 0;
	kes_line_connect(line, pair[1], (uint32_t)(kes_clock_ns(CLOCK_REALTIME) >> 8) | 1);
	// The user has just named this line, so one OPEN need not wait for the daemon's greeting.
	if (!carrier->is_quiet)
		kes_line_speak_first(line);
	for (const uint64_t since_ms = kes_now_ms(); !line->connection.is_answered;) {
		struct pollfd fds[KES_LINE_FDS + 2];
		KES_TRY(wait_for(carrier, fds, KES_LINE_FDS, kes_line_poll(line, fds), since_ms, err));
		take_line(carrier, &carrier->errors, NULL);
		kes_line_serve(line);
		if (line->has_ended)
			return fail_ended(carrier, err);
	}
	KES_TRY(start_relay(carrier, err));
	return kes_take_fd(&ours);
}

bool kes_carrier_shows_console(struct kes_carrier *carrier)
{
	await_relay(carrier);
	return !carrier->line.has_ended && carrier->console_ms > carrier->line.heard_ms;
}

static void end_process(pid_t *pid, uint32_t wait_ms)
{
	static const int signals[] = { SIGHUP, SIGKILL };
	for (size_t i = 0; !reap(pid, i ? EXIT_MS : wait_ms, NULL) && i < KES_COUNT(signals); i++)
		kill(*pid, signals[i]);
}

void kes_carrier_end(struct kes_carrier *carrier)
{
	await_relay(carrier);
	kes_close(&carrier->to);
	kes_close(&carrier->from);
	end_process(&carrier->command, carrier->was_connected ? EXIT_MS : 0);
	kes_close(&carrier->errors);
	kes_auto_line(&carrier->line);
	kes_auto_thread_queue(&carrier->texts);
	kes_buf_free(&carrier->partial_output);
	kes_buf_free(&carrier->partial_errors);
	*carrier = KES_CARRIER_INIT;
}
