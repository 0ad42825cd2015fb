/*
 * A position in one capture. It gives the records in order of time, in bounded memory, and counts them. Any
 * number of readers can be open on one file, and none affects another.
 */
#pragma once

#include "capture/breaks.h"
#include "capture/capture.h"
#include "capture/io/descriptors.h"
#include "capture/io/syscall.h"
#include "capture/reader_options.h"
#include "capture/tasks.h"
#include "capture/totals.h"
#include "format/frame.h"

struct kes_reader;

/** @capture must outlive the reader. Null @options are the defaults. */
int kes_reader_open(struct kes_capture *capture, const struct kes_reader_options *options,
		    struct kes_reader **out, struct kes_error *err);
void kes_reader_free(struct kes_reader *reader);
KES_DEFINE_AUTO(reader, struct kes_reader, kes_reader_free)

/**
 * Returns 1 and the next record, which is valid until the next call; or 0 at the end, or at a live session's
 * end so far.
 */
int kes_reader_next(struct kes_reader *reader, const struct kes_record **record, struct kes_error *err);

/** Reads the records that there are, for their counts alone. */
int kes_reader_skip(struct kes_reader *reader, struct kes_error *err);

/** The event that follows @record in its stream, if that is at hand and no gap lies between. */
bool kes_reader_peek(struct kes_reader *reader, const struct kes_record *record, struct kes_record *next);

/**
 * No CPU can have lost an event from this time until now. It is UINT64_MAX while some CPU is within a gap.
 */
uint64_t kes_reader_no_loss_since(const struct kes_reader *reader);

/**
 * For a session that recorded only some CPUs: the thread has not come from another from this time until now.
 * It is UINT64_MAX if the capture does not tell.
 */
uint64_t kes_reader_no_move_since(const struct kes_reader *reader, uint32_t pid);

/*
 * For a session that recorded with `io` or `locks`. The first gives the system call that a thread is in; the
 * second each such call in turn, from a *@position of 0. They give null for none, and none that may have
 * ended unseen.
 */
const struct kes_syscall *kes_reader_call_in(const struct kes_reader *reader, uint32_t pid);
const struct kes_syscall *kes_reader_next_open_call(const struct kes_reader *reader, size_t *position);

/** A call's file. One without a path may get it from later records. */
struct kes_file kes_reader_file(const struct kes_reader *reader, uint32_t file);

/** The breaks in time up to the last record. No event counts as seen within one. */
const struct kes_breaks *kes_reader_breaks(const struct kes_reader *reader);

struct kes_capture *kes_reader_capture(const struct kes_reader *reader);

/**
 * The capture's tasks. Where it does not have every name, these also have those that the events so far have
 * shown.
 */
struct kes_tasks *kes_reader_tasks(struct kes_reader *reader);

/** The capture's, and those that reading has shown. They are final after the last record. */
const struct kes_problems *kes_reader_problems(const struct kes_reader *reader);

/** Of all that it has read; and of what lies within the times that are wanted. */
struct kes_totals kes_reader_totals(const struct kes_reader *reader);
struct kes_totals kes_reader_wanted_totals(const struct kes_reader *reader);

/** Roughly when a file's records end, found without reading them all. It is 0 if that is not known. */
uint64_t kes_reader_expected_end(const struct kes_reader *reader);

uint64_t kes_reader_count_of(const struct kes_reader *reader, const struct kes_kind *kind);

/** The totals of a whole file, by a reader of its own. */
int kes_capture_totals(struct kes_capture *capture, struct kes_totals *out, struct kes_error *err);

/**
 * Adds a warning to a file's capture if @from, which the user gave, lies before its start. That is most often
 * a time that was meant to count from there.
 */
int kes_capture_check_from(struct kes_capture *capture, uint64_t from, struct kes_error *err);

struct kes_stream_totals {
	const struct kes_trace_buffer *buffer;  // null unless it holds the kernel's events
	uint32_t cpu;
	uint64_t events, lost;
};

/** False if there is no stream @index. */
bool kes_reader_stream(const struct kes_reader *reader, size_t index, struct kes_stream_totals *out);

/* For a live session. */

/**
 * Adds the next STATE or DATA frame to the capture. Damage goes into the problems; only a lack of memory
 * fails.
 */
int kes_reader_feed(struct kes_reader *reader, const struct kes_frame *frame, struct kes_error *err);

/** Says that no more frames will come, so the rest of the records can. */
int kes_reader_end_feed(struct kes_reader *reader, struct kes_error *err);

/** Whether records may come out yet; and whether all that will come have been decoded. */
bool kes_reader_has_begun(const struct kes_reader *reader);
bool kes_reader_has_all(const struct kes_reader *reader);

/** Whether the kernel's symbols have yet to come; and whether records are waiting for that. */
bool kes_reader_lacks_symbols(const struct kes_reader *reader);
bool kes_reader_is_held(const struct kes_reader *reader);

bool kes_reader_is_live(const struct kes_reader *reader);

/** The time up to which the sources have sent all their records; 0 until it is known. It never falls. */
uint64_t kes_reader_complete_until(const struct kes_reader *reader);

/** The time of the earliest record that has been fed and not yet read; UINT64_MAX if there is none. */
uint64_t kes_reader_next_time(const struct kes_reader *reader);

/**
 * From now on it gives the records up to @time, in place of those that are complete. With a later time than
 * theirs, those that are fed afterwards may come out of order.
 */
void kes_reader_set_limit(struct kes_reader *reader, uint64_t time);

/** Changes the times that are counted as wanted. With another @from, those counts start again. */
void kes_reader_want_times(struct kes_reader *reader, uint64_t from, uint64_t to);

/** The memory that records take which have been fed and not yet read. */
size_t kes_reader_backlog_bytes(const struct kes_reader *reader);
