#include "cli/record/record_request.h"

#include "base/file.h"
#include "base/protobuf.h"
#include "cli/command.h"
#include "cli/flags/stray_word.h"
#include "cli/probe_planning.h"
#include "client/requests.h"
#include "config/config.h"

struct kes_record_request kes_record_request(void)
{
	return (struct kes_record_request){ .draft = kes_config_draft() };
}

void kes_auto_record_request(struct kes_record_request *request)
{
	kes_auto_target(&request->target);
	kes_auto_message(&request->config);
	kes_auto_debug_files(&request->debug);
	kes_auto_session_options(&request->session);
	kes_auto_board_list(&request->boards);
	kes_auto_draft(&request->draft);
}

int kes_record_request_read(struct kes_record_request *request, struct kes_arguments *arguments,
			    struct kes_argument *own, struct kes_error *err)
{
	struct kes_target_options *target = &request->target_options;
	int result;
	while ((result = kes_command_argument(arguments, own, err)) > 0) {
		if (own->id >= KES_RECORD_FLAGS_END)
			break;
		const int is_board =
			request->takes_boards ? kes_board_list_take(&request->boards, own, err) : 0;
		KES_TRY(is_board);
		// A first operand that is no target is refused below.
		if (is_board && (!target->text || kes_looks_like_target(target->text))) {
			target->text = request->boards.boards.at[0].options.text;
			continue;
		}
		if (kes_target_flags_take(target, own))
			continue;
		if (kes_session_flags_match(own))
			KES_TRY(kes_session_flags_take(&request->session, own, err));
		else if (own->id >= KES_DEBUG_FLAGS_FROM)
			KES_TRY(kes_debug_flags_take(&request->debug, own, err));
		else if (own->id >= KES_OWN_FLAGS_END)
			KES_TRY(kes_config_draft_take(&request->draft, own, err));
		else if (own->id != KES_ARGUMENT_OPERAND)
			break;
		else if (target->text)
			return kes_refuse_stray_word(arguments, target->text, err);
		else
			target->text = own->value;
	}
	return result;
}

int kes_record_request_finish(struct kes_record_request *request, const char *path, struct kes_error *err)
{
	if (kes_file_is_same(path, request->target_options.key_file) ||
	    kes_file_is_same(path, request->draft.file))
		return kes_fail(err, KES_WRONG_USAGE,
				"-o %s would overwrite the key or the config; name another file", path);
	KES_TRY(kes_config_draft_finish(&request->draft, &request->config, err));
	return kes_session_flags_apply(&request->session, &request->config, err);
}

int kes_record_request_finish_live(struct kes_record_request *request, const char *command, const char *path,
				   struct kes_error *err)
{
	if (!request->target_options.text)
		return kes_fail(err, KES_WRONG_USAGE,
				"name the target, such as ssh://root@board; this machine is "
				"'exec:kestraced --stdio'");
	if (kes_str_is(kes_str_of(path), "-"))
		return kes_fail(err, KES_WRONG_USAGE,
				"%s cannot write the capture to standard output; name a file", command);
	KES_TRY(kes_record_request_finish(request, path, err));
	if (kes_config_is_ring(request->config) || request->config->detached)
		return kes_fail(
			err, KES_WRONG_USAGE,
			"%s stays on the device, so %s would have nothing to show; leave that out, or use "
			"`kestrace record`, and look at the capture afterwards",
			request->config->detached ? "a detached session" : "a ring (--ring, --persist)",
			command);
	return 0;
}

/* It connects to @target, which may be null, only for the build-id that finds a vmlinux, or for BTF. */
static int plan_probes(struct kes_target *target, struct kes_debug_files *debug,
		       Kestrace__SessionConfig **config, struct kes_error *err)
{
	KES_AUTO(message) Kestrace__Response *offered = NULL;
	KES_AUTO(probe_planning)
	struct kes_probe_planning planning = { .debug = kes_debug_flags_finish(debug), .device = target };
	if (kes_probe_planning_needs_build_id(&planning, *config) && target) {
		KES_AUTO(link) struct kes_link *link = NULL;
		KES_TRY(kes_request_capabilities(target, &link, &offered, err));
		const Kestrace__Device *device = offered->capabilities->device;
		planning.kernel_id = device ? kes_build_id_of(kes_message_str(device->kernel_build_id))
					    : planning.kernel_id;
		planning.release = device ? device->kernel_release : NULL;
	}
	return kes_probe_planning_complete(&planning, config, err);
}

int kes_record_request_plan(struct kes_record_request *request, bool needs_target, struct kes_error *err)
{
	if (needs_target)
		KES_TRY(kes_target_flags_finish(&request->target_options, &request->target, err));
	return plan_probes(request->target, &request->debug, &request->config, err);
}
