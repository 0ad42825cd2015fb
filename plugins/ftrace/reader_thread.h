/*
 * A thread that reads and packs one busy stream, for as long as it stays busy.
 *
 * Only the worker's own thread may call the host. So this one posts what it finds through a socket pair, and
 * the two share nothing that changes but the flag that a trigger has fired. A full socket holds it back, as a
 * full spool does the worker.
 */
#pragma once

#include "ftrace/ftrace.h"
#include "ftrace/page_sink.h"

/** Null if the system has no room for it. Until it is freed, nothing else may read @stream. */
struct kes_reader_thread *kes_reader_thread_start(struct kes_ftrace *ftrace,
						  const struct kes_ftrace_stream *stream);

/** Readable when there is post. */
int kes_reader_thread_fd(const struct kes_reader_thread *thread);

/** Passes on the post that waits. Returns 1 if that was the last, or the thread's own failure. */
int kes_reader_thread_collect(struct kes_reader_thread *thread, const struct kes_page_sink *sink,
			      struct kes_error *err);

/** All events before this time, on the buffers' clock, have been passed on. */
uint64_t kes_reader_thread_complete_until(const struct kes_reader_thread *thread);

/** Asks it to end, and passes on all that it has read. */
int kes_reader_thread_finish(struct kes_reader_thread *thread, const struct kes_page_sink *sink,
			     struct kes_error *err);

/** Ends it, if need be, and drops what it had not passed on. */
void kes_reader_thread_free(struct kes_reader_thread *thread);
