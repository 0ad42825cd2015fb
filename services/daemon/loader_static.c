#include "base/scope.h"
#include "daemon/loader.h"

extern const struct kes_plugin kes_builtin_ftrace, kes_builtin_cpu, kes_builtin_stats, kes_builtin_heap,
	kes_builtin_logs;

static const struct {
	const char *path;
	const struct kes_plugin *table;
} builtins[] = {
	{ "ftrace (built in)", &kes_builtin_ftrace },
#ifndef KES_EVENTS_ONLY
	{ "cpu (built in)", &kes_builtin_cpu },       { "stats (built in)", &kes_builtin_stats },
	{ "heap (built in)", &kes_builtin_heap },     { "logs (built in)", &kes_builtin_logs },
#endif
};

const char *kes_loader_cure(void)
{
#ifdef KES_EVENTS_ONLY
	return "this agent was built with events alone; use one that was built without KESTRACE_EVENTS_ONLY";
#else
	return NULL;
#endif
}

int kes_loader_list(const struct kes_daemon *daemon, struct kes_strings *paths, struct kes_error *err)
{
	if (daemon->plugin_dir)
		return kes_fail(err, -ENOTSUP,
				"kestraced-static has its plugins built in; use kestraced for --plugin-dir");
	for (size_t i = 0; i < KES_COUNT(builtins); i++)
		if (!kes_strings_add(paths, builtins[i].path))
			return kes_fail_memory(err);
	return 0;
}

int kes_loader_open(const char *path, const struct kes_plugin **out, struct kes_error *err)
{
	for (size_t i = 0; i < KES_COUNT(builtins); i++) {
		if (strcmp(path, builtins[i].path) == 0) {
			*out = builtins[i].table;
			return 0;
		}
	}
	return kes_fail(err, -ENOENT, "it is not built in");
}
