#include "ftrace/resets/persistent_buffers.h"

#include <stdio.h>

#include "base/scope.h"
#include "kernel/persistent_names.h"

int kes_persistent_buffers_open(const struct kes_tracefs *top, struct kes_persistent_buffers *out,
				struct kes_error *err)
{
	KES_AUTO(strings) struct kes_strings names = { 0 };
	if (kes_tracefs_has(top, "instances"))
		KES_TRY(kes_dir_list(top->fd, "instances", KES_DIR_FOLDERS, &names, err));
	for (size_t i = 0; i < names.count; i++) {
		char path[320];
		snprintf(path, sizeof(path), "instances/%.255s/last_boot_info", names.at[i]);
		if (!kes_tracefs_has(top, path))
			continue;
		*strrchr(path, '/') = '\0';
		struct kes_tracefs *folder =
			strcmp(names.at[i], KES_PERSISTENT_NOTES) == 0 ? &out->notes : &out->ring;
		if (folder->fd >= 0 && strcmp(names.at[i], KES_PERSISTENT_RING) != 0)
			continue;
		kes_close(&folder->fd);
		KES_TRY(kes_tracefs_open_at(top, path, folder, err));
		// The kernel's read-only copy of a persistent instance cannot be switched on.
		if (!kes_tracefs_has(folder, "tracing_on"))
			kes_close(&folder->fd);
	}
	return 0;
}

void kes_auto_persistent_buffers(struct kes_persistent_buffers *buffers)
{
	kes_close(&buffers->ring.fd);
	kes_close(&buffers->notes.fd);
}

bool kes_buffer_is_in_use(const struct kes_tracefs *folder)
{
	return kes_tracefs_lists_any(folder, "set_event") ||
	       !kes_tracefs_offers(folder, "current_tracer", "nop");
}

bool kes_buffer_holds_last_boot(const struct kes_tracefs *folder)
{
	struct kes_error ignored;
	KES_AUTO(buf) struct kes_buf info = { 0 };
	if (folder->fd < 0 || kes_tracefs_read(folder, "last_boot_info", &info, &ignored) < 0 ||
	    kes_str_starts(kes_buf_str(&info), "# Current") || kes_buffer_is_in_use(folder))
		return false;
	struct kes_cpu_numbers cpus = { 0 };
	struct kes_cpu_stats stats = { 0 };
	kes_tracefs_cpus(folder, &cpus, &ignored);
	for (size_t i = 0; i < cpus.count && !stats.entries; i++)
		kes_tracefs_stats(folder, cpus.at[i], &stats, &ignored);
	KES_VEC_FREE(&cpus);
	return stats.entries != 0;
}
