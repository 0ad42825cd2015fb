/* Gets and sets up the kernel buffers that a session records in. Each change is noted for undoing. */
#pragma once

#include "ftrace/context.h"

/**
 * Makes the session's own instances, with tracing off, and finds the CPUs and the clock. With persist, the
 * first buffer's folder is open already, and it is set up in place of an instance.
 */
int kes_ftrace_make_instance(struct kes_ftrace *ftrace, struct kes_error *err);

/**
 * Makes an instance for triggers, for the same tasks as the buffer numbered @like. It has the smallest
 * buffer, keeps its oldest events, and wakes its reader for each one. The caller closes its folder, also
 * after a failure.
 */
int kes_ftrace_make_watch_instance(const struct kes_ftrace *ftrace, uint32_t like,
				   struct kes_ftrace_buffer *out, struct kes_error *err);

/** The same for the triggers `late`. It has every task and CPU, and the size of the session's buffers. */
int kes_ftrace_make_late_instance(const struct kes_ftrace *ftrace, struct kes_ftrace_buffer *out,
				  struct kes_error *err);

/** Claims the top-level buffer, and changes nothing in it. -EBUSY, saying who has it, if it is in use. */
int kes_ftrace_claim_top(struct kes_ftrace *ftrace, struct kes_error *err);

/** Claims the top-level buffer with the events and the tracer that it has. -EBUSY if someone reads it. */
int kes_ftrace_claim_top_as_it_is(struct kes_ftrace *ftrace, struct kes_error *err);

/** Makes a buffer ours whose folder is open, and which the session did not make. It changes nothing in it. */
int kes_ftrace_use_existing(struct kes_ftrace_buffer *buffer, struct kes_error *err);

/** Notes a step of undoing for one of a buffer's files. Returns its number. */
int kes_ftrace_note_undo(const struct kes_ftrace *ftrace, const struct kes_ftrace_buffer *buffer,
			 enum kes_undo_kind kind, const char *file, const char *text, struct kes_error *err);

/** Sets the claimed buffer up, which clears it. @steps must last as long as @ftrace. */
int kes_ftrace_set_up_top(struct kes_ftrace *ftrace, struct kes_undo_steps *steps, struct kes_error *err);

/** Gives it up to another tracer. Restoring its settings would clear that tracer's events, so they stay. */
void kes_ftrace_leave_top(struct kes_ftrace *ftrace);

/** Writes a setting, or says that the kernel lacks it. At the top level, and in a buffer that existed,
 * its old value goes into the undo journal first. */
int kes_ftrace_set(const struct kes_ftrace *ftrace, const struct kes_ftrace_buffer *buffer, const char *file,
		   const char *value, struct kes_error *err);

/** Gives each CPU's buffer another size. */
int kes_ftrace_resize(const struct kes_ftrace *ftrace, struct kes_ftrace_buffer *buffer, uint32_t size_kb,
		      struct kes_error *err);

bool kes_ftrace_wants_kernel_stacks(const Kestrace__FtraceConfig *config);
