/* What shows a session while kes_record() runs it, as `top` and `view` do. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

struct kes_live;
struct kes_reader;

enum kes_session_phase {
	KES_PHASE_STARTING,
	KES_PHASE_RECORDING,
	KES_PHASE_RECONNECTING,
	KES_PHASE_ENDED,
	KES_PHASE_FAILED,
};

/** "starting", and so on. */
static inline const char *kes_session_phase_word(enum kes_session_phase phase)
{
	static const char *const words[] = { "starting", "recording", "reconnecting", "ended", "failed" };
	return words[phase];
}

/** No two of its functions are called at once, but not all on one thread. */
struct kes_watcher {
	void *context;
	bool uses_output;       // standard output is its own
	bool wants_every_call;  // of a latency probe, whatever its --slower-than was

	/** The device is connected, and the session is about to start. @path is that of the capture. */
	int (*on_open)(void *context, struct kes_reader *reader, const char *path, struct kes_error *err);
	/** If not null, these are called around each change of the reader and its capture. */
	void (*lock)(void *context);
	void (*unlock)(void *context);
	/** Reads the records that have come. If it fails, it is not called again, and the session is stopped.
	 */
	int (*read)(void *context, struct kes_error *err);
	/** It is told often, and last that the session has ended or failed. @message may be empty. */
	void (*on_state)(void *context, enum kes_session_phase phase, const char *message);

	// kes_record() sets these.
	struct kes_live *live;  // which has the reader. The watcher's owner frees it
	bool was_terminated;    // by a signal other than Ctrl-C's, so the program should end too
};
