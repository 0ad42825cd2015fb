#include "ftrace/inspect.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "ftrace/abilities.h"
#include "ftrace/other_users.h"
#include "ftrace/resets/persist.h"
#include "kernel/event_names.h"

#define TRIAL_INSTANCE "instances/kestrace-check"

int kes_ftrace_list(const struct kes_findings *findings, struct kes_error *err)
{
	struct kes_tracefs top;
	KES_TRY(kes_tracefs_open(&top, err));
	KES_AUTO(fd) int top_fd = top.fd;
	KES_AUTO(buf) struct kes_buf text = { 0 };
	KES_AUTO(strings) struct kes_strings events = { 0 };
	KES_TRY(kes_tracefs_read(&top, "available_events", &text, err));
	KES_TRY(kes_event_names_parse(kes_buf_str(&text), &events, err));

	KES_AUTO(abilities) struct kes_abilities *abilities = kes_abilities_new(&top, NULL);
	if (!abilities)
		return kes_fail_memory(err);
	kes_abilities_list(abilities, "tracer", findings);
	kes_abilities_list(abilities, "clock", findings);
	findings->add(findings, "category", "markers", "trace_marker and trace_printk");
	for (const struct kes_category *category = kes_categories; category->name; category++) {
		size_t count = 0;
		for (size_t i = 0; i < events.count; i++)
			count += kes_event_matches(category->name, events.at[i]);
		text.size = 0;
		kes_buf_printf(&text, "%zu of %s", count, category->members);
		if (count)
			findings->add(findings, "category", category->name, kes_buf_text(&text));
	}
	for (size_t i = 0; i < events.count; i++)
		findings->add(findings, "event", events.at[i], NULL);
	return 0;
}

static int check_abilities(const struct kes_tracefs *top, const struct kes_tracefs *instance,
			   const struct kes_findings *findings, struct kes_error *err)
{
	KES_AUTO(abilities) struct kes_abilities *abilities = kes_abilities_new(top, instance);
	if (!abilities)
		return kes_fail_memory(err);
	kes_abilities_check(abilities, findings);
	return 0;
}

/*
 * An open file keeps the instance from being removed by another check that runs at the same time. The last
 * check removes it, also if a killed one left it behind.
 */
static int check_with_instance(const struct kes_tracefs *top, const struct kes_findings *findings,
			       struct kes_error *err)
{
	struct kes_tracefs instance = { .fd = -1 };
	if (mkdirat(top->fd, TRIAL_INSTANCE, 0750) < 0 && errno != EEXIST)
		return kes_fail_errno(err, "make %s/" TRIAL_INSTANCE, top->path);
	int held = openat(top->fd, TRIAL_INSTANCE "/tracing_on", O_RDONLY | O_CLOEXEC);
	int result = kes_tracefs_open_at(top, TRIAL_INSTANCE, &instance, err);
	if (result == 0)
		result = check_abilities(top, &instance, findings, err);
	kes_close(&held);
	kes_close(&instance.fd);
	unlinkat(top->fd, TRIAL_INSTANCE, AT_REMOVEDIR);
	return result;
}

int kes_ftrace_check(const struct kes_findings *findings, struct kes_error *err)
{
	struct kes_tracefs top;
	KES_TRY(kes_tracefs_open(&top, err));
	KES_AUTO(fd) int top_fd = top.fd;
	if (faccessat(top.fd, "instances", W_OK, 0) < 0 && errno != ENOENT) {
		kes_error_set_errno(err, "write to %s/instances", top.path);
		return err->code == -EROFS ? kes_advise(err, "; run `mount -o remount,rw %s`", top.path)
					   : kes_tracefs_explain(err);
	}
	KES_AUTO(buf) struct kes_buf text = { 0 };
	kes_buf_printf(&text, "tracefs is at %s", top.path);
	findings->add(findings, "ok", kes_buf_text(&text), NULL);

	// Making an instance takes megabytes. From the release that has this option, it would have every file
	// that is looked for in it.
	if (kes_tracefs_has(&top, kes_ability_file(KES_ABILITY_EVENT_FORK)) ||
	    !kes_tracefs_has(&top, "instances"))
		KES_TRY(check_abilities(&top, &top, findings, err));
	else
		KES_TRY(check_with_instance(&top, findings, err));

	kes_persist_check(&top, findings);
	if (kes_ftrace_top_is_free(&top, err) >= 0)
		findings->add(findings, "ok", "the top-level buffer is free, for markers", NULL);
	else if (kes_wrap(err, "the top-level buffer is in use, so markers cannot be recorded") < 0)
		findings->add(findings, "limited", err->text,
			      "end the other tracer; `trace-cmd reset` clears what one has left behind");
	return 0;
}
