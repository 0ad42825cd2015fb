/* The tracks that are known only once a whole capture has been read: the path of its boot or its command, and
 * each periodic thread's cycles. */
#pragma once

#include "analysis/followed_threads.h"
#include "analysis/path/boot_end.h"
#include "analysis/path/subject_thread.h"
#include "render/export/job.h"
#include "render/export/perfetto/writer.h"

/** All zeros has neither. It must not move. */
struct kes_perfetto_paths {
	struct kes_history *history;
	struct kes_filter any_task;
	struct kes_subject_thread command;
	struct kes_boot_end boot;
	struct kes_followed_threads threads;
};

/** Whether the capture can have either track. Its timeline must then want wakers. */
bool kes_perfetto_paths_are_possible(const struct kes_capture *capture);

int kes_perfetto_paths_observe(struct kes_perfetto_paths *paths, struct kes_export *job,
			       struct kes_error *err);

/** Call it once the timeline has been read. */
int kes_perfetto_paths_write(struct kes_perfetto_paths *paths, struct kes_perfetto *writer,
			     struct kes_export *job, struct kes_error *err);

void kes_auto_perfetto_paths(struct kes_perfetto_paths *paths);
