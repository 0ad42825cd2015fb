/*
 * The captures that a page shows, and the answers to its requests. It indexes each file on a thread of its
 * own. Once all are added, any thread may ask it.
 */
#pragma once

#include "capture/debug_files.h"
#include "viewer/index/index.h"

struct kes_viewer;

/** @debug must outlive *@out, which only reads it. */
int kes_viewer_new(const struct kes_debug_files *debug, struct kes_viewer **out, struct kes_error *err);
void kes_viewer_free(struct kes_viewer *viewer);
KES_DEFINE_AUTO(viewer, struct kes_viewer, kes_viewer_free)

/**
 * Opens the files, puts them on one time axis, and starts to index them. @paths must outlive the viewer. Only
 * what lies between @from and @to, on the records' clock, is shown.
 */
int kes_viewer_add_files(struct kes_viewer *viewer, const struct kes_strings *paths, uint64_t from,
			 uint64_t to, struct kes_error *err);

/** After that: the first @old_count of the files can be compared with the rest. The names must outlive the
 * viewer. */
void kes_viewer_set_sides(struct kes_viewer *viewer, const char *old_name, const char *new_name,
			  size_t old_count);

/** Adds a session that is being recorded to @path. The caller advances @index. Both must outlive the viewer.
 */
int kes_viewer_add_session(struct kes_viewer *viewer, const char *path, struct kes_index *index,
			   struct kes_error *err);

/** Sets the state of that session, as the type Live of web/api.d.ts has it. @phase is a constant. */
void kes_viewer_set_live(struct kes_viewer *viewer, const char *phase, const char *message, bool has_ended);

/** Adds the JSON that answers api/@name. It is -ENOSYS if there is no such request. */
int kes_viewer_answer(struct kes_viewer *viewer, const char *name, const char *query, struct kes_buf *out,
		      struct kes_error *err);
