/* Decodes a session's frames as they arrive: it counts the events, and prints them or lets a watcher read
 * them. */
#pragma once

#include "base/scope.h"
#include "base/vec.h"
#include "capture/totals.h"
#include "format/frame.h"
#include "packet.pb-c.h"

struct kes_debug_files;
struct kes_facts;
struct kes_live;
struct kes_reader;
struct kes_watcher;

struct kes_live_options {
	bool print, json;
	const struct kes_watcher *watcher;  // if not null, it reads the records
	struct kes_debug_files *debug;      // for printing or watching
	void *context;
	/** What the session's command wrote. */
	void (*on_output)(void *context, const Kestrace__CommandOutput *output);
	/** A warning is about to be printed on standard error. */
	void (*before_warning)(void *context);
};

int kes_live_new(const struct kes_live_options *options, struct kes_live **out, struct kes_error *err);
void kes_live_free(struct kes_live *live);
KES_DEFINE_AUTO(live, struct kes_live, kes_live_free)

/** With @is_earlier, an earlier host has shown the frame, so its events are only counted. */
int kes_live_add_frame(struct kes_live *live, const struct kes_frame *frame, bool is_earlier,
		       struct kes_error *err);

/** For a warning that comes ahead of its frame. It is shown once. */
void kes_live_add_warning(struct kes_live *live, const char *text);

/** No more frames will come. */
int kes_live_end_input(struct kes_live *live, struct kes_error *err);

/**
 * Prints the events that have come, or only counts them. Until the input ends, it prints only what standard
 * output takes without waiting. Returns 1 if that output or the watcher has just failed, which ends it.
 */
int kes_live_consume(struct kes_live *live, struct kes_error *err);

bool kes_live_is_printing(const struct kes_live *live);

/** Whether events are waiting for standard output to take them. */
bool kes_live_has_backlog(const struct kes_live *live);

/** Prints the warnings and the damage that are new. */
void kes_live_show_warnings(struct kes_live *live);

/** Prints how the command ended, the slow calls and the losses. Adds the warnings shown to @told, if not
 * null. */
void kes_live_show_outcome(const struct kes_live *live, struct kes_strings *told);

/** Whether the watcher failed, other than because nobody reads its output. */
bool kes_live_watcher_has_failed(const struct kes_live *live);

struct kes_reader *kes_live_reader(const struct kes_live *live);
const struct kes_facts *kes_live_facts(const struct kes_live *live);
struct kes_totals kes_live_totals(const struct kes_live *live);
bool kes_live_is_damaged(const struct kes_live *live);

/** Whether @path is a file that holds a capture of @session. */
bool kes_is_capture_of(const char *path, const char *session);
