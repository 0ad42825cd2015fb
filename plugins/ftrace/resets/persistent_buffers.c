#include "ftrace/resets/persistent_buffers.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/scope.h"
#include "kernel/persistent_names.h"

#define RING_COPY KES_PERSISTENT_RING KES_PERSISTENT_COPY
#define NOTES_COPY KES_PERSISTENT_NOTES KES_PERSISTENT_COPY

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
		if (strcmp(names.at[i], RING_COPY) == 0 || strcmp(names.at[i], NOTES_COPY) == 0) {
			KES_TRY(kes_tracefs_open_at(top, path,
						    strcmp(names.at[i], RING_COPY) == 0 ? &out->ring_copy
											: &out->notes_copy,
						    err));
			continue;
		}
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
	kes_close(&buffers->ring_copy.fd);
	kes_close(&buffers->notes_copy.fd);
}

void kes_persistent_buffers_remove_copies(const struct kes_persistent_buffers *buffers)
{
	// A kernel that makes no copies takes all of "COPY=SOURCE" for the name of a plain instance.
	static const char *const paths[] = { "../" RING_COPY, "../" NOTES_COPY,
					     "../" RING_COPY "=" KES_PERSISTENT_RING,
					     "../" NOTES_COPY "=" KES_PERSISTENT_NOTES };
	for (size_t i = 0; buffers->ring.fd >= 0 && i < KES_COUNT(paths); i++)
		unlinkat(buffers->ring.fd, paths[i], AT_REMOVEDIR);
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
