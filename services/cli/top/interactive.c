#include "cli/top/interactive.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>

#include "base/file.h"
#include "cli/top/screen.h"
#include "cli/top/terminal.h"

enum {
	// A command that writes much is shown no more often than this.
	MESSAGES_PAUSE_MS = 20
};

struct kes_interactive {
	struct kes_terminal terminal;
	pthread_t thread;
	int changes;  // an eventfd
	struct kes_buf drawn, next;

	pthread_mutex_t mutex;  // guards the rest
	struct kes_screen screen;
	bool is_closing;
};

static void take_messages(struct kes_interactive *interactive)
{
	char text[64 << 10];
	const ssize_t size = read(interactive->terminal.messages, text, sizeof(text));
	if (size > 0)
		kes_screen_add_messages(&interactive->screen, (struct kes_str){ text, (size_t)size });
}

/* False once the terminal is gone. */
static bool take_keys(struct kes_interactive *interactive)
{
	char bytes[256];
	const ssize_t size = read(STDIN_FILENO, bytes, sizeof(bytes));
	if (size <= 0)
		return size < 0 && (errno == EINTR || errno == EAGAIN);
	for (struct kes_str typed = { bytes, (size_t)size }; typed.size;) {
		const enum kes_key_action action = kes_keys_take(&typed);
		if (action == KES_KEY_QUIT)
			kill(getpid(), SIGTERM);
		if (action == KES_KEY_REDRAW)
			interactive->drawn.size = 0;
		kes_screen_take_key(&interactive->screen, action);
	}
	return true;
}

static void write_if_changed(struct kes_interactive *interactive)
{
	const struct kes_buf next = interactive->next;
	if (kes_str_equal(kes_buf_str(&next), kes_buf_str(&interactive->drawn)))
		return;
	kes_fd_write_all(STDOUT_FILENO, next.data, next.size);
	interactive->next = interactive->drawn;
	interactive->drawn = next;
}

static void *run(void *context)
{
	struct kes_interactive *interactive = context;
	enum {
		KEYS,
		SIGNALS,
		CHANGES,
		MESSAGES
	};
	struct pollfd fds[] = { [KEYS] = { .fd = STDIN_FILENO, .events = POLLIN },
				[SIGNALS] = { .fd = interactive->terminal.signals, .events = POLLIN },
				[CHANGES] = { .fd = interactive->changes, .events = POLLIN },
				[MESSAGES] = { .fd = interactive->terminal.messages, .events = POLLIN } };
	for (bool is_closing = false; !is_closing;) {
		// Ctrl-Z may have thrown away the keys that were waiting.
		if (fds[SIGNALS].revents) {
			kes_terminal_take_signals(&interactive->terminal);
			interactive->drawn.size = 0;
			poll(&fds[KEYS], 1, 0);
		}
		eventfd_read(interactive->changes, &(eventfd_t){ 0 });
		const struct kes_terminal_size size = kes_terminal_size();
		pthread_mutex_lock(&interactive->mutex);
		if (fds[KEYS].revents && !take_keys(interactive))
			fds[KEYS].fd = -1;
		take_messages(interactive);
		kes_screen_draw(&interactive->screen, size.rows, size.columns, &interactive->next);
		is_closing = interactive->is_closing;
		pthread_mutex_unlock(&interactive->mutex);
		write_if_changed(interactive);
		if (fds[MESSAGES].revents)
			poll(fds, MESSAGES, MESSAGES_PAUSE_MS);
		poll(fds, KES_COUNT(fds), is_closing ? 0 : -1);
	}
	return NULL;
}

static void release(struct kes_interactive *interactive)
{
	kes_close(&interactive->terminal.messages);
	kes_close(&interactive->changes);
	kes_auto_screen(&interactive->screen);
	kes_buf_free(&interactive->drawn);
	kes_buf_free(&interactive->next);
	free(interactive);
}

static int start(struct kes_interactive *interactive, struct kes_error *err)
{
	if (interactive->changes < 0)
		return kes_fail_errno(err, "eventfd");
	KES_TRY(kes_terminal_open(&interactive->terminal, err));
	const int problem = pthread_create(&interactive->thread, NULL, run, interactive);
	if (!problem)
		return 0;
	kes_terminal_close(&interactive->terminal);
	errno = problem;
	return kes_fail_errno(err, "start a thread");
}

int kes_interactive_open(bool shows_all, struct kes_interactive **out, struct kes_error *err)
{
	struct kes_interactive *interactive = malloc(sizeof(*interactive));
	if (!interactive)
		return kes_fail_memory(err);
	*interactive = (struct kes_interactive){ .terminal.messages = -1,
						 .changes = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC),
						 .mutex = PTHREAD_MUTEX_INITIALIZER,
						 .screen.shows_all = shows_all };
	const int result = start(interactive, err);
	if (result < 0)
		release(interactive);
	else
		*out = interactive;
	return result;
}

static void unlock_and_draw(struct kes_interactive *interactive)
{
	pthread_mutex_unlock(&interactive->mutex);
	eventfd_write(interactive->changes, 1);
}

void kes_interactive_close(struct kes_interactive *interactive)
{
	pthread_mutex_lock(&interactive->mutex);
	interactive->is_closing = true;
	unlock_and_draw(interactive);
	pthread_join(interactive->thread, NULL);
	kes_terminal_close(&interactive->terminal);
	take_messages(interactive);
	const struct kes_buf *messages = &interactive->screen.messages;
	const struct kes_str text = kes_screen_last_text(&interactive->screen);
	kes_fd_write_all(STDOUT_FILENO, text.at, text.size);
	kes_fd_write_all(STDERR_FILENO, messages->data, messages->size);
	release(interactive);
}

void kes_interactive_set_pages(struct kes_interactive *interactive, struct kes_str last, struct kes_str all)
{
	pthread_mutex_lock(&interactive->mutex);
	kes_screen_set_pages(&interactive->screen, last, all);
	unlock_and_draw(interactive);
}

void kes_interactive_set_state(struct kes_interactive *interactive, enum kes_session_phase phase,
			       const char *message)
{
	pthread_mutex_lock(&interactive->mutex);
	kes_screen_set_state(&interactive->screen, phase, message);
	unlock_and_draw(interactive);
}
