/*
 * Finds the losses that the kernel marks in no page, by following a stream's counters: its buffer was
 * cleared, as when a module is unloaded, or another reader took events. Nothing here reads a file.
 */
#pragma once

#include "common/tracefs_text.h"
#include "ftrace.pb-c.h"

/** What all the streams of one buffer share. All zeros is a new one, and any thread may use it. */
struct kes_buffer_audit {
	_Atomic uint32_t gaps;      // each step puts a gap before the next page of every stream
	_Atomic bool lacks_events;  // for the time being, so each read of a stream ends with a gap
	_Atomic bool was_cleared, has_other_reader;
};

/** Start from all zeros, but for @buffer. It belongs to the thread that reads the stream. */
struct kes_stream_audit {
	struct kes_buffer_audit *buffer;
	uint64_t checked_ms;
	bool has_read;                 // the reader sets it for each record that it takes; a check resets it
	struct kes_cpu_stats last;     // the counters at the last check
	struct kes_cpu_stats carried;  // what they lack: their values before a clear, and the old markers
	uint64_t taken;                // by another reader
	bool gap_is_due;
	uint32_t buffer_gaps;  // the buffer's count when the last gap was marked
	uint64_t gaps;         // that were marked
	// In a buffer that keeps its oldest events: the pages that begin from the first time on may follow
	// dropped events, up to the first that begins after the second. Both are 0 if none can.
	uint64_t drops_from_ns, drops_until_ns;
	uint64_t drops_noted;
};

/** Takes the stream's present counters. */
void kes_stream_audit_check(struct kes_stream_audit *audit, const struct kes_cpu_stats *stats);

/**
 * For a buffer that keeps its oldest events, after each page that is read. A full buffer
 * takes events again only once a page has been read, which was after @before_read_ns, and begins a page then.
 */
void kes_stream_audit_check_drops(struct kes_stream_audit *audit, const struct kes_cpu_stats *stats,
				  uint64_t before_read_ns);

/** Makes a gap due if events were dropped before the page that begins at @time_ns; UINT64_MAX for no page. */
void kes_stream_audit_place_drops(struct kes_stream_audit *audit, uint64_t time_ns);

/** Whether a gap goes before the next page. */
static inline bool kes_stream_audit_has_gap(const struct kes_stream_audit *audit)
{
	return audit->gap_is_due || audit->buffer_gaps != audit->buffer->gaps;
}

/** Call it for each gap that is marked. */
void kes_stream_audit_count_gap(struct kes_stream_audit *audit);

/** Fills in the counters for the whole session, as of the last check. */
void kes_stream_audit_totals(const struct kes_stream_audit *audit, Kestrace__FtraceTotals *out);
