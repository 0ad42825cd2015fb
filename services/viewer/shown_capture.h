/* One of a viewer's captures: its file, its index, and the thread that builds that. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "viewer/axis.h"
#include "viewer/file.h"
#include "viewer/index/index.h"

/** Start from { .file }. A session's has its @index too, which stays the caller's. It must not move. */
struct kes_shown_capture {
	struct kes_viewed_file file;
	struct kes_index *index;
	struct kes_placement placement;

	struct kes_capture *capture;  // null for a session
	struct kes_reader *reader;
	pthread_t thread;
	bool has_thread;
	atomic_bool is_stopped;
};

/** Opens the file, and makes its index. It is to be closed after a failure too. */
int kes_shown_capture_open(struct kes_shown_capture *shown, struct kes_error *err);

/** Starts the thread, which from then on has the capture to itself. */
int kes_shown_capture_start(struct kes_shown_capture *shown, struct kes_error *err);

void kes_shown_capture_close(struct kes_shown_capture *shown);
