/*
 * Decodes a session's DATA frames into a merge, whether they come from a file or from the link, and says up
 * to what time the merge has everything. It also decides which frames a seek can pass over.
 */
#pragma once

#include "capture/kes/samples.h"
#include "capture/merge.h"
#include "capture/user_stacks.h"
#include "format/frame.h"

struct kes_data_decoder;

/** Times on the session's clock. Both ends are included. */
struct kes_session_span {
	uint64_t from_ns, to_ns;
};

struct kes_data_setup {
	struct kes_metadata *metadata;
	struct kes_merge *merge;
	struct kes_user_stacks *user_stacks;
	struct kes_problems *problems;
	uint64_t slack_ns;  // how far to stay behind the watermarks, in case an event was committed late
	bool is_of_file;    // late frames come through kes_data_decoder_take_late(), and the command's output
			    // gives records
	bool marks_damage;  // a damaged frame comes out as a gap on every CPU
	bool waits_for_symbols;  // a record that needs the kernel's symbols is not let through until they
				 // have come
	// Frames of events or of samples that lie wholly outside these are not decoded.
	struct kes_session_span events, samples;
	/** If not null, it is given what the session's command wrote. */
	void (*on_output)(void *context, const Kestrace__CommandOutput *output);
	void *context;
};

/** What was in the frames that were not decoded. */
struct kes_passed_over {
	bool has_events;
	bool has_earlier, has_later;  // than the span
	struct kes_sample_counts samples;
};

/** Null when memory is out. */
struct kes_data_decoder *kes_data_decoder_new(const struct kes_data_setup *setup);
void kes_data_decoder_free(struct kes_data_decoder *decoder);

/**
 * Takes every frame in turn, of any class; only DATA needs its body. Damage goes into the problems, and only
 * a lack of memory fails.
 */
int kes_data_decoder_take(struct kes_data_decoder *decoder, const struct kes_frame *frame,
			  struct kes_error *err);

/**
 * Takes a file's frame that may be late; @is_last, if its source has no more. No later record of that source
 * is earlier than *@limit, which is as kes_data_decoder_limit() gives it.
 */
int kes_data_decoder_take_late(struct kes_data_decoder *decoder, const struct kes_frame *frame, bool is_last,
			       uint64_t *limit, struct kes_error *err);

/** Adds the lines of a file's console. */
int kes_data_decoder_add_console(struct kes_data_decoder *decoder, struct kes_error *err);

/** Says that a frame is missing before the next, which may have held events. */
void kes_data_decoder_note_hole(struct kes_data_decoder *decoder);

/** No record that is yet to be decoded is earlier than this, on the records' clock. */
uint64_t kes_data_decoder_limit(const struct kes_data_decoder *decoder);

/** Whether the limit is held back by a record that waits for the kernel's symbols. */
bool kes_data_decoder_is_held(const struct kes_data_decoder *decoder);

/** After the last frame: adds the losses that only the kernel's totals show, and the last readings missed. */
int kes_data_decoder_end(struct kes_data_decoder *decoder, struct kes_error *err);

const struct kes_passed_over *kes_data_decoder_passed_over(const struct kes_data_decoder *decoder);
