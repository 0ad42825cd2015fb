/* What a reader is asked for, and whom it tells as it reads. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "packet.pb-c.h"

/** Start from KES_READER_OPTIONS_INIT. */
struct kes_reader_options {
	/*
	 * The times that are wanted, on the records' clock. The reader seeks past the frames that cannot
	 * matter to them. Within them it gives just what a full read gives. Outside them it may leave out any
	 * event or sample.
	 */
	uint64_t from, to;
	bool wants_all_events;  // of the kernel's, whatever their time
	bool wants_only_logs;   // it may leave out all but log lines, and then counts and checks nothing else
	bool never_seeks;       // the times only say what is counted as wanted

	bool overrides_threshold;  // of the latency probes, with this:
	uint64_t slower_than_ns;
	bool marks_damage;       // a damaged frame comes out as a gap on every CPU
	uint64_t no_loss_since;  // events before this count as lost, though no gap says so

	/** If not null, it is told now and then how many bytes of the file have been read. */
	void (*on_progress)(void *context, uint64_t bytes);
	/** If not null, it is given what the session's command wrote. */
	void (*on_output)(void *context, const Kestrace__CommandOutput *output);
	void *context;
	/** If not null, another thread may set it, and reading then soon fails with -ECANCELED. */
	const _Atomic bool *is_stopped;
	// Of a live session: the first record that needs the kernel's symbols waits for them, with all after
	// it.
	bool waits_for_symbols;
};

#define KES_READER_OPTIONS_INIT ((struct kes_reader_options){ .to = UINT64_MAX })
