#include "cli/record/view_session.h"

#include <sys/stat.h>

#include "base/protobuf.h"
#include "base/signals.h"
#include "cli/command.h"
#include "cli/debug_flags.h"
#include "cli/record/live.h"
#include "cli/record/record_export.h"
#include "cli/record/record_request.h"
#include "cli/record/watcher.h"
#include "cli/serving.h"
#include "cli/view.h"

enum {
	FLUSH_INTERVAL_MS = 40,
	// Samples are sent at every fifth flush, and all other records wait for them.
	SAMPLING_FLUSH_INTERVAL_MS = 20,
};

const struct kes_flag kes_view_session_flags[] = {
	{ 0, 0, NULL, NULL, "With a target" },
	{ KES_VIEW_OUTPUT, 'o', "output", "FILE",
	  "the capture (default: capture.kes), or any file that `export` writes" },
	{ 0 },
};

struct session {
	struct kes_serving_options serving;
	struct kes_debug_files debug;  // the viewer's own, since an export takes over the request's
	struct kes_filter filter;
	struct kes_watcher watcher;
	char *path;  // of the capture
	struct kes_index *index;
	struct kes_viewer *viewer;
	struct kes_server *server;
	bool is_announced;
};

static void kes_auto_session(struct session *session)
{
	kes_auto_server(&session->server);
	kes_auto_viewer(&session->viewer);
	kes_auto_index(&session->index);
	kes_auto_live(&session->watcher.live);
	kes_auto_filter(&session->filter);
	kes_auto_debug_files(&session->debug);
	free(session->path);
}

static int on_open(void *context, struct kes_reader *reader, const char *path, struct kes_error *err)
{
	struct session *session = context;
	if (!(session->path = strdup(path)))
		return kes_fail_memory(err);
	KES_TRY(kes_index_new(reader, &session->filter, &session->index, err));
	KES_TRY(kes_viewer_new(&session->debug, &session->viewer, err));
	KES_TRY(kes_viewer_add_session(session->viewer, session->path, session->index, err));
	return kes_server_start(session->viewer, session->serving.port, &session->server, err);
}

static void lock(void *context)
{
	kes_index_lock(((const struct session *)context)->index);
}

static void unlock(void *context)
{
	kes_index_unlock(((const struct session *)context)->index);
}

static int read_records(void *context, struct kes_error *err)
{
	struct session *session = context;
	// Until then the session may be refused, and the file may hold an older capture.
	if (!session->is_announced && kes_live_facts(session->watcher.live)->session) {
		KES_TRY(kes_serving_announce(session->server, &session->serving, err));
		session->is_announced = true;
	}
	int result;
	while ((result = kes_index_advance(session->index, err)) > 0)
		;
	return result;
}

static void on_state(void *context, enum kes_session_phase phase, const char *message)
{
	const struct session *session = context;
	kes_viewer_set_live(session->viewer, kes_session_phase_word(phase), message,
			    phase >= KES_PHASE_ENDED);
}

static int read_request(struct kes_arguments *arguments, struct kes_record_request *request,
			struct kes_serving_options *serving, struct kes_recording_plan *plan,
			struct kes_error *err)
{
	struct kes_argument argument;
	int result;
	while ((result = kes_record_request_read(request, arguments, &argument, err)) > 0) {
		if (argument.id >= KES_SERVING_FLAGS_FROM)
			KES_TRY(kes_serving_flags_take(serving, &argument, err));
		else if (argument.id == KES_VIEW_OUTPUT)
			plan->path = argument.value;
		else
			return kes_fail(err, KES_WRONG_USAGE,
					"--%s goes with a file; in a session, choose the times on the page",
					argument.name);
	}
	KES_TRY(result);
	KES_TRY(kes_record_check_output(plan, err));
	struct stat status;
	if (plan->path && !plan->format && stat(plan->path, &status) == 0 && !S_ISREG(status.st_mode))
		return kes_fail(err, KES_WRONG_USAGE,
				"the page reads the capture back, so -o needs a plain file, and %s is none",
				plan->path);
	request->draft.samples_by_default = kes_record_wants_profile(plan);
	KES_TRY(kes_record_request_finish_live(request, "view", plan->path, err));
	if (!request->config->has_flush_interval_ms)
		KES_SET(request->config, flush_interval_ms,
			request->config->cpu ? SAMPLING_FLUSH_INTERVAL_MS : FLUSH_INTERVAL_MS);
	return kes_record_request_plan(request, true, err);
}

int kes_view_session(struct kes_arguments *arguments, struct kes_error *err)
{
	KES_AUTO(record_request) struct kes_record_request request = kes_record_request();
	KES_AUTO(session) struct session session = { .filter = KES_FILTER_INIT };
	session.watcher = (struct kes_watcher){ .context = &session,
						.uses_output = true,
						.on_open = on_open,
						.lock = lock,
						.unlock = unlock,
						.read = read_records,
						.on_state = on_state };
	struct kes_recording_plan plan = { .watcher = &session.watcher, .debug = &request.debug };
	KES_TRY(read_request(arguments, &request, &session.serving, &plan, err));
	KES_TRY(kes_debug_files_copy(&session.debug, kes_debug_flags_finish(&request.debug), err));
	plan.target = request.target;
	plan.config = request.config;
	const int status = kes_record_as_named(&plan, err);
	if (status < 0 || !session.is_announced || session.watcher.was_terminated)
		return status;
	// The connection to the device, such as an ssh, is not kept for as long as the page is.
	kes_target_free(KES_TAKE(request.target));
	KES_AUTO(fd) int signals = kes_signals_open_requests(err);
	KES_TRY(signals);
	kes_serving_wait(signals);
	return status;
}
