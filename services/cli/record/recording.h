/* Runs a session client at a terminal, for `record` and `attach`. */
#pragma once

#include "base/vec.h"
#include "client/target.h"
#include "config.pb-c.h"

struct kes_board;
struct kes_debug_files;
struct kes_export_format;
struct kes_watcher;

struct kes_recording_plan {
	struct kes_target *target;
	const struct kes_board *board;  // null unless it is one of several
	// Either a session to start, or one that runs.
	Kestrace__SessionConfig *config;
	const char *session;
	bool stops_session;
	const char *path;  // null for a name that is not taken
	bool print;        // show the events as they come
	bool json;
	struct kes_watcher *watcher;    // or null
	bool keeps_no_capture;          // there is only the watcher
	struct kes_debug_files *debug;  // for printing, and for the device's frame rules
	// If the path has an export's ending: its format, and the length of what comes before.
	const struct kes_export_format *format;
	size_t stem_size;
	struct kes_strings *told;  // if not null, gets the warnings and the damage that were printed
	uint32_t runs;             // of --repeat, when @path names a folder; or 0
	bool *is_interrupted;      // if not null, it is set when a signal cuts the session short
};

/** Replaces @out with "STEM.kes", or with the first of "STEM-2.kes" and so on that is not taken. */
const char *kes_unused_capture_name(struct kes_str stem, struct kes_buf *out);

/** Returns an exit status, or an error if nothing was recorded. */
int kes_record(const struct kes_recording_plan *plan, struct kes_error *err);
