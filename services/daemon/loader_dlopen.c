#include <dlfcn.h>
#include <fcntl.h>

#include "base/file.h"
#include "base/scope.h"
#include "daemon/loader.h"

static int find_default_dir(struct kes_buf *folder, struct kes_error *err)
{
	char self[4096];
	const ssize_t size = readlink("/proc/self/exe", self, sizeof(self));
	const char *slash = size > 0 ? memrchr(self, '/', (size_t)size) : NULL;
	if (!slash)
		return kes_fail_errno(err, "read /proc/self/exe");
	kes_buf_printf(folder, "%.*s/" KES_PLUGIN_DIR_FROM_BIN, (int)(slash - self), self);
	return 0;
}

int kes_loader_list(const struct kes_daemon *daemon, struct kes_strings *paths, struct kes_error *err)
{
	KES_AUTO(buf) struct kes_buf path = { 0 };
	KES_AUTO(strings) struct kes_strings names = { 0 };
	if (daemon->plugin_dir)
		kes_buf_add_text(&path, daemon->plugin_dir);
	if ((!daemon->plugin_dir && find_default_dir(&path, err) < 0) ||
	    kes_dir_list(AT_FDCWD, kes_buf_text(&path), KES_DIR_ALL, &names, err) < 0) {
		kes_error_prepend(err, "find the plugins");
		return kes_advise(err, "; name their folder with --plugin-dir, or use kestraced-static");
	}

	for (size_t i = 0, folder_size = path.size; i < names.count; i++) {
		path.size = folder_size;
		kes_buf_printf(&path, "/%s", names.at[i]);
		// The heap plugin's hook lies there too, and is for the user's programs.
		if (kes_str_ends(kes_buf_str(&path), ".so") &&
		    strcmp(names.at[i], "libkestrace-heap.so") != 0 &&
		    !kes_strings_add(paths, kes_buf_text(&path)))
			return kes_fail_memory(err);
	}
	return kes_buf_check(&path, err);
}

int kes_loader_open(const char *path, const struct kes_plugin **out, struct kes_error *err)
{
	void *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
	if (!handle)
		return kes_fail(err, -ENOEXEC, "%s", dlerror());
	*out = dlsym(handle, "kestrace_plugin");
	return *out ? 0
		    : kes_fail(err, -ENOEXEC, "it does not export kestrace_plugin; use the KES_PLUGIN macro");
}

const char *kes_loader_cure(void)
{
	return NULL;
}
