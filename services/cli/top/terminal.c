#include "cli/top/terminal.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>

#include "base/file.h"
#include "base/scope.h"
#include "base/signals.h"

// The alternate screen, with no cursor and no wrapping.
static const char enter_text[] = "\033[?1049h\033[?25l\033[?7l";
static const char leave_text[] = "\033[m\033[?7h\033[?25h\033[?1049l";

// The last four are blocked and read from a descriptor, except during a long wait at a session's end.
static const int fatal_signals[] = { SIGQUIT, SIGABRT, SIGSEGV, SIGBUS,  SIGFPE, SIGILL,
				     SIGXCPU, SIGUSR2, SIGINT,  SIGTERM, SIGHUP, SIGUSR1 };

bool kes_terminal_is_present(void)
{
	return isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) &&
	       !kes_str_is(kes_str_of(getenv("TERM")), "dumb");
}

/* It has no access to the saved modes, and sets again those that enter() clears. */
static void on_fatal_signal(int number)
{
	struct termios modes;
	if (tcgetattr(STDIN_FILENO, &modes) == 0) {
		modes.c_lflag |= ICANON | ECHO;
		tcsetattr(STDIN_FILENO, TCSANOW, &modes);
	}
	kes_fd_write_all(STDOUT_FILENO, leave_text, strlen(leave_text));
	raise(number);
}

/* A signal that is ignored, or has another handler, stays so. */
static void replace_handlers(void (*old)(int), void (*new)(int))
{
	for (size_t i = 0; i < KES_COUNT(fatal_signals); i++) {
		struct sigaction action;
		if (sigaction(fatal_signals[i], NULL, &action) == 0 && action.sa_handler == old)
			sigaction(fatal_signals[i],
				  &(struct sigaction){ .sa_handler = new, .sa_flags = (int)SA_RESETHAND },
				  NULL);
	}
}

/* In the background, this stops the program until it is in the foreground again. */
static void enter(const struct kes_terminal *terminal)
{
	struct termios modes = terminal->before;
	modes.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
	modes.c_cc[VMIN] = 1;
	modes.c_cc[VTIME] = 0;
	tcsetattr(STDIN_FILENO, TCSANOW, &modes);
	kes_fd_write_all(STDOUT_FILENO, enter_text, strlen(enter_text));
}

static void leave(const struct kes_terminal *terminal)
{
	kes_fd_write_all(STDOUT_FILENO, leave_text, strlen(leave_text));
	tcsetattr(STDIN_FILENO, TCSANOW, &terminal->before);
}

static sigset_t own_signals(void)
{
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, SIGTSTP);
	sigaddset(&set, SIGCONT);
	sigaddset(&set, SIGWINCH);
	return set;
}

/* Whatever wrote to standard error would write across the screen. */
static int divert_errors(struct kes_terminal *terminal, struct kes_error *err)
{
	if (!isatty(STDERR_FILENO))
		return 0;
	KES_AUTO(fd) int read_end = -1, write_end = -1;
	KES_AUTO(fd) int real_errors = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
	KES_TRY(kes_pipe_open(&read_end, &write_end, err));
	if (real_errors < 0 || fcntl(read_end, F_SETFL, O_NONBLOCK) < 0 || dup2(write_end, STDERR_FILENO) < 0)
		return kes_fail_errno(err, "take over standard error");
	terminal->messages = kes_take_fd(&read_end);
	terminal->real_errors = kes_take_fd(&real_errors);
	return 0;
}

int kes_terminal_open(struct kes_terminal *terminal, struct kes_error *err)
{
	*terminal = (struct kes_terminal){ .signals = -1, .messages = -1, .real_errors = -1 };
	// In the background this waits, so that the modes saved are not those of the shell's line editor.
	tcdrain(STDIN_FILENO);
	if (tcgetattr(STDIN_FILENO, &terminal->before) < 0)
		return kes_fail_errno(err, "read the terminal's modes");
	const sigset_t set = own_signals();
	KES_AUTO(fd) int signals = signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
	if (signals < 0)
		return kes_fail_errno(err, "signalfd");
	KES_TRY(divert_errors(terminal, err));
	terminal->signals = kes_take_fd(&signals);
	pthread_sigmask(SIG_BLOCK, &set, NULL);
	replace_handlers(SIG_DFL, on_fatal_signal);
	enter(terminal);
	return 0;
}

void kes_terminal_close(struct kes_terminal *terminal)
{
	leave(terminal);
	replace_handlers(on_fatal_signal, SIG_DFL);
	const sigset_t set = own_signals();
	pthread_sigmask(SIG_UNBLOCK, &set, NULL);
	if (terminal->real_errors >= 0)
		dup2(terminal->real_errors, STDERR_FILENO);
	kes_close(&terminal->real_errors);
	kes_close(&terminal->signals);
}

static void stop_program(void)
{
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, SIGTSTP);
	raise(SIGTSTP);
	pthread_sigmask(SIG_UNBLOCK, &set, NULL);
	pthread_sigmask(SIG_BLOCK, &set, NULL);
}

void kes_terminal_take_signals(struct kes_terminal *terminal)
{
	for (int number; (number = kes_signals_next(terminal->signals));) {
		if (number == SIGTSTP) {
			leave(terminal);
			stop_program();
		}
		if (number != SIGWINCH)
			enter(terminal);
	}
}

struct kes_terminal_size kes_terminal_size(void)
{
	// A serial console has no size.
	struct winsize size = { 0 };
	ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
	return (struct kes_terminal_size){ size.ws_row ? size.ws_row : 24U, size.ws_col ? size.ws_col : 80U };
}
