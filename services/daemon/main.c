#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>

#include "base/file.h"
#include "base/options.h"
#include "base/protobuf.h"
#include "base/units.h"
#include "config/config.h"
#include "daemon/catalog.h"
#include "daemon/guard.h"
#include "daemon/listener.h"
#include "daemon/session/session.h"
#include "daemon/state_dir.h"
#include "daemon/stdio_server.h"
#include "format/capture_name.h"
#include "transport/protocol.h"
#include "transport/tls.h"

enum {
	CRASHES_KEPT = 5
};

enum option {
	LISTEN,
	STDIO,
	KEY_FILE,
	GROUP,
	ALLOW_RUN,
	CONFIG,
	OUTPUT,
	ROTATE_SIZE,
	ROTATE_COUNT,
	PERSIST,
	CRASH_DIR,
	CRASH_COUNT,
	PLUGIN_DIR,
	STATE_DIR,
	VERSION,
	PROTOCOL,
	OPTION_COUNT
};

static const struct kes_flag flags[] = {
	{ LISTEN, 0, "listen", "ADDRESS",
	  "unix:PATH or tcp://ADDR[:PORT] (default " KES_DEFAULT_ADDRESS ")" },
	{ STDIO, 0, "stdio", NULL, "serve standard input and output, for an ssh:// or exec: target" },
	{ KEY_FILE, 0, "key-file", "FILE", "the key from `kestrace keygen`; TCP always needs one" },
	{ GROUP, 0, "group", "GROUP", "let this group use the Unix socket too" },
	{ ALLOW_RUN, 0, "allow-run", NULL, "let those who may connect run commands, as this user" },
	{ CONFIG, 'c', "config", "FILE", "record with no host, as this text or binary config says" },
	{ OUTPUT, 'o', "output", "FILE", "where that capture goes" },
	{ ROTATE_SIZE, 0, "rotate-size", "SIZE",
	  "write FILE.000001.kes and so on, each whole and of this size" },
	{ ROTATE_COUNT, 0, "rotate-count", "N", "keep only the newest N of those" },
	{ PERSIST, 0, "persist", "FILE",
	  "while listening, record as this config says, into a ring that survives a reset" },
	{ CRASH_DIR, 0, "crash-dir", "DIR",
	  "first keep the last boot's ring there, as crash.000001.kes and so on" },
	{ CRASH_COUNT, 0, "crash-count", "N", "keep only the newest N of those (default 5)" },
	{ PLUGIN_DIR, 0, "plugin-dir", "DIR", "default: lib/kestrace beside this program's folder" },
	{ STATE_DIR, 0, "state-dir", "DIR",
	  "for undo journals (default /run/kestrace, else /tmp/kestrace-UID)" },
	{ VERSION, 0, "version", NULL, "print the version" },
	{ PROTOCOL, 0, "protocol", NULL, "print the protocol number, which a host must share" },
	{ 0 },
};

static const struct kes_usage usage = {
	.synopsis =
		"kestraced [--listen ADDRESS [--key-file FILE]] [--persist FILE [--crash-dir DIR]]\n"
		"       kestraced --stdio\n"
		"       kestraced --config FILE --output FILE.kes [--rotate-size SIZE [--rotate-count N]]",
	.summary = "Records this device for a kestrace host, or into a file.",
	.flags = { flags },
	.examples = "  kestraced --listen tcp://0.0.0.0:7717 --key-file board.key\n"
		    "  echo 'duration_ms: 5000 kallsyms {} ftrace { events: \"sched\" }' |\n"
		    "      kestraced --config - --output /tmp/boot.kes\n",
};

static int check_usage(const char *const given[OPTION_COUNT], struct kes_address *address,
		       struct kes_error *err)
{
	if (!given[CONFIG] != !given[OUTPUT])
		return kes_fail(err, -EINVAL, "--config and --output go together");
	if (kes_file_is_same(given[CONFIG], given[OUTPUT]))
		return kes_fail(err, -EINVAL, "--output would overwrite the config; name another file");
	if (given[CONFIG] && (given[LISTEN] || given[KEY_FILE] || given[GROUP]))
		return kes_fail(
			err, -EINVAL,
			"--config records with no host, so it takes no --listen, --key-file or --group");
	if (given[STDIO] && (given[CONFIG] || given[LISTEN] || given[KEY_FILE] || given[GROUP]))
		return kes_fail(err, -EINVAL, "--stdio takes no --config, --listen, --key-file or --group");
	KES_TRY(kes_address_parse(given[LISTEN] ? given[LISTEN] : KES_DEFAULT_ADDRESS, address, err));
	if (address->is_tcp && !given[KEY_FILE])
		return kes_fail(
			err, -EINVAL,
			"TCP needs --key-file, on loopback too; make a key with `kestrace keygen FILE`");
	if (address->is_tcp ? given[GROUP] : given[KEY_FILE])
		return kes_fail(err, -EINVAL, "--key-file is for TCP, and --group for a Unix socket");
	return 0;
}

static int plan_files(const char *const given[OPTION_COUNT], struct kes_capture_series *files,
		      struct kes_error *err)
{
	*files = (struct kes_capture_series){ .path = given[OUTPUT] };
	const char *ending = given[OUTPUT] ? kes_capture_name_other_ending(given[OUTPUT]) : NULL;
	if (ending)
		return kes_fail(err, -EINVAL,
				"--output is a capture, not a %s file; name it FILE.kes, and convert that "
				"with `kestrace export` or `kestrace report`",
				ending);
	if (given[ROTATE_COUNT] && !given[ROTATE_SIZE])
		return kes_fail(err, -EINVAL, "--rotate-count goes with --rotate-size");
	if (!given[ROTATE_SIZE])
		return 0;
	if (!given[OUTPUT] || strcmp(given[OUTPUT], "-") == 0)
		return kes_fail(err, -EINVAL, "--rotate-size needs --output with the name of a file");
	if (!kes_units_parse_bytes(given[ROTATE_SIZE], &files->rotate_bytes) ||
	    files->rotate_bytes < 16 << 10)
		return kes_fail(err, -EINVAL,
				"--rotate-size takes a size from 16K on, such as 8M, not \"%s\"",
				given[ROTATE_SIZE]);
	if (given[ROTATE_COUNT] &&
	    (!kes_str_to_u64(kes_str_of(given[ROTATE_COUNT]), 10, &files->keep) || !files->keep))
		return kes_fail(err, -EINVAL, "--rotate-count takes a number from 1 on, not \"%s\"",
				given[ROTATE_COUNT]);
	return 0;
}

static int plan_crashes(const char *const given[OPTION_COUNT], struct kes_crash_watch *watch,
			struct kes_error *err)
{
	*watch = (struct kes_crash_watch){ .folder = given[CRASH_DIR], .keep = CRASHES_KEPT };
	if (given[PERSIST] && (given[CONFIG] || given[STDIO]))
		return kes_fail(err, -EINVAL,
				"--persist is for a daemon that listens, so it takes no --config or --stdio");
	if ((given[CRASH_DIR] && !given[PERSIST]) || (given[CRASH_COUNT] && !given[CRASH_DIR]))
		return kes_fail(err, -EINVAL,
				"--crash-dir goes with --persist, and --crash-count with --crash-dir");
	if (given[CRASH_COUNT] &&
	    (!kes_str_to_u64(kes_str_of(given[CRASH_COUNT]), 10, &watch->keep) || !watch->keep))
		return kes_fail(err, -EINVAL, "--crash-count takes a number from 1 on, not \"%s\"",
				given[CRASH_COUNT]);
	return 0;
}

static int record(const struct kes_daemon *daemon, const char *config_path, struct kes_capture_series *files,
		  struct kes_error *err)
{
	KES_AUTO(buf) struct kes_buf bytes = { 0 };
	KES_AUTO(message) Kestrace__SessionConfig *config = NULL;
	KES_AUTO(strings) struct kes_strings warnings = { 0 };
	KES_TRY(kes_config_read(config_path, NULL, &bytes, &warnings, err));
	for (size_t i = 0; i < warnings.count; i++)
		kes_log("warning: %s", warnings.at[i]);
	if (kes_config_unpack(kes_buf_str(&bytes), &config, err) < 0)
		return kes_wrap(err, "%s", config_path);

	KES_TRY(kes_series_open(files, err));
	const int result = kes_session_record(daemon, config, files, err);
	struct kes_error closing;
	kes_series_close(&files->previous, &closing);
	if (kes_series_close(&files->current, &closing) < 0 && result >= 0) {
		kes_log("%s", closing.text);
		return KES_EXIT_PARTIAL;
	}
	return result;
}

/* A user should hear of a bad plugin at once, not at the first session. */
static int report_plugins(const struct kes_daemon *daemon, struct kes_error *err)
{
	KES_AUTO(catalog) struct kes_catalog catalog = { 0 };
	KES_TRY(kes_catalog_scan(daemon, KES_QUESTION_SOURCES, &catalog, err));
	for (size_t i = 0; i < catalog.refused.count; i++)
		kes_log("%s", catalog.refused.at[i]);
	return 0;
}

static int run(const char *const given[OPTION_COUNT], struct kes_address *address,
	       struct kes_capture_series *files, struct kes_crash_watch watch, struct kes_error *err)
{
	KES_AUTO(buf) struct kes_buf state_dir = { 0 };
	KES_TRY(kes_state_dir_open(given[STATE_DIR], &state_dir, err));
	struct kes_daemon daemon = { .plugin_dir = given[PLUGIN_DIR],
				     .state_dir = kes_buf_text(&state_dir),
				     .allows_commands = given[ALLOW_RUN] || given[CONFIG] || given[STDIO] };
	if (given[STDIO])
		return kes_stdio_serve(&daemon, err);
	if (given[CONFIG])
		return record(&daemon, given[CONFIG], files, err);

	struct kes_key key;
	if (address->is_tcp) {
		KES_TRY(kes_tls_available(err));
		KES_TRY(kes_key_load(given[KEY_FILE], &key, err));
		daemon.key = &key;
		if (!kes_random_is_ready())
			kes_log("the kernel has no random numbers yet, and TLS waits for them; haveged or "
				"rngd "
				"ends the wait");
	}
	KES_TRY(report_plugins(&daemon, err));
	KES_AUTO(message) Kestrace__SessionConfig *config = NULL;
	if (given[PERSIST])
		KES_TRY(kes_crash_watch_read_config(given[PERSIST], &config, err));
	watch.config = config;
	return kes_listener_run(&daemon, address, given[GROUP], config ? &watch : NULL, err);
}

int main(int argc, char **argv)
{
	kes_fd_reserve_standard();
	prctl(PR_SET_NAME, KES_AGENT_COMM);
	// `killall -USR1 kestraced` must not end the other processes. Sessions block the signal, and so still
	// get it.
	signal(SIGUSR1, SIG_IGN);
	if (argc == 1 && kes_guard_clean_up())
		return KES_EXIT_DONE;
	const char *given[OPTION_COUNT] = { 0 };
	struct kes_arguments arguments = { .usage = &usage, .words = argv + 1, .count = (size_t)argc - 1 };
	struct kes_argument argument;
	struct kes_address address;
	struct kes_capture_series files;
	struct kes_crash_watch watch;
	struct kes_error err;
	int result;
	while ((result = kes_arguments_next(&arguments, &argument, &err)) > 0) {
		if (argument.id == KES_ARGUMENT_HELP)
			return kes_usage_print(&usage);
		if (argument.id == VERSION)
			return puts("kestraced " KES_VERSION) < 0;
		if (argument.id == PROTOCOL)
			return printf("%u\n", KES_PROTOCOL_VERSION) < 0;
		if (argument.id == KES_ARGUMENT_OPERAND) {
			result = kes_fail(&err, -EINVAL, "unexpected argument \"%s\"", argument.value);
			break;
		}
		if (given[argument.id]) {
			result = kes_fail(&err, -EINVAL, "--%s is given twice", argument.name);
			break;
		}
		given[argument.id] = argument.value;
	}
	if (result < 0 || check_usage(given, &address, &err) < 0 || plan_files(given, &files, &err) < 0 ||
	    plan_crashes(given, &watch, &err) < 0) {
		kes_log("%s (see kestraced --help)", err.text);
		return KES_EXIT_USAGE;
	}
	result = run(given, &address, &files, watch, &err);
	if (result < 0)
		kes_log("%s", err.text);
	return result < 0 ? KES_EXIT_FAILED : result;
}
