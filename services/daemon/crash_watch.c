#include "daemon/crash_watch.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/options.h"
#include "base/protobuf.h"
#include "base/signals.h"
#include "config/config.h"
#include "daemon/device.h"
#include "daemon/session/session.h"

int kes_crash_watch_read_config(const char *path, Kestrace__SessionConfig **out, struct kes_error *err)
{
	KES_AUTO(buf) struct kes_buf bytes = { 0 };
	KES_AUTO(strings) struct kes_strings warnings = { 0 };
	KES_TRY(kes_config_read(path, NULL, &bytes, &warnings, err));
	for (size_t i = 0; i < warnings.count; i++)
		kes_log("warning: %s", warnings.at[i]);
	Kestrace__FtraceConfig ftrace = KESTRACE__FTRACE_CONFIG__INIT;
	KES_SET(&ftrace, persist, true);
	Kestrace__SessionConfig added = KESTRACE__SESSION_CONFIG__INIT;
	KES_SET(&added, detached, true);
	added.ftrace = &ftrace;
	kes_message_pack(&added.base, &bytes);
	KES_TRY(kes_buf_check(&bytes, err));
	return kes_config_unpack(kes_buf_str(&bytes), out, err) < 0 ? kes_wrap(err, "%s", path) : 0;
}

/* The next panic may come soon, so the file's name is on the disk before this returns. */
static void sync_folder(const char *path)
{
	KES_AUTO(fd) int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd >= 0)
		fsync(fd);
}

static int write_crash(const struct kes_daemon *daemon, const struct kes_crash_watch *watch,
		       struct kes_error *err)
{
	KES_AUTO(buf) struct kes_buf path = { 0 }, written = { 0 };
	kes_buf_printf(&path, "%s/crash.kes", watch->folder);
	mkdir(watch->folder, 0700);
	// The series gives the file its number, but the session is not to go on into another.
	struct kes_capture_series files = { .path = kes_buf_text(&path), .rotate_bytes = UINT64_MAX };
	KES_TRY(kes_series_open(&files, err));
	files.rotate_bytes = 0;
	kes_buf_add_str(&written, kes_buf_str(&files.current.path));
	Kestrace__RecoverConfig source = KESTRACE__RECOVER_CONFIG__INIT;
	const Kestrace__KallsymsConfig *symbols = watch->config->kallsyms;
	KES_SET(&source, lift_kptr_restrict, symbols && symbols->lift_kptr_restrict);
	Kestrace__SessionConfig config = KESTRACE__SESSION_CONFIG__INIT;
	config.recover = &source;
	const int status = kes_session_record(daemon, &config, &files, err);
	struct kes_error closing;
	const bool is_closed = kes_series_close(&files.current, &closing) == 0;
	KES_TRY(status);
	if (status != KES_EXIT_DONE || !is_closed) {
		unlink(kes_buf_text(&written));
		return kes_fail(err, -EIO, "%s; `kestrace recover` can still fetch it",
				is_closed ? "the file could not be written whole" : closing.text);
	}
	files.keep = watch->keep;
	kes_series_prune(&files);
	sync_folder(watch->folder);
	kes_log("kept the end of the last boot as %s", kes_buf_text(&written));
	return 0;
}

/* A daemon that is restarted must not keep the same crash again, and push an older one out. */
static void keep_crash(const struct kes_daemon *daemon, const struct kes_crash_watch *watch)
{
	struct kes_device device;
	kes_device_describe(&device);
	KES_AUTO(buf) struct kes_buf path = { 0 };
	kes_buf_printf(&path, "%s/crash-kept", daemon->state_dir);
	char kept_in[sizeof(device.boot_id)] = "";
	kes_file_read_line(AT_FDCWD, kes_buf_text(&path), kept_in, sizeof(kept_in));
	if (kept_in[0] && strcmp(kept_in, device.boot_id) == 0)
		return;
	struct kes_error err;
	if (write_crash(daemon, watch, &err) < 0) {
		kes_log("no crash is kept: %s", err.text);
		return;
	}
	KES_AUTO(fd) int fd = open(kes_buf_text(&path), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	if (fd >= 0)
		kes_fd_write_all(fd, device.boot_id, strlen(device.boot_id));
}

void kes_crash_watch_run(const struct kes_daemon *daemon, const struct kes_crash_watch *watch)
{
	// A signal to exit is left for the second session to find, so the first has a process of its own.
	struct kes_error err;
	KES_AUTO(fd) int unread_signals = kes_signals_open(&err);
	const pid_t pid = watch->folder ? fork() : -1;
	if (pid == 0) {
		keep_crash(daemon, watch);
		_exit(0);
	}
	if (pid > 0)
		waitpid(pid, NULL, 0);
	if (kes_session_watch(daemon, watch->config, &err) < 0)
		kes_log("--persist: %s", err.text);
}
